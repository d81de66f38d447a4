#pragma once

#include <memory>
#include <vector>

#include "changes/group.h"
#include "live/tracking.h"

// Ties the tracking of a batch to the group that owns its state.
namespace millrace::changes {

// `sources` takes what the batch's trees scan.
live::Host HostOf(Group& group, std::vector<std::unique_ptr<ScannedSource>>& sources);

// What the group's store holds, also where that has not been opened.
live::Catalog CatalogOf(const Group& group);

// Returns the rows that a batch puts into the table of a write, and enters in `write` what it deletes. Throws if that
// would delete rows which the flow has not loaded.
Rel FindChanges(Group& group, const GroupWrite& own, live::Tracking& tracking, const Rel& rows, Evaluator& evaluator,
                TableWrite& write);

// For a write whose columns depend on values, as after a pivot. Returns `rows` with each column that the last batch had
// and these lack, as NULL, since a snapshot would otherwise leave the old values there.
Rel WithEarlierColumns(Group& group, const GroupWrite& own, const Rel& rows);

// Whether each write of the group that keeps deleted rows has the key of that input, so that commits which change only
// that input, and none of its keys twice, may share a batch.
bool LeadsVersions(const Group& group, const ChangeFeed& input);

}  // namespace millrace::changes
