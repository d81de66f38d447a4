// The part of a lowering that concerns the table of a write: its cursors, and what has become of its columns.

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"
#include "load/modes.h"
#include "load/table_fit.h"
#include "load/write_plan.h"
#include "plan/dependencies.h"
#include "plan/fingerprint.h"
#include "plan/output_lowering.h"
#include "plan/replaced_files.h"
#include "sdk/column_renames.h"
#include "sdk/incremental.h"

namespace millrace {
namespace {

// `columns` of the write's table, under the names that the write gives them.
Schema AfterRenames(const Schema& columns, const TableWrite& write) {
  return Renamed(columns, PendingRenames(columns, write));
}

void RefuseLostColumns(const Plan::Output& output, const ColumnRecord& before, const ColumnRecord& now, bool is_copy) {
  const WriteRequest& request = output.write.request;
  std::vector<std::string> lost = now.LostSince(before);
  if (lost.empty() || request.allows_missing_columns || request.Rebuilds()) return;
  const Schema table = AfterRenames(output.table->Columns(), output.write);
  std::erase_if(lost, [&](const std::string& name) { return !FindColumn(table, name); });
  if (lost.empty()) return;

  const auto fresh =
      std::ranges::find_if(now.filled, [&](const std::string& name) { return !FindColumn(table, name); });
  const std::string rename = fmt::format("'renamed: {{{}: {}}}'", Printable(lost[0]),
                                         fresh == now.filled.end() ? "NEW_NAME" : Printable(*fresh));
  const auto taken = std::ranges::find(request.renamed, lost[0], &ColumnRename::from);
  const Message advice =
      taken != request.renamed.end()
          ? Message("write.rename_blocked",
                    "It cannot be renamed, since the table has a column {column} already; drop one of the two there.",
                    Excerpt(taken->to))
          : Message("write.rename_advice", "If it was renamed, set {setting} on the write.", rename);
  for (std::string& name : lost) name = Excerpt(name);
  const Message columns("write.lost_columns", "{count, plural, one {column} other {columns}} {names}", lost.size(),
                        Join(lost));
  if (is_copy) {
    throw Error::Failed("copy.lost_column",
                        "The source lacks the {columns}, which the last copy loaded into {table}. '--existing rebuild' "
                        "replaces that table "
                        "with one that has the source's columns.",
                        columns, output.Describe());
  }
  Error error = Error::Failed(
      "write.lost_column",
      "The source, or one of its files, lacks the {columns}, which the last run loaded into {table}. {advice} To go on "
      "without it, set 'on_missing_column: default'.",
      columns, output.Describe(), advice);
  throw Error(error.About("on_missing_column"));
}

// The table's columns that the input lacks, as a new table can declare them.
Schema UnfilledColumns(const Plan::Output& output, const Schema& input, const Schema& table, TreeBuilder& trees) {
  const auto is_filled = [&](const Column& column) { return FindColumn(input, column.name).has_value(); };
  if (std::ranges::all_of(table, is_filled)) return {};
  const std::unique_ptr<Source> source = output.table->Read();
  Schema columns = AfterRenames(trees.RowsOf(*source, {std::make_shared<BadRows>("")}).schema(), output.write);
  std::erase_if(columns, is_filled);
  for (Column& column : columns) column = {.name = column.name, .type = column.type, .native = column.native};
  return columns;
}

// Whether two rows with equal keys could come in different runs.
bool SpansRuns(const FlowNode& dedupe, const std::vector<const FlowNode*>& inputs) {
  const std::vector<std::string>& keys = dedupe.traits.keys;
  return !keys.empty() && std::ranges::any_of(inputs, [&](const FlowNode* input) {
    const auto cursor = Settings(*input->settings).Get(kIncremental).Get(kCursorColumns);
    return cursor.empty() || std::ranges::any_of(cursor, [&](const ColumnName& column) {
             return std::ranges::none_of(keys,
                                         [&](const std::string& key) { return EqualsIgnoringCase(key, column.text); });
           });
  });
}

// Whether the write's own table is read beside `node`, as by a join that leaves out the rows that it has.
bool ConsultsTarget(const Flow& flow, const FlowNode& node, const FlowNode& write, const std::string& connection) {
  const std::vector<const FlowNode*> feeders = flow.Upstream({node.id});
  return std::ranges::any_of(flow.Upstream({write.id}), [&](const FlowNode* other) {
    const NodeTraits::Reads& reads = other->traits.reads;
    return std::ranges::count(feeders, other) == 0 && reads.connection == connection &&
           reads.table.text == write.traits.writes.table;
  });
}

// The table follows the renamed columns of a captured source that reach it under their own names.
void FollowRenames(const changes::Group& group, const Schema& input, TableWrite& write) {
  for (const ColumnRename& rename : group.renames) {
    if (FindColumn(input, rename.to) && !FindColumn(input, rename.from)) write.request.renamed.push_back(rename);
  }
}

bool ReplacesRows(const FlowNode& node) { return node.traits.writes.replaces_rows; }

}  // namespace

ColumnRecord OutputLowering::ColumnsNow(const Schema& schema) const {
  std::vector<std::string> feeders;
  for (const NodeName& input : node_.inputs) feeders.push_back(input.text);
  ColumnRecord record{.logic = ColumnLogicOf(pass_.flow, feeders),
                      .filled = ColumnNames(schema),
                      .has_sparse_columns = plan_.depends_on_data};
  for (const FlowNode* node : pass_.flow.Upstream(feeders)) {
    record.has_union = record.has_union || node->traits.row_use == RowUse::kConcatenates;
    if (node->dataset && node->dataset->fields) {
      for (const DatasetField& field : *node->dataset->fields)
        record.logic = Digest(record.logic + field.name + (field.is_hidden ? "-" : "+"));
    }
    if (!node->Is(Role::kInput) || node->dataset) continue;
    const Variant variant = pass_.VariantOf(node->id, target_);
    const Source* source = plan_.inputs[pass_.inputs.at(variant)].source;
    const Schema& columns = pass_.rows.at(variant).schema();
    const bool is_sparse = source == nullptr || source->IsSparse() || IsBlank(columns);
    record.has_sparse_columns = record.has_sparse_columns || is_sparse;
    record.inputs.push_back(is_sparse ? std::vector<std::string>() : ColumnNames(columns));
    if (!is_sparse) std::ranges::copy(source->PartialColumns(), std::back_inserter(record.partial));
  }
  return record;
}

// A table that cannot be rebuilt keeps its types, if they hold the rows.
TableWrite OutputLowering::RebuiltIfPossible(const Plan::Output& output, const Rel& rows, const Schema& held) {
  Table& table = *output.table;
  TableWrite rebuilt =
      WithNewTypes(output.write, table.capabilities(), UnfilledColumns(output, rows.schema(), held, trees()));
  try {
    WritePlan(table, rebuilt, rows).Check();
    return rebuilt;
  } catch (const Error& obstacle) {
    if (obstacle.kind() != ErrorKind::kInvalid) throw;
    try {
      WritePlan(table, output.write, rows).Check();
    } catch (const Error& misfit) {
      throw Error(
          misfit.kind(),
          Message("write.new_types_need_table", "The source's new types need a new table.").Then(obstacle.message()));
    }
    Warn(Message("write.keeps_types", "The table keeps its types, and a value that they do not hold is bad.")
             .Then(obstacle.message()));
  }
  return output.write;
}

namespace {

// A column that the flow computes from a widened one may have outgrown the table's too.
std::vector<std::string> ColumnsToWiden(const Schema& given, const Schema& table,
                                        const std::vector<std::string>& widened, const Capabilities& capabilities,
                                        ColumnRecord& record) {
  std::vector<std::string> names;
  for (const Column& column : given) {
    const auto own = FindColumn(table, column.name);
    const bool outgrows = own && Outgrows(column.type, table[*own].type);
    const bool is_wider = outgrows || std::ranges::count(widened, column.name) > 0;
    if (capabilities.retypes_in_place ? outgrows : is_wider && record.Widen(column.name, given, table))
      names.push_back(column.name);
  }
  return names;
}

}  // namespace

void OutputLowering::FollowTypes(Plan::Output& output, const Rel& rows, ColumnRecord& record) {
  TableWrite& write = output.write;
  const bool is_first = pass_.outputs[output.Identity()].size() <= 1;
  const bool is_asked = pass_.request.intent == Intent::kRefresh;
  const bool may_retype =
      is_first && (write.cursors.refreshes || (is_asked && write.request.Replaces())) && !write.request.Rebuilds();
  const Capabilities capabilities = output.table->capabilities();
  if (may_retype && capabilities.retypes_in_place) write = WithNewTypes(write, capabilities, {});
  const std::vector<std::string> widened = std::exchange(write.widened, {});
  if ((capabilities.retypes_in_place && widened.empty()) || (!may_retype && !IsRunning())) return;

  const Schema held = output.table->Columns();
  for (const ColumnRename& rename : PendingRenames(held, write)) {
    if (const auto entry = record.created.extract(rename.from)) record.created[rename.to] = entry.mapped();
  }
  const Schema table = AfterRenames(held, write);
  if (!widened.empty()) write.widened = ColumnsToWiden(rows.schema(), table, widened, capabilities, record);
  if (capabilities.retypes_in_place) return;
  if (may_retype && record.NeedsNewTypes(rows.schema(), table)) write = RebuiltIfPossible(output, rows, table);
  record.NoteCreated(rows.schema(), write.request.Rebuilds() ? Schema() : table);
}

void OutputLowering::FollowColumns(Plan::Output& output, const Rel& rows) {
  const Schema& schema = rows.schema();
  const Path folder = pass_.resources.workspace.StateFolder();
  const Path write_file = ColumnRecordPath(folder, pass_.flow.name(), node_.id, output.Identity());
  const Path table_file = ColumnRecordPath(folder, "", "", output.Identity());
  const std::vector<cursors::Cursor*> cursors = pass_.feeds.CursorsOf(node_.id);
  // The copy in a cursor outlasts the workspace's state, and goes back with an undo.
  std::optional<ColumnRecord> stored;
  if (!cursors.empty()) stored = ColumnRecord::Parse(cursors[0]->state.column_record);
  if (!stored) stored = ColumnRecord::Read(write_file);
  const ColumnRecord before = stored.value_or(ColumnRecord());
  ColumnRecord now = IsBlank(schema) ? before : ColumnsNow(schema);
  for (std::size_t i = 0; now.logic == before.logic && i < std::min(now.inputs.size(), before.inputs.size()); ++i) {
    if (now.inputs[i].empty()) now.inputs[i] = before.inputs[i];  // No file has come this time.
  }
  RefuseLostColumns(output, before, now, environment().is_copy);
  now.created = ColumnRecord::Read(table_file).value_or(before).created;
  FollowTypes(output, rows, now);
  if (!IsRunning()) return;

  // A rename does not wait for the next new row.
  const bool may_rename = !output.write.request.renamed.empty() && !output.write.Empties() && !IsBlank(schema);
  if (may_rename && output.on_empty == OnEmpty::kSkip && !PendingRenames(output.table->Columns(), output.write).empty())
    output.on_empty = OnEmpty::kRun;
  for (cursors::Cursor* cursor : cursors) cursor->state.column_record = now.Json();
  output.after_commit = [table = output.table, now, write_file, table_file]() mutable {
    if (now.LacksTableTypes()) now.NoteTableTypes(table->Columns());
    if (!now.created.empty()) ColumnRecord{.created = std::exchange(now.created, {})}.Save(table_file);
    now.Save(write_file);
  };
}

// An insert has no key by which to tell that a row has come before.
void OutputLowering::RefuseRepeatedRows(const Plan::Output& output) {
  const WriteRequest& request = output.write.request;
  if (request.mode != Mode::kInsert || request.Replaces()) return;
  const Flow& flow = pass_.flow;
  // Such an input brings other rows each day, as it would to an insert of its own.
  const auto goes_by_date = [&](const FlowNode* node) {
    if (!node->Is(Role::kInput)) return false;
    const changes::Dependencies found = DependenciesOf({node}, pass_.resources.parameters, environment());
    return found.contains(changes::kDate) || found.contains(changes::kTimeOfDay);
  };
  const auto is_whole = [&](const NodeName& input) {
    return flow.IncrementalInputs(input.text).empty() &&
           std::ranges::none_of(flow.Upstream({input.text}), goes_by_date);
  };
  for (const FlowNode* node : flow.Upstream({node_.id})) {
    const std::vector<const FlowNode*> inputs = flow.IncrementalInputs(node->id);
    const RowUse use = node->traits.row_use;
    if (inputs.empty() || (use != RowUse::kConcatenates && use != RowUse::kDeduplicates)) continue;
    if (ConsultsTarget(flow, *node, node_, written_connection_)) continue;
    const auto whole = std::ranges::find_if(node->inputs, is_whole);
    if (use == RowUse::kConcatenates && whole != node->inputs.end()) {
      RefuseSetting("mode",
                    Message("write.union_repeats_rows",
                            "In union '{node}', {input} is not incremental, so each run would insert all of its rows "
                            "again. Use 'mode: upsert', or load it with a write of its own.",
                            node->origin, Excerpt(whole->text)));
    }
    if (use == RowUse::kDeduplicates && SpansRuns(*node, inputs)) {
      RefuseSetting("mode",
                    Message("write.dedupe_spans_runs",
                            "Dedupe '{node}' sees only the new rows of an incremental input, so a key that comes "
                            "in two runs would be inserted twice. Use 'mode: upsert' with the same 'keys'.",
                            node->origin));
    }
  }
  // The flag has a use where a write takes new types, and the write's own SQL may delete the rows.
  const bool is_misused = pass_.request.intent == Intent::kRefresh && !flow.CanBeFollowed() &&
                          std::ranges::none_of(flow.nodes(), ReplacesRows) && request.pre_sql.empty();
  if (is_misused && output.table->Inspect(true).has_rows) {
    RefuseSetting("existing",
                  Message("write.refresh_repeats_rows",
                          "The flow has no incremental input, so --full-refresh would add the rows once more. Set "
                          "'existing: truncate' to replace the table's rows."));
  }
}

void OutputLowering::ReplaceChangedFiles(Plan::Output& output, const Rel& rows) {
  for (const cursors::Cursor* cursor : pass_.feeds.CursorsOf(node_.id)) {
    if (cursor->file_column.empty()) continue;
    const std::string& id = cursor->state.owner.input;
    const Rel& input = pass_.rows.at(pass_.VariantOf(id, target_));
    const auto own = FindColumn(input.schema(), cursor->file_column);
    const auto ordinal = own ? PassedColumn(rows, input, *own) : std::nullopt;
    if (!ordinal || cursor->is_kept || KeepsVersions(output.write)) {
      RefuseSetting("input",
                    Message("write.cannot_replace_files",
                            "Node '{node}' has 'on_change: replace', so its column {column} must reach an insert "
                            "or an upsert unchanged, through nodes that work row by row and are no scripts.",
                            id, Excerpt(cursor->file_column)));
    }
    Evaluator* evaluator = cursor->changed_files.empty() ? nullptr : BorrowEvaluator();
    if (evaluator == nullptr) continue;
    DeleteRowsOfChangedFiles(*cursor, rows, *ordinal, *evaluator, output.write);
    // The corrected file may have no rows left.
    if (output.on_empty == OnEmpty::kSkip) output.on_empty = OnEmpty::kRun;
  }
}

void OutputLowering::FinishWrite(Plan::Output& output, const Rel& rows) {
  const TableWrite& write = output.write;
  pass_.feeds.Prepare(output);
  const changes::Group* group = pass_.resources.capture ? pass_.resources.capture->GroupOf(node_.id) : nullptr;
  if (group != nullptr) FollowRenames(*group, rows.schema(), output.write);
  if (pass_.feeds.HasTaken(node_.id, rows.schema())) return;
  if (!pass_.request.reads_all()) {
    if (group != nullptr) output.write.widened.assign(group->widened.begin(), group->widened.end());
    RefuseRepeatedRows(output);
    FollowColumns(output, rows);
    ReplaceChangedFiles(output, rows);
  }
  if (pass_.request.intent == Intent::kRefresh && write.cursors.after.empty() && !write.request.Replaces()) {
    Warn(Message("write.refresh_keeps_rows",
                 "No incremental input feeds this write, so --full-refresh does not replace its table's rows."));
  }
  WarnOfPartialTotals(write.request);
  if (output.connection == kMartName) WarnOfOtherWriters(write.request);
  output.check = WritePlan(*output.table, write, rows).Check();
  for (const Message& warning : output.check.warnings) Warn(warning);
  if (pass_.request.intent != Intent::kCheck) return;
  for (const Message& advice : output.check.advice) Warn(advice);
}

}  // namespace millrace
