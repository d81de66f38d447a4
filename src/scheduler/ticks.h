#pragma once

#include "scheduler/catalog.h"
#include "store/run_store.h"

namespace millrace {

// Queues a run for each flow and group whose time has come, and moves its tick on. Call it in a transaction, so that
// both happen or neither. Returns when the next one is due.
Micros FireTicks(RunStore& store, const Contents& contents, Micros now);

}  // namespace millrace
