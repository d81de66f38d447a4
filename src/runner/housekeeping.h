#pragma once

#include "flow/workspace.h"
#include "store/run_store.h"

namespace millrace {

// Clears what killed processes have left in the usual places, and deletes the runs that are older than `keep_runs`.
// It is quick enough for the start of every run.
void TidyBeforeRun(const Workspace& workspace, RunStore& store);

// Clears what killed processes have left in any folder of the workspace.
void TidyWorkspace(const Workspace& workspace);

}  // namespace millrace
