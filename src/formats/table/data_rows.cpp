#include "formats/table/data_rows.h"

#include <algorithm>
#include <utility>

#include "formats/table/cell_class.h"

namespace millrace {

bool DataRows::Admit(Skipped& skipped, std::int64_t& empty_lines) {
  if (IsEmptyRow(row_)) {
    const bool states_null = CellAt(row_, 0).kind == CellKind::kNull;
    if (states_null ? layout_->IsShort(row_) || layout_->names.empty() : !keeps_empty_rows_) {
      skipped.empty_rows += states_null ? 0 : 1;
      empty_lines = row_.blank_lines + 1;
      return false;
    }
  } else if (layout_->RepeatsHeader(row_)) {
    ++skipped.headers;
    empty_lines = 0;
    return false;
  }
  const std::int64_t first_null = std::max(row_.line - row_.blank_lines, layout_->first_null_line);
  if (first_null >= row_.line) return true;
  std::swap(row_, held_);
  row_ = {.cells = std::vector<Cell>(layout_->end_cell()), .line = first_null};
  holds_row_ = true;
  return true;
}

bool DataRows::NextAfterNull() {
  holds_row_ = ++row_.line < held_.line;
  if (!holds_row_) std::swap(row_, held_);
  return true;
}

}  // namespace millrace
