#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/table/grid.h"

namespace millrace {

// Where a grid's table lies.
struct Layout {
  std::vector<std::string> names;  // None for an empty grid.
  std::size_t first_cell = 0;      // The place in a row of the first name's cell.
  std::size_t most_cells = 0;      // A row with more is bad. Those without a name must be empty.
  std::int64_t first_line = 0;     // Rows before it are not data.
  std::vector<std::string> warnings;
  std::string doubt;  // A warning for a flow that does not say whether there is a header.
};

// The line of the first row below the titles. Adds a warning for each title.
std::int64_t SkipTitles(const Grid& grid, std::vector<std::string>& warnings);

// The table starts at `first_line`, with its header if it has one.
Layout FindLayout(const Grid& grid, std::int64_t first_line, bool has_header);

// Whether the row has no value. Spaces alone are none, and the empty text is one.
bool IsEmptyRow(const Row& row);

// Whether the row starts with a word such as "Total".
bool LooksLikeTotals(const Row& row);

// For a message or a rejected row.
std::string RowText(const Row& row);

}  // namespace millrace
