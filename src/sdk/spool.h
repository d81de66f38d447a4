#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "sdk/environment.h"

namespace millrace {

// Holds bytes while a command runs: the first ones in memory, and the rest in a file that has no name.
class Spool {
 public:
  struct Extent {
    std::uint64_t offset = 0;
    std::size_t size = 0;
  };

  explicit Spool(const Environment& environment) : environment_(environment) {}

  // Safe from any thread. Throws if the command has been cancelled.
  Extent Append(std::string_view bytes);
  // Safe from any thread, while nothing is appended.
  std::string Read(Extent extent) const;

 private:
  const Environment& environment_;
  std::mutex mutex_;
  std::string memory_;
  std::optional<File> writer_;
  std::optional<File> reader_;
  std::uint64_t size_ = 0;
};

}  // namespace millrace
