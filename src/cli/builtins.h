#pragma once

#include "sdk/registry.h"

namespace millrace {

// Every format, connector and node of the program.
Registry Builtins();

}  // namespace millrace
