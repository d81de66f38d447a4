#pragma once

#include <atomic>
#include <cstdint>

namespace millrace {

// Running counts of rows, for another thread to show.
struct Meter {
  std::atomic<std::int64_t> expected = 0;  // To be read: an estimate, which may be low or missing.
  std::atomic<std::int64_t> read = 0;
  std::atomic<std::int64_t> written = 0;

  void Reset() { expected = read = written = 0; }
};

}  // namespace millrace
