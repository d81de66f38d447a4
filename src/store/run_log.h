#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/file.h"

namespace millrace {

using LineWriter = std::function<void(const std::string& line)>;

// Writes each line, after the time, to logs/RUN.log in the state folder, and passes it to `echo`, which may be null.
// The first line makes the file. Safe from any thread.
LineWriter RunLog(const Path& state_folder, std::int64_t run, LineWriter echo);

}  // namespace millrace
