#include "runner/write_effect.h"

#include <tuple>

#include "base/text.h"
#include "load/keyed_rows.h"

namespace millrace {
namespace {

// Returns the count of `rows`, whose first columns are `columns`. Any more are the same ones as they were before.
std::int64_t Note(WriteEffect& effect, const char* change, const Rel& rows, const Schema& columns,
                  Evaluator& evaluator) {
  if (effect.example_count == 0) return CountRows(evaluator, rows);
  for (const std::vector<Value>& row : FetchAll(evaluator, rows.First(effect.example_count))) {
    const bool has_before = row.size() > columns.size();
    effect.examples.push_back({{"change", change},
                               {"row", RowJson(columns, row)},
                               {"before", has_before ? RowJson(columns, row, columns.size()) : Json()}});
  }
  return CountRows(evaluator, rows);
}

void MatchByKey(WriteEffect& effect, const Comparison& comparison, Evaluator& evaluator) {
  const Schema& columns = comparison.incoming().schema();
  const std::size_t width = columns.size();
  const std::vector<std::size_t>& keys = comparison.write().columns.keys;

  const bool matches_null = comparison.write().columns.has_derived_keys;
  const Rel open = comparison.OpenRows();
  const Rel marked = JoinByKey(evaluator, comparison.incoming(), keys, With(open, {Boolean(true)}), keys,
                               JoinKind::kLeft, matches_null);
  evaluator.Stage(marked);
  const Expr is_new = IsNull(marked.At(2 * width));
  const std::vector<std::size_t> compared = comparison.ComparedColumns();
  const Expr differs = AnyDiffers(evaluator, marked, compared, width);
  effect.inserted = Note(effect, "inserted", FirstColumns(marked.Where(is_new), width), columns, evaluator);
  effect.updated =
      Note(effect, "updated", FirstColumns(marked.Where(AllOf({Not(is_new), differs})), 2 * width), columns, evaluator);
  effect.unchanged = CountRows(evaluator, marked) - effect.inserted - effect.updated;
  if (!comparison.write().deletes.unmatched) return;
  const Rel gone = JoinByKey(evaluator, open, keys, comparison.incoming(), keys, JoinKind::kAnti, matches_null);
  effect.deleted = Note(effect, "deleted", gone, columns, evaluator);
}

// The copies of each row that `rows` have beyond those of `others`.
Rel Surplus(const Rel& rows, const Rel& others, Evaluator& evaluator) {
  const auto numbered = [](const Rel& all) { return With(all, {Windowed("row_number", ValuesOf(all), {})}); };
  const std::size_t width = rows.schema().size();
  const std::vector<std::size_t> all = OrdinalsFrom(0, width + 1);
  return FirstColumns(JoinByKey(evaluator, numbered(rows), all, numbered(others), all, JoinKind::kAnti, true), width);
}

void MatchWholeRows(WriteEffect& effect, const Comparison& comparison, Evaluator& evaluator) {
  const Rel& incoming = comparison.incoming();
  const Rel& held = comparison.held();
  effect.inserted = Note(effect, "inserted", Surplus(incoming, held, evaluator), incoming.schema(), evaluator);
  effect.deleted = Note(effect, "deleted", Surplus(held, incoming, evaluator), incoming.schema(), evaluator);
  effect.unchanged = effect.rows - effect.inserted;
}

}  // namespace

WriteEffect WriteEffect::Of(const Comparison& comparison, Evaluator& evaluator, std::int64_t example_count) {
  const Schema& columns = comparison.incoming().schema();
  const TableWrite& write = comparison.write();
  WriteEffect effect{.rows = CountRows(evaluator, comparison.admitted()),
                     .rows_before = CountRows(evaluator, comparison.held()),
                     .example_count = example_count};
  if (write.request.MatchesByKey() && !write.Empties()) {
    MatchByKey(effect, comparison, evaluator);
    if (const auto& gone = write.deletes.keys) effect.deleted = CountRows(evaluator, *gone);
    if (write.deletes.ended) effect.deleted = write.deletes.count;
  } else if (write.deletes.unmatched && !write.Empties()) {
    MatchWholeRows(effect, comparison, evaluator);
  } else {
    effect.inserted = Note(effect, "inserted", comparison.incoming(), columns, evaluator);
    effect.deleted = write.deletes.count;
  }
  if (write.Empties()) {
    effect.deleted = Note(effect, "deleted", comparison.held(), columns, evaluator);
  } else if (const auto& window = write.columns.window) {
    effect.deleted = Note(effect, "deleted", comparison.InWindow(*window, true), columns, evaluator);
  }
  if (const auto counts = comparison.CountVersions()) std::tie(effect.inserted, effect.updated) = *counts;
  return effect;
}

Message WriteEffect::Breach(const Plan::Output& output) const {
  const Guard& guard = output.write.request.guard;
  for (const auto& [limit, count, setting] :
       {std::tuple(&guard.lost, deleted - inserted, kMaxLost.key), std::tuple(&guard.updated, updated, kMaxUpdated.key),
        std::tuple(&guard.inserted, inserted, kMaxInserted.key)}) {
    const std::optional<RowLimit>& most = *limit;
    if (!most || !most->IsPassedBy(count, rows_before)) continue;
    return Message("run.guard_breached",
                   "The load would {setting, select, max_lost {lose} max_updated {update} other {insert}} {rows} in "
                   "{table}, which has {held, number}, and '{setting}' is {limit}.",
                   setting, CountOfRows(count), output.Describe(), rows_before, most->text);
  }
  return {};
}

}  // namespace millrace
