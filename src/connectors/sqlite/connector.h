#pragma once

#include "sdk/connector.h"

namespace millrace {

Connector SqliteConnector();

}  // namespace millrace
