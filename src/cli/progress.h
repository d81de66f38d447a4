#pragma once

#include <cstdint>
#include <string>
#include <thread>

#include "engine/meter.h"

namespace millrace::cli {

// While it lives, one line of standard error shows how far a run is, if that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(const Meter& meter);

 private:
  std::jthread painter_;
};

}  // namespace millrace::cli
