#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "server/http/listener.h"
#include "server/views.h"

// What a run says while it goes, from the files that its process appends to.
namespace millrace::server {

// The last megabyte that its scripts logged, between those for its start and end. Each is a LogLine.
Json LogOf(const RunRecord& run, const Path& state_folder);

// Each is a Progress.
Json ProgressOf(std::int64_t run, const Path& state_folder);

// Sends the events `status`, `progress` and, with `has_log`, `log`, until the run has ended or the client has left.
void SendEvents(std::int64_t run, const Path& state_folder, bool has_log, const std::stop_token& stop,
                const http::Receiver& send);

}  // namespace millrace::server
