#pragma once

#include "sdk/connector.h"

namespace millrace {

Connector MongodbConnector();

}  // namespace millrace
