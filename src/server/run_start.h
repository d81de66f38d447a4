#pragma once

#include <cstdint>
#include <functional>

#include "server/call.h"

// How a request starts runs.
namespace millrace::server {

// Calls `enqueue` in a transaction of the history, and returns the id that it gives. If the user has sent the request's
// Idempotency-Key before, nothing is queued, and it returns the id from that time.
std::int64_t EnqueueOnce(Call& call, const std::function<std::int64_t()>& enqueue);

// Queues a run as the body asks, and gives its RunReport.
Json QueueRun(Call& call, const Outline& flow);

}  // namespace millrace::server
