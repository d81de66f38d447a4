#pragma once

#include "sdk/connector.h"

namespace millrace {

Connector PostgresConnector();

}  // namespace millrace
