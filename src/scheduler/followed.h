#pragma once

#include <map>
#include <string>
#include <vector>

#include "scheduler/catalog.h"
#include "store/follow_store.h"

// The flows that the server keeps running with --follow.
namespace millrace {

// Whether its file asks for that.
bool IsContinuous(const Outline& flow, const Contents& contents);

// Whether its schedule has `enabled: false`, which stops it however it was started.
bool IsPaused(const Outline& flow);

// Starts or stops it, whatever the file says, until the file says the same. Call it in a transaction.
void SetFollowed(RunStore& store, const Outline& flow, const Contents& contents, const FollowWish& wish, Micros now);

// Queues a run for each that has none, and calls off those that should not be going. `digests` remembers each flow's
// text, so that an edit starts it afresh. Call it in a transaction.
void KeepFollowing(RunStore& store, const Contents& contents, std::map<std::string, std::string>& digests, Micros now);

}  // namespace millrace
