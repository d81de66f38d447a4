#pragma once

#include <string>
#include <vector>

#include "plan/connections.h"

namespace millrace {

// Tells each connection that is a CatalogReader which of its tables these nodes, and those that feed them, read or
// write. Mistakes are left for the planner to report.
void AnnounceTables(const Flow& flow, const std::vector<std::string>& targets, const Parameters& parameters,
                    Connections& connections);

}  // namespace millrace
