#pragma once

#include "sdk/format.h"

namespace millrace {

Format CsvFormat();
Format TsvFormat();
Format TxtFormat();

}  // namespace millrace
