#pragma once

#include <functional>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "formats/excel/merges.h"
#include "tables.h"

namespace millrace::excel {

// Whatever a workbook holds, its rows rise, and its cells are valid text that spells what their kind says.
inline void CheckSheet(const std::function<std::vector<Merge>(StoredGrid&)>& read) {
  const Environment environment;
  Spool spool(environment);
  StoredGrid stored(spool, {});
  try {
    std::vector<Merge> merges = read(stored);
    stored.Finish();
    const auto grid = ApplyMerges(stored, std::move(merges), true, 1, spool);
    std::int64_t line = 0;
    VisitRows(*grid, [&](const Row& row) {
      Require(row.line > std::exchange(line, row.line));
      for (const Cell& cell : row.cells) {
        if (cell.kind == CellKind::kEmpty) continue;
        Require(IsUtf8(cell.text));
        Require((cell.kind != CellKind::kNumber && cell.kind != CellKind::kFloat) || ScanNumber(cell.text));
      }
      return true;
    });
    if (std::cmp_less(line, kSheetRows)) ReadTables(*grid);  // A lone column has a row for each line.
  } catch (const Unreadable&) {
    return;
  } catch (const Error&) {
    return;
  }
}

}  // namespace millrace::excel
