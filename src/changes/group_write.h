#pragma once

#include <cstddef>
#include <vector>

#include "changes/group.h"

// What a batch of a group asks of one of its writes, beyond the rows and the deletes.
namespace millrace::changes {

// Whether the write's snapshots replace only the rows of its window.
bool SparesOtherPeriods(const WriteRequest& request);

// Enters in `write` whatever is known without rows.
void PrepareWrite(const Group& group, const GroupWrite& own, TableWrite& write);

// Call it with all of the write's `rows` in a batch that is whole; in any other it does nothing. It notes whether a
// table that the flow loads for the first time has rows of its own, and throws if a later snapshot would delete those.
void GuardOthersRows(Group& group, const GroupWrite& own, const Rel& rows, const std::vector<std::size_t>& keys,
                     Evaluator& evaluator);

}  // namespace millrace::changes
