#include "load/deletes.h"

#include <algorithm>

#include "load/column_constraint.h"
#include "load/common_types.h"
#include "load/history.h"
#include "load/keyed_rows.h"
#include "load/modes.h"

namespace millrace {
namespace {

// One row for each set of equal `rows`, with their count in a last column.
Rel CountedCopies(const Rel& rows, Evaluator& evaluator) {
  const std::size_t width = rows.schema().size();
  std::vector<NamedExpr> groups;
  for (const Expr& value : ComparableKey(evaluator, rows, OrdinalsFrom(0, width))) groups.push_back({"#group", value});
  std::vector<NamedExpr> values = rows.Columns();
  for (auto& [name, value] : values) value = Call("any_value", {value}, value.type());
  values.push_back({"#copies", CountAll()});
  const Rel counted = rows.Aggregate(groups, values);
  return counted.Select(Pick(counted.Columns(), OrdinalsFrom(width, width + 1)));
}

// The ids of as many `held` rows as `copies` counts for each of its rows.
Rel IdsOfCopies(const Rel& held, std::size_t id, const Rel& copies, Evaluator& evaluator) {
  const std::size_t width = copies.schema().size() - 1;
  const Schema types = CommonTypes(FirstColumns(copies, width).schema(), held.schema());
  const auto comparably = [&](const Rel& rows, std::size_t last) {
    const auto ordinals = MatchNames(ColumnNames(types), ColumnNames(rows.schema()));
    std::vector<NamedExpr> columns;
    for (const Column& column : types) {
      const auto found = ordinals[columns.size()];
      columns.push_back({"#value", Canonical(evaluator, Retyped(found ? rows.At(*found) : Null(column.type), column))});
    }
    columns.push_back(rows.Columns()[last]);
    return rows.Select(columns);
  };
  const std::vector<std::size_t> all = OrdinalsFrom(0, width);
  const Rel pairs =
      JoinByKey(evaluator, comparably(held, id), all, comparably(copies, width), all, JoinKind::kInner, true);
  const Rel numbered = With(pairs, {Windowed("row_number", ValuesAt(pairs, all), {})});
  const std::size_t number = pairs.schema().size();
  return numbered.Where(Compare(numbered.At(number), "<=", numbered.At(number - 1)))
      .Select({numbered.Columns()[width]});
}

// The table's rows in the columns and types of `like`, as far as they have the key of one of `keys`, which has those
// types too.
Rel HeldWithKeys(const Rel& table, const Schema& like, const std::vector<std::size_t>& key, const Rel& keys,
                 Evaluator& evaluator) {
  Rel held = JoinByKey(evaluator, Retype(table, like), key, keys, OrdinalsFrom(0, key.size()), JoinKind::kSemi, true);
  evaluator.Stage(held);
  return held;
}

// Marks rows in a store without patches, by upserting them whole.
void MarkByUpsert(Mutation& mutation, const Patch& patch, const Rel& table, Evaluator& evaluator) {
  const std::size_t width = mutation.rows.schema().size();
  const Rel held = HeldWithKeys(table, mutation.rows.schema(), mutation.keys, patch.rows, evaluator);
  const Rel both = JoinByKey(evaluator, held, mutation.keys, patch.rows, OrdinalsFrom(0, mutation.keys.size()),
                             JoinKind::kInner, true);
  std::vector<NamedExpr> columns = FirstColumns(both, width).Columns();
  Expr& mark = columns[patch.columns.back()].value;
  mark = ConvertOrFail(both.At(both.schema().size() - 1), mark.type());
  mutation.rows = Rel::Union({mutation.rows, both.Select(columns)});
}

// Deletes rows in a store that deletes only by keys. The compared columns are the key, and the copies that stay come
// again.
void DeleteByRewriting(Mutation& mutation, const Rel& copies, const Rel& table, Evaluator& evaluator) {
  const Schema schema = mutation.rows.schema();
  const std::vector<std::size_t>& key = mutation.row_columns;
  const Schema compared = Pick(schema, key);
  evaluator.Stage(mutation.rows);
  const Rel changed = Rel::Union({Retype(mutation.rows, compared), Retype(copies, compared)});
  const Rel touched = changed.Aggregate(changed.Columns(), {});
  const Rel held = HeldWithKeys(table, schema, key, touched, evaluator);
  const Rel both = JoinByKey(evaluator, held, key, copies, OrdinalsFrom(0, key.size()), JoinKind::kLeft, true);
  const Rel numbered = With(both, {Windowed("row_number", ComparableKey(evaluator, both, key), {})});
  const std::size_t number = both.schema().size();
  const Rel staying = numbered.Where(IsNotTrue(Compare(numbered.At(number), "<=", numbered.At(number - 1))));
  mutation.row_count = CountRows(evaluator, mutation.rows);
  mutation.rows = Rel::Union({mutation.rows, FirstColumns(staying, schema.size())});
  mutation.keys = key;
  mutation.delete_keys = touched;
}

bool MayHaveNulls(const Rel& rows, const std::vector<std::size_t>& ordinals) {
  return !std::ranges::all_of(Pick(rows.schema(), ordinals), &Column::not_null);
}

// Enters in `found` each of `keys` whose column, at the same index in `ordinals`, is NULL in one of the rows.
void FindNulls(const Rel& rows, const std::vector<std::size_t>& ordinals, const std::vector<std::size_t>& keys,
               Evaluator& evaluator, std::vector<std::size_t>& found) {
  if (!MayHaveNulls(rows, ordinals)) return;
  std::vector<NamedExpr> tests;
  for (const Expr& part : ValuesAt(rows, ordinals))
    tests.push_back({"#has_null", Call("bool_or", {IsNull(part)}, {Kind::kBoolean})});
  const std::vector<Value> answers = FetchAll(evaluator, rows.Aggregate({}, tests)).at(0);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (answers[i].text == "true" && std::ranges::count(found, keys[i]) == 0) found.push_back(keys[i]);
  }
}

}  // namespace

Rel KeysToHold(const Rel& keys, const std::vector<std::size_t>& ordinals, const ReadyTable& table,
               const TableWrite& write, Evaluator& evaluator) {
  std::vector<ColumnConstraint> constraints;
  for (const Column& part : keys.schema()) {
    constraints.push_back(table.constraint_of(ordinals[constraints.size()], part.type));
    constraints.back().is_key = !write.columns.has_derived_keys;
  }
  return Admit(keys, constraints, std::make_shared<BadRows>("", OnError::kReject), evaluator);
}

void NoteNullKeys(Mutation& mutation, Evaluator& evaluator) {
  const std::vector<std::size_t>& keys = mutation.keys;
  const std::vector<std::size_t> first = OrdinalsFrom(0, keys.size());
  if (MayHaveNulls(mutation.rows, keys)) evaluator.Stage(mutation.rows);
  FindNulls(mutation.rows, keys, keys, evaluator, mutation.null_keys);
  if (mutation.delete_keys) FindNulls(*mutation.delete_keys, first, keys, evaluator, mutation.null_keys);
  for (const Patch& patch : mutation.patches) FindNulls(patch.rows, first, keys, evaluator, mutation.null_keys);
  if (mutation.merge) mutation.merge->matches_null_keys = !mutation.null_keys.empty();
}

void WritePlan::ReduceKeyDeletes(Mutation& mutation, const ReadyTable& table, Evaluator& evaluator) const {
  const Deletes& deletes = write_.deletes;
  if (deletes.keys) mutation.delete_keys = KeysToHold(*deletes.keys, mutation.keys, table, write_, evaluator);
  if (deletes.ended) ReduceEnded(mutation, *deletes.ended, table, evaluator);
  mutation.delete_unmatched = deletes.unmatched && capabilities_.deletes_unmatched;
}

void WritePlan::ReduceEnded(Mutation& mutation, const Rel& ended, const ReadyTable& table, Evaluator& evaluator) const {
  const HistorySettings& history = write_.columns.history;
  std::vector<std::size_t> ordinals = mutation.keys;
  ordinals.push_back(write_.columns.deleted_at.value_or(history.valid_to));
  std::vector<NamedExpr> columns = ended.Columns();
  Expr& time = columns.back().value;
  time = AsFineAsHeld(time, table.constraint_of(ordinals.back(), time.type()), evaluator.zone());
  const Rel admitted = KeysToHold(ended.Select(columns), ordinals, table, write_, evaluator);
  if (!mutation.row_count) {
    evaluator.Stage(mutation.rows);
    mutation.row_count = CountRows(evaluator, mutation.rows);
  }
  if (!KeepsVersions(write_)) {
    if (capabilities_.patches) return mutation.patches.push_back({admitted, ordinals});
    mutation.depends_on_table = true;
    return ReadTable(*table_, evaluator,
                     [&](const Rel& held) { MarkByUpsert(mutation, {admitted, ordinals}, held, evaluator); });
  }

  // A history gets a row for each key whose period is empty, and whose other values count for nothing.
  columns = mutation.rows.Columns();
  for (auto& [name, value] : columns) value = Null(value.type());
  const auto fill = [&](std::size_t column, std::size_t from) {
    columns[column].value = ConvertOrFail(admitted.At(from), columns[column].value.type());
  };
  for (std::size_t i = 0; i < ordinals.size(); ++i) fill(ordinals[i], i);
  fill(history.valid_from, ordinals.size() - 1);
  mutation.rows = Rel::Union({mutation.rows, admitted.Select(columns)});
  if (std::optional<MergeRules>& rules = mutation.merge; rules.has_value()) {
    const std::vector<MergeRules::Step> ending = EndingSteps(history);
    rules->steps.insert(rules->steps.begin(), ending.begin(), ending.end());
  }
}

void WritePlan::ReduceRowDeletes(Mutation& mutation, const Rel& gone, const ReadyTable& table,
                                 Evaluator& evaluator) const {
  std::vector<ColumnConstraint> constraints;
  for (const auto& ordinal : MatchNames(ColumnNames(gone.schema()), ColumnNames(input_))) {
    mutation.row_columns.push_back(ordinal.value_or(0));
    constraints.push_back(table.constraint_of(mutation.row_columns.back(), gone.schema()[constraints.size()].type));
  }
  // A row that has lost a bad value on its way into the table must lose it again, to be found there.
  const bool sets_null = request().bad_rows->on_error() == OnError::kSetNull;
  const auto bad_rows = std::make_shared<BadRows>("", sets_null ? OnError::kSetNull : OnError::kReject);
  const Rel copies = CountedCopies(Admit(gone, constraints, bad_rows, evaluator), evaluator);
  evaluator.Stage(copies);
  if (capabilities_.deletes_rows) {
    mutation.delete_rows = copies;
    return;
  }
  mutation.depends_on_table = true;
  ReadTable(*table_, evaluator, [&](const Rel& held) {
    if (!capabilities_.deletes_ids) return DeleteByRewriting(mutation, copies, held, evaluator);
    const auto id = FindColumn(held.schema(), capabilities_.id_column);
    if (!id) return;
    const Rel ids = IdsOfCopies(held, *id, copies, evaluator);
    evaluator.Stage(ids);
    if (CountRows(evaluator, ids) > 0) mutation.delete_ids = ids;
  });
}

}  // namespace millrace
