#pragma once

#include <string>
#include <vector>

#include "sdk/connector.h"
#include "sdk/format.h"
#include "sdk/node.h"

namespace millrace {

// The connection that always exists, and the folder of the workspace that holds its tables.
inline constexpr const char* kMartName = "mart";

// Everything that a flow can use. The program fills it once, formats before nodes.
class Registry {
 public:
  std::vector<Format> formats;
  std::vector<Connector> connectors;
  Connector mart;
  std::vector<NodeType> nodes;
};

}  // namespace millrace
