#include "formats/table/long_fractions.h"

#include <algorithm>
#include <mutex>

#include "base/error.h"
#include "formats/table/threads.h"

namespace millrace {
namespace {

bool IsLongFraction(const TableSet& set, std::size_t column) {
  if (set.is_settled || column >= set.own_count()) return false;
  const auto is_long = [](const Verdict& verdict) {
    return verdict.type.kind == Kind::kDecimal && verdict.convention == Convention::kPoint && verdict.guess &&
           verdict.guess->HasLongFractions();
  };
  return std::ranges::all_of(set.verdicts.of_groups[column], is_long);
}

// Adds the lengths in the cursor's run to those of the columns.
void MeasureRun(const TableSet& set, TableCursor& cursor, std::vector<TypeGuess>& lengths) {
  ThrowIfStopped(set.options.stop);
  const FileTable& table = cursor.table();
  std::vector<std::size_t> measured;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    if (IsLongFraction(set, table.columns[i])) measured.push_back(i);
  }
  while (cursor.NextRow()) {
    const Row& row = cursor.row();
    const bool is_sound = row.flaw == nullptr && row.cells.size() == table.layout.usual_cells &&
                          (row.cells.size() == table.layout.end_cell() || table.layout.FlawOf(row).empty());
    if (!is_sound) continue;
    for (const std::size_t i : measured) {
      const Cell& cell = row.cells[table.layout.first_cell + i];
      if (!set.IsNull(cell)) lengths[table.columns[i]].AddLength(cell.text);
    }
  }
}

}  // namespace

bool HasLongFractions(const TableSet& set, const std::vector<std::size_t>& columns) {
  return std::ranges::any_of(columns, [&](std::size_t column) { return IsLongFraction(set, column); });
}

void MeasureLongFractions(TableSet& set, std::size_t thread_count) {
  TablePass pass(set.tables);
  std::vector<TypeGuess> all(set.own_count());
  std::mutex mutex;
  OnThreads(MostCursors(set.tables, thread_count), [&] {
    std::vector<TypeGuess> lengths(all.size());
    for (TableCursor cursor(pass); cursor.NextRun();) MeasureRun(set, cursor, lengths);
    const std::scoped_lock lock(mutex);
    for (std::size_t i = 0; i < all.size(); ++i) all[i].Merge(lengths[i]);
  });
  for (std::size_t i = 0; i < all.size(); ++i) {
    Verdict& united = set.verdicts.united[i];
    if (!IsLongFraction(set, i) || !united.guess) continue;
    all[i].Merge(*united.guess);
    if (!all[i].type().IsNumber()) continue;  // The read fails, and the reason is found as the types are settled.
    united.guess = all[i];
    united.type = set.schema[i].type = all[i].type();
    for (Verdict& own : set.verdicts.of_groups[i]) {
      own.guess = united.guess;
      own.type = united.type;
    }
  }
}

}  // namespace millrace
