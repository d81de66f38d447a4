#pragma once

#include <string>
#include <vector>

#include "runner/datasets.h"

// What a change of a dataset's fields means for its readers and for its copy.
namespace millrace {

// Checks each flow that reads the dataset with the fields as they are and as they would be, and changes nothing.
std::vector<SyncResult::Affected> AffectedReaders(const Dataset& dataset, const FieldChanges& changes,
                                                  const Workspace& workspace, const Registry& registry,
                                                  const Invocation& invocation);

// The copy of `flow` may still have the column of a former field with the name of one that is `added`. This renames
// each such column to NAME_former, so that the new field does not show its values.
void SetFormerColumnsAside(const Flow& flow, const std::vector<std::string>& added, const Workspace& workspace,
                           const Registry& registry, const Invocation& invocation);

}  // namespace millrace
