#pragma once

#include <span>

#include "changes/group.h"
#include "plan/pass.h"

// What a batch of changes does for the writes that are keyed as the rows of a logged table are.
namespace millrace {

// One write of a batch of changes.
struct BatchWrite {
  Plan::Output* output = nullptr;
  Rel all;      // The write's tree, as it would be for all rows.
  Rel changed;  // The rows that the batch upserts.
};

// Tells each write which of its rows the source has given new keys.
void NoteMovedKeys(Pass& pass, const changes::Group& group, std::span<const BatchWrite> writes);

// A source may change values while it rewrites a widened column, and logs none of that. This compares such columns with
// the writes' tables, and throws Outdated unless those show that the values have stayed.
void RequireKeptValues(Pass& pass, const changes::Group& group, std::span<const BatchWrite> writes);

}  // namespace millrace
