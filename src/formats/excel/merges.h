#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "formats/excel/workbook.h"

namespace millrace::excel {

// The rows of a sheet from `first_line` on. The cells under a merge are empty, or copies of its first if `fills`.
std::unique_ptr<Grid> ApplyMerges(const Grid& sheet, std::vector<Merge> merges, bool fills, std::int64_t first_line,
                                  Spool& spool);

}  // namespace millrace::excel
