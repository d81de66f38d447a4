#pragma once

#include "sdk/format.h"

namespace millrace {

Format JsonFormat();
Format JsonLinesFormat();

}  // namespace millrace
