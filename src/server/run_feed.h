#pragma once

#include <string>
#include <vector>

#include "server/call.h"

// What a run says while it goes, from the files that its process appends to.
namespace millrace::server {

// The last megabyte that its scripts logged, between those for its start and end. Each is a LogLine.
Json LogOf(const RunRecord& run, const Path& state_folder);

// Each is a Progress.
Json ProgressOf(std::int64_t run, const Path& state_folder);

// Sends the events `status`, `progress` and, while the caller may see the run's data, `log`. It returns once the run
// has ended, the client has left, or the caller's session or token has ended.
void SendEvents(Call& call, std::int64_t run, const http::Receiver& send);

}  // namespace millrace::server
