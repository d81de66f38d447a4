#pragma once

#include "sdk/format.h"

namespace millrace {

Format ParquetFormat();

}  // namespace millrace
