#pragma once

#include <string>
#include <vector>

#include "flow/flow.h"
#include "flow/workspace.h"

namespace millrace {

// The flow's defaults, overridden by the workspace's values and then by `assignments`, each NAME=VALUE; and `today`,
// `yesterday` and `now` for the logical time `now`. Throws for an assignment that the flow has no use for.
Parameters ResolveParameters(const Flow& flow, const Workspace& workspace, const std::vector<std::string>& assignments,
                             Micros now);

}  // namespace millrace
