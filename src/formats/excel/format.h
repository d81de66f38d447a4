#pragma once

#include "sdk/format.h"

namespace millrace {

Format XlsxFormat();
Format XlsFormat();

}  // namespace millrace
