#pragma once

#include <set>
#include <string>

#include "runner/evaluation.h"
#include "store/run_store.h"

// Guards a replay against what has been loaded since the run that rejected its rows.
namespace millrace::repair {

// Whether the flow has run again since `original`, or another has changed a table that `node` feeds. Throws if such a
// run has replaced the rows that the replayed ones would join.
bool HasLaterLoad(RunStore& store, const RunRecord& original, const Flow& flow, const std::string& node,
                  const Workspace& workspace, const Registry& registry);

// What tells whether a table has a replayed row already.
struct RowIdentity {
  std::string input;                // The node that gives the replayed rows.
  std::set<std::string> key;        // The columns of their source's primary key, if it has one.
  std::set<std::string> unchanged;  // The columns that a correction at the source would have left as they were.
};

// Throws if a write of the plan would insert a row that its table seems to have, as it does once a later run has read
// the row, corrected, from the source. Call it from the work of Evaluation::Run.
void RefuseLoadedRows(Evaluation& evaluation, const RowIdentity& identity);

}  // namespace millrace::repair
