#pragma once

#include <memory>

#include "formats/table/stored_grid.h"

namespace millrace {

inline constexpr std::size_t kMostTransposedCells = 10'000'000;

// The rows of `grid` from `first_line` on, as columns. Empty rows and columns are left out.
std::unique_ptr<Grid> Transpose(const Grid& grid, std::int64_t first_line, bool pads_short_rows, Spool& spool);

}  // namespace millrace
