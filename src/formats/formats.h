#pragma once

#include "sdk/format.h"

namespace millrace {

Format CsvFormat();
Format TsvFormat();
Format JsonLinesFormat();
Format ParquetFormat();

}  // namespace millrace
