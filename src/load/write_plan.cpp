#include "load/write_plan.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "load/column_constraint.h"
#include "load/deletes.h"
#include "load/engine_merge.h"
#include "load/history.h"
#include "load/keyed_rows.h"
#include "load/modes.h"
#include "load/one_per_key.h"
#include "sdk/column_renames.h"

namespace millrace {
namespace {

// The table's columns with the types of the input's that have the same names.
Schema WithInputTypes(Schema table, const Schema& input) {
  const auto ordinals = MatchNames(ColumnNames(input), ColumnNames(table));
  for (std::size_t i = 0; i < input.size(); ++i) {
    const auto ordinal = ordinals[i];
    if (!ordinal || input[i].type.kind == Kind::kNull) continue;
    table[*ordinal].type = input[i].type;
    table[*ordinal].inferred = input[i].inferred;
  }
  return table;
}

}  // namespace

void RequireCapabilities(const Table& table, const WriteRequest& request) {
  const Capabilities capabilities = table.capabilities();
  const std::string& connection = table.config().name;
  if (!Supports(capabilities, request.mode)) {
    RefuseSetting("mode",
                  Message("load.mode_unsupported", "Connection '{connection}' cannot be written with 'mode: {mode}'.",
                          connection, Codec<Mode>::Spell(request.mode)));
  }
  const auto refuse_sql = [&](const char* setting) {
    RefuseSetting(setting,
                  Message("load.sql_unsupported",
                          "Connection '{connection}' runs no SQL of a write's. Name a SQL database, or leave this out.",
                          connection));
  };
  if (request.HasOwnSql() && capabilities.own_sql == Capabilities::OwnSql::kNever)
    refuse_sql(request.pre_sql.empty() ? "post_sql" : "pre_sql");
  if (!request.table_properties.empty() && !capabilities.table_properties) refuse_sql("table_properties");
}

WritePlan::WritePlan(Table& table, TableWrite write, Rel rows, std::shared_ptr<Delegation> delegation)
    : table_(&table),
      capabilities_(table.capabilities()),
      write_(std::move(write)),
      input_(rows.schema()),
      rows_(std::move(rows)),
      delegation_(std::move(delegation)) {}

WriteCheck WritePlan::Check() const {
  const auto& window = write_.columns.window;
  const bool needs_column = capabilities_.deletes_ranges == Capabilities::Ranges::kOfDateColumn;
  if (window && needs_column && !(window->column && input_[*window->column].type.HasDate())) {
    RefuseSetting(
        "window",
        Message("window.needs_column",
                "In connection '{connection}' a window goes by a 'column' of dates. Compute one before the write.",
                table_->config().name));
  }
  const std::string id(capabilities_.id_column);
  if (!id.empty() && KeepsVersions(write_) && std::ranges::count(input_, id, &Column::name) > 0) {
    RefuseSetting("mode", Message("load.versions_share_id",
                                  "This mode keeps several rows for one key, and no two rows of {table} may share "
                                  "{column}. Rename or drop that column with a select node.",
                                  table_->Describe(), Excerpt(id)));
  }
  return table_->Check(*this);
}

bool WritePlan::Replaces() const {
  const bool deletes_unmatched = capabilities_.deletes_unmatched && request().MatchesByKey();
  return request().Replaces() || (write_.deletes.unmatched && !deletes_unmatched);
}

Delegation* WritePlan::delegation() const {
  const WriteColumns& columns = write_.columns;
  const bool needs_engine = columns.window || columns.latest_by || KeepsVersions(write_);
  return needs_engine || request().bad_rows->on_error() != OnError::kFail ? nullptr : delegation_.get();
}

std::vector<std::size_t> WritePlan::TouchedKey() const {
  const bool touches_others = write_.columns.window || write_.columns.history.closes_missing || write_.deletes.keys ||
                              write_.deletes.rows || write_.deletes.ended || write_.deletes.unmatched;
  // A derived key may be NULL, by which the table's rows would not be found.
  if (request().HasOwnSql() || write_.Empties() || touches_others || write_.columns.has_derived_keys) return {};
  return write_.columns.keys.empty() ? PrimaryKey(input_) : write_.columns.keys;
}

SchemaChange WritePlan::Fit(const Schema& held) const {
  std::vector<ColumnRename> renames = PendingRenames(held, write_);
  Schema table = Renamed(held, renames);
  if (write_.retypes) table = WithInputTypes(std::move(table), input_);
  if (request().validates_schema && !table.empty()) ValidateSchema(input_, table, table_->Describe());
  SchemaChange change{std::move(renames), FitExactly(request().Rebuilds() ? Schema() : table)};
  if (capabilities_.retypes_in_place) WidenColumns(input_, write_.widened, change.fit);
  return change;
}

TableDesign WritePlan::Design(Evaluator& evaluator, const Schema& old) const {
  return DesignTable(write_, rows_, old, table_->Describe(), evaluator);
}

Mutation WritePlan::Admitted(const ReadyTable& table, Evaluator& evaluator) const {
  std::vector<ColumnConstraint> constraints;
  for (const Column& column : rows_.schema())
    constraints.push_back(table.constraint_of(constraints.size(), column.type));
  const bool needs_keys = request().MatchesByKey() || (table.is_new && capabilities_.primary_keys);
  for (const std::size_t key : RowKeyOf(write_))
    constraints[key].is_key = needs_keys && !write_.columns.has_derived_keys;
  Mutation mutation{rows_, request().MatchesByKey() ? write_.columns.keys : std::vector<std::size_t>()};
  if (KeepsVersions(write_)) {
    const HistorySettings& history = write_.columns.history;
    const Environment& environment = table_->config().environment;
    mutation.merge = HistoryRules(write_.columns, constraints, environment);
    std::vector<NamedExpr> columns = rows_.Columns();
    Expr& start = columns[history.valid_from].value;
    const ColumnConstraint& held = constraints[history.valid_from];
    if (!history.has_own_time) {
      // Only a comparison with the table has captured rows that lack the time of their commit.
      const bool has_time = write_.captured != Captured::kNothing;
      const Expr now = VersionTime(held, environment);
      start = has_time ? Call("coalesce", {AsFineAsHeld(start, held, environment.zone), now}, start.type()) : now;
    }
    mutation.rows = rows_.Select(columns);
  }
  mutation.rows = Admit(mutation.rows, constraints, request().bad_rows, evaluator);
  return mutation;
}

Rel WritePlan::AdmittedKeys(const std::vector<std::size_t>& key, const ReadyTable& table, Evaluator& evaluator) const {
  return KeysToHold(rows_.Select(Pick(rows_.Columns(), key)), key, table, write_, evaluator);
}

Mutation WritePlan::Reduce(const ReadyTable& table, Evaluator& evaluator) const {
  Mutation mutation = Admitted(table, evaluator);
  if (const auto& window = write_.columns.window) ReduceWindow(mutation, *window, table.is_empty, evaluator);
  if (write_.deletes.rows && !table.is_empty) ReduceRowDeletes(mutation, *write_.deletes.rows, table, evaluator);
  if (!request().MatchesByKey()) return mutation;
  if (LoadsByAppending(table)) {
    mutation.keys.clear();
    return mutation;
  }

  PickRows(mutation, evaluator);
  if (write_.columns.history.has_own_time) mutation.rows = VersionsIn(evaluator, mutation.rows, write_.columns);
  if (!table.is_empty) ReduceKeyDeletes(mutation, table, evaluator);
  mutation.has_exact_keys = write_.columns.has_derived_keys;
  mutation.spares_twin_keys = write_.captured == Captured::kChanges && !mutation.has_exact_keys;
  if (mutation.has_exact_keys) NoteNullKeys(mutation, evaluator);
  if (!mutation.merge || capabilities_.merges) return mutation;

  const MergeRules rules = *mutation.merge;
  const auto reduce = [&](const Rel& held) { ReduceMerge(mutation, rules, held, capabilities_.patches, evaluator); };
  mutation.depends_on_table = !table.is_empty;
  table.is_empty ? reduce(Rel({.schema = mutation.rows.schema()})) : ReadTable(*table_, evaluator, reduce);
  return mutation;
}

// A snapshot whose keys cannot repeat has nothing to match in a new table.
bool WritePlan::LoadsByAppending(const ReadyTable& table) const {
  const bool is_first = write_.captured == Captured::kWholeSource && table.is_new && capabilities_.primary_keys;
  if (!is_first || KeepsVersions(write_)) return false;
  return write_.columns.has_derived_keys || (IsUniqueBy(rows_, write_.columns.keys) && !HasUnion(rows_));
}

void WritePlan::PickRows(Mutation& mutation, Evaluator& evaluator) const {
  using RepeatedKeys = Capabilities::RepeatedKeys;
  // Versions that the engine works out need one row for each key before the store sees any.
  const bool is_merged_here = write_.columns.history.has_own_time || (mutation.merge && !capabilities_.merges);
  switch (is_merged_here ? RepeatedKeys::kDriver : capabilities_.repeated_keys) {
    case RepeatedKeys::kDriver:
      mutation.rows = OnePerKey(evaluator, mutation.rows, input_, write_);
      mutation.row_count = CountRows(evaluator, mutation.rows);
      break;
    case RepeatedKeys::kStoreRefuses: mutation.rows = KeepLatest(evaluator, mutation.rows, input_, write_); break;
    case RepeatedKeys::kStore:
      mutation.rows = Ranked(mutation.rows, input_, write_.columns);
      mutation.is_ranked = write_.columns.latest_by.has_value();
      break;
  }
}

void WritePlan::ReduceWindow(Mutation& mutation, const Window& window, bool is_empty, Evaluator& evaluator) const {
  if (!is_empty && window.UsedColumns().empty())
    RefuseSetting("window", Message("window.constant_date", "The window's date must depend on a column."));
  if (capabilities_.deletes_ranges != Capabilities::Ranges::kNone) {
    mutation.delete_range = window;
    return;
  }
  if (is_empty) return;
  mutation.depends_on_table = true;
  ReadTable(*table_, evaluator, [&](const Rel& held) {
    const Expr time = window.TimeOf([&](std::size_t ordinal) {
      const auto found = FindColumn(held.schema(), input_[ordinal].name);
      return found ? held.At(*found) : Null(input_[ordinal].type);
    });
    const std::size_t id = FindColumn(held.schema(), capabilities_.id_column).value_or(held.schema().size());
    const Rel ids = held.Where(window.Removes(time, evaluator.zone())).Select({held.Columns().at(id)});
    evaluator.Stage(ids);
    if (CountRows(evaluator, ids) > 0) mutation.delete_ids = ids;
  });
}

void ReadTable(Table& table, Evaluator& evaluator, const std::function<void(const Rel&)>& use) {
  const std::unique_ptr<Source> source = table.Read();
  while (true) {
    try {
      return use(WithRenames(source->Rows(evaluator, {std::make_shared<BadRows>("")}), table.request()));
    } catch (const GuessFailed&) {
      if (!source->Settle()) throw;
    }
  }
}

WritePlan WritePlan::Again(Rel rows) const {
  WritePlan again = *this;
  const HistorySettings& history = write_.columns.history;
  // The rows that only end a version are made anew from the write's deletes.
  if (write_.deletes.ended && KeepsVersions(write_))
    rows = rows.Where(IsNotTrue(Compare(rows.At(history.valid_from), "=", rows.At(history.valid_to))));
  again.rows_ = std::move(rows);
  again.write_.request.bad_rows = std::make_shared<BadRows>(request().bad_rows->node());  // They have been counted.
  return again;
}

}  // namespace millrace
