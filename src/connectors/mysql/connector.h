#pragma once

#include "sdk/connector.h"

namespace millrace {

// MySQL and MariaDB.
Connector MysqlConnector();

}  // namespace millrace
