#pragma once

#include <memory>
#include <string>
#include <vector>

#include "flow/flow.h"
#include "flow/workspace.h"

namespace millrace::repair {

// Corrected rows that enter a flow at one node.
struct ReplayedRows {
  std::string node;
  bool are_results = false;  // True if the rows have the node's own columns, and not those that come into it.
  Schema schema;
  std::shared_ptr<std::vector<Document>> rows = std::make_shared<std::vector<Document>>();
  Schema filtered_by;         // Further columns of the rows, which only the node's filter uses.
  bool may_be_stale = false;  // True if the rows must update none of a table's, which may be newer.
};

// Changes the flow so that only these rows pass from their node to its writes, which add to their tables. Throws if
// a node on the way needs other rows than these. Returns the id of the input that gives the rows.
std::string RouteReplay(Flow& flow, const ReplayedRows& replayed, const Workspace& workspace, const Registry& registry);

}  // namespace millrace::repair
