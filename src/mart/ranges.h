#pragma once

#include "mart/file_writer.h"

namespace millrace::mart {

// Sets the range of `cuts` as the layout's split wants it, for the column at `place` of `rows`, which have a table's
// stored columns. `kind` is that column's own. Equal parts read the rows, which should therefore be staged.
void CutIntoRanges(Evaluator& evaluator, const Rel& rows, std::size_t place, Kind kind, const FileLayout& layout,
                   Cuts& cuts);

}  // namespace millrace::mart
