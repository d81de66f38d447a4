#pragma once

#include "flow/flow.h"
#include "flow/workspace.h"

namespace millrace {

// The `dataset` input. It is declared here, as it brings the nodes of another file into the flow.
NodeType DatasetInput(const Registry& registry);

// The name that a `dataset` input gives. Empty for any other node.
std::string DatasetReadBy(const FlowNode& node);

// The flow with the nodes that its datasets stand for: those that convert and store its own, and before each
// `dataset` input a read of the copy, or the nodes of the live dataset. Every node gets its rights.
Flow WithDatasets(Flow flow, const Workspace& workspace, const Registry& registry);

}  // namespace millrace
