#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/table/grid.h"
#include "formats/table/options.h"

namespace millrace {

// The line of the first row below the titles. Adds a warning for each title. Throws if the rows above a header may be
// data.
std::int64_t SkipTitles(const Grid& grid, const TableOptions& options, std::vector<std::string>& warnings);

}  // namespace millrace
