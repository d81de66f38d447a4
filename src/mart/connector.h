#pragma once

#include "sdk/connector.h"

namespace millrace {

// The built-in connection: one Delta Lake table per folder of the workspace's mart/.
Connector MartConnector();

}  // namespace millrace
