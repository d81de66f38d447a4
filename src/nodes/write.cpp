#include <algorithm>

#include "base/text.h"
#include "load/keyed_rows.h"
#include "load/modes.h"
#include "load/write_plan.h"
#include "node_support/change_settings.h"
#include "node_support/columns.h"
#include "node_support/condition.h"
#include "node_support/history_settings.h"
#include "node_support/mart_settings.h"
#include "node_support/window_setting.h"
#include "scripts/task_script.h"
#include "sdk/bad_rows.h"
#include "sdk/column_renames.h"
#include "sdk/node_type.h"
#include "sdk/output_context.h"
#include "settings/duration_setting.h"

namespace millrace::write_node {
namespace {

constexpr Setting<ConnectionName> kConnection{
    .key = "connection",
    .help = "A connection with `output: true`. By default the flow's `default_output`, or `mart`.",
    .ui = {.help = "One that allows output. By default the flow's default output, or else the mart.",
           .widget = Widget::kTargetConnection}};
constexpr Setting<TableText> kTable{
    .key = "table", .help = "The table, as `name` or `schema.name`. It is created if it is missing.", .required = true};
constexpr Setting<bool> kValidateSchema{
    .key = "validate_schema",
    .help = "Fail unless the table has the input's columns and no others, each of the same family of types.",
    .fallback = false,
    .ui = {.section = kMoreSettings}};
constexpr Setting<Existing> kExisting{
    .key = "existing",
    .help =
        "`keep` adds to the table's rows, `truncate` replaces them, and `rebuild` replaces the table with one that "
        "has the input's columns.",
    .fallback = Existing::kKeep,
    .ui = {.title = "Existing rows",
           .help = "Keep the table's rows, replace them, or make the table anew with the input's columns."}};
constexpr Setting<Mode> kMode{.key = "mode",
                              .help =
                                  "`insert` adds rows, `upsert` updates those whose key is there, `window` replaces "
                                  "whole periods, and `history` keeps each version of a row.",
                              .fallback = Mode::kInsert,
                              .ui = {.help = "Insert adds rows, and Upsert updates those whose key is there. Window "
                                             "replaces whole periods, and History keeps each version of a row."}};
constexpr Setting<OneOrMore<ColumnName>> kKeys{
    .key = "keys",
    .help =
        "What `upsert` and `history` match rows by, and the primary key of "
        "a new table. That is otherwise the input's; `[]` gives it none. With `changes`, they default to the rows' own "
        "key, such as an aggregate's groups.",
    .ui = {.help = "What rows are matched by, and the primary key of a new table. By default the input's key.",
           .widget = Widget::kPrimaryKey}};
constexpr Setting<ColumnName> kLatestBy{
    .key = "latest_by",
    .help = "Of several rows with one key, the one with the greatest value here wins.",
    .ui = {.when = {"mode", "upsert history"}}};
constexpr Setting<Condition> kWhere{
    .key = "where", .help = "Write only the rows that match.", .ui = {.title = "Condition", .section = kMoreSettings}};
constexpr Setting<std::string> kTableProperties{
    .key = "table_properties",
    .help = "SQL that ends the CREATE TABLE. If it names a key or partitions, `keys` make no primary key.",
    .ui = {.section = kSectionSqlAroundLoad, .unless = {"connection", "mart"}, .widget = Widget::kSql}};
constexpr Setting<OneOrMore<QuerySql>> kPreSql{
    .key = "pre_sql",
    .help = "Statements that run first, in the load's transaction. `$name` is a parameter.",
    .ui = {.title = "SQL before the load", .section = kSectionSqlAroundLoad, .unless = {"connection", "mart"}}};
constexpr Setting<OneOrMore<QuerySql>> kPostSql{
    .key = "post_sql",
    .help = "Statements that run last, in the same way.",
    .ui = {.title = "SQL after the load", .section = kSectionSqlAroundLoad, .unless = {"connection", "mart"}}};
constexpr Setting<OnEmpty> kOnEmpty{
    .key = "on_empty",
    .help =
        "What to do when every input upstream has no rows at all, before any filter. "
        "`skip` leaves the table alone, unless the mode is `window`. By default the write is "
        "skipped too, but fails if it would have replaced a table that has rows.",
    .ui = {.title = "On empty input", .section = kMoreSettings}};

enum class OnMissingColumn : std::uint8_t { kFail, kDefault };
std::vector<std::string> Choices(OnMissingColumn /*tag*/) { return {"fail", "default"}; }
TitleMap ChoiceTitles(OnMissingColumn /*tag*/) { return {{"default", "Use its default"}}; }

constexpr Setting<Map<NewName>> kRenamed{
    .key = "renamed",
    .help =
        "Old names of the table's columns, and the name that the input now has for each. The table's column is "
        "renamed, once.",
    .ui = {.title = "Renamed columns", .section = kSectionChangedColumns}};
constexpr Setting<OnMissingColumn> kOnMissingColumn{
    .key = "on_missing_column",
    .help =
        "What to do when the source has lost a column that the last run filled. With `default`, new rows get the "
        "column's default and updated rows keep their value.",
    .fallback = OnMissingColumn::kFail,
    .ui = {.title = "On a lost column", .section = kSectionChangedColumns}};

constexpr Setting<Heirs> kHeirs{
    .key = "heirs",
    .help =
        "For a PostgreSQL table that others inherit from. `keep` deletes and matches only its own rows, and `include` "
        "those of its heirs too. By default `keep`, unless a trigger or rule could send new rows to the heirs.",
    .ui = {.section = kMoreSettings, .unless = {"connection", "mart"}}};
constexpr Setting<FailOrAllow> kOnLostAdditions{
    .key = "on_lost_additions",
    .help = "What to do when a rebuild in a warehouse could lose the table's indexes, defaults, comments or grants.",
    .fallback = FailOrAllow::kFail,
    .ui = {
        .title = "If a rebuild loses indexes or grants", .section = kMoreSettings, .unless = {"connection", "mart"}}};
constexpr Setting<FailOrAllow> kOnDroppedRows{
    .key = "on_dropped_rows",
    .help = "What to do when a trigger or rule of the table keeps some of the new rows out of it.",
    .fallback = FailOrAllow::kFail,
    .ui = {.section = kMoreSettings, .unless = {"connection", "mart"}}};

constexpr Setting<bool> kUndo{
    .key = "undo",
    .help = "Keep what `millrace undo` needs, in a SQL database or a warehouse. The mart always does.",
    .fallback = false,
    .ui = {.title = "Keep what an undo needs",
           .help = "Keep what Undo run needs, in a SQL database or a warehouse. The mart always does.",
           .section = kSectionGuardAndUndo,
           .unless = {"connection", "mart"}}};
constexpr Setting<Duration> kUndoFor{
    .key = "undo_for",
    .help = "How long to keep that. By default 7 days.",
    .ui = {.title = "Keep that for", .section = kSectionGuardAndUndo, .when = {"undo", "true"}}};

void CheckUndo(OutputContext& node, Capabilities::Undo undo) {
  if (node.Get(kUndo) && undo == Capabilities::Undo::kNever)
    node.Report(node.PlaceOf(kUndo),
                Message("write.undo_unsupported", "A load cannot be undone in this connection. Leave this out."));
  if (!node.Has(kUndoFor)) return;
  if (undo == Capabilities::Undo::kAlways) {
    node.Report(node.PlaceOf(kUndoFor),
                Message("write.undo_for_in_mart",
                        "The mart can undo a load until its files are vacuumed. Set 'vacuum_after'."));
  } else if (!node.Get(kUndo)) {
    node.Report(node.PlaceOf(kUndoFor), Message("write.undo_for_needs_undo", "This needs 'undo: true'."));
  }
}

Message NeedsKeys(Mode mode) {
  return Message("write.mode_needs_keys", "'mode: {mode}' needs 'keys', the columns that identify a row.",
                 Codec<Mode>::Spell(mode));
}

void CheckSettingsForChanges(OutputContext& node, const WriteRequest& request) {
  if (request.mode == Mode::kInsert && !request.Replaces()) {
    node.Report(node.PlaceOf(kMode),
                Message("write.changes_need_upsert",
                        "Changes update and delete rows, so this write needs 'mode: upsert', 'mode: history' or "
                        "'existing: truncate'."));
  }
  if (node.IsIncremental(node.Get(kInput)))
    node.Report(node.PlaceOf(kInput),
                Message("write.changes_and_incremental",
                        "One write cannot take both changes and incremental rows. Give each its own."));
}

void CheckSettings(OutputContext& node, const WriteRequest& request) {
  const std::string mode = Codec<Mode>::Spell(request.mode);
  const auto only_for = [&](const Field& field, bool applies, std::string_view modes) {
    if (const Document* setting = node.Find(field.key); setting != nullptr && !applies)
      node.Report(setting->place, Message("write.setting_of_other_mode",
                                          "This is for 'mode: {wanted}', and the mode is '{mode}'.", modes, mode));
  };
  only_for(kLatestBy, request.MatchesByKey(), "upsert");
  for (const Field& field : HistoryFields()) only_for(field, request.mode == Mode::kHistory, "history");
  only_for(kWindow, request.mode == Mode::kWindow, "window");
  only_for(kOnDelete, request.mode == Mode::kUpsert || request.mode == Mode::kInsert, "upsert");
  if (node.FollowsChanges(node.Get(kInput))) return CheckSettingsForChanges(node, request);
  if (request.on_delete == OnDelete::kMark) {
    node.Report(
        node.PlaceOf(kOnDelete),
        Message("write.mark_needs_changes",
                "No input of this write tells of deleted rows. Set 'changes: true' or 'changes: compare' on it."));
  }
  if (request.MatchesByKey() && node.Get(kKeys).empty()) node.Report(node.PlaceOf(kKeys), NeedsKeys(request.mode));
  if (!node.IsIncremental(node.Get(kInput))) return;
  if (node.Get(kOnMissing) == OnMissing::kClose) {
    node.Report(node.PlaceOf(kOnMissing),
                Message("history.closes_incremental",
                        "An incremental input does not bring the rows that have not changed, so 'on_missing: close' "
                        "would close them all. Leave one of them out."));
  }
  if (request.mode == Mode::kWindow) {
    node.Report(
        node.PlaceOf(kMode),
        Message("write.window_of_incremental",
                "A window would delete rows that an incremental input does not bring again. Leave one of them out."));
  }
  if (request.existing != Existing::kKeep) {
    node.Report(
        node.PlaceOf(kExisting),
        Message("write.replaces_incremental",
                "'{existing}' would delete rows that an incremental input does not bring again. Leave one of them out.",
                Codec<Existing>::Spell(request.existing)));
  }
}

// A dot in the name of a branch's table is part of that name.
std::string TableOf(OutputContext& node) {
  const auto [text, place] = node.Get(kTable);
  if (!node.branch_table() || text.find("${table}") == std::string::npos) return node.Expand(text, place);
  const TableName written = TableName::Parse(text);
  return TableName{node.Expand(written.schema, place), node.Expand(written.name, place)}.Text();
}

WriteRequest RequestOf(OutputContext& node) {
  WriteRequest request{TableOf(node), node.Get(kExisting), node.Get(kMode), node.Get(kValidateSchema),
                       node.Get(kTableProperties)};
  for (const QuerySql& sql : node.Get(kPreSql)) request.pre_sql.push_back(sql.text);
  for (const QuerySql& sql : node.Get(kPostSql)) request.post_sql.push_back(sql.text);
  request.parameters = node.parameters();
  request.bad_rows = node.bad_rows();
  request.guard = ReadGuard(node);
  if (node.Has(kHeirs)) request.heirs = node.Get(kHeirs);
  request.on_dropped_rows = node.Get(kOnDroppedRows);
  request.on_lost_additions = node.Get(kOnLostAdditions);
  request.on_delete = node.Get(kOnDelete);
  request.keeps_undo = node.Get(kUndo);
  request.undo_for = node.Has(kUndoFor) ? node.Get(kUndoFor).Longest() : 7 * kMicrosPerDay;
  for (const ColumnName& key : node.Get(kKeys)) request.key_names.push_back(key.text);
  for (const Entry<NewName>& entry : node.Get(kRenamed)) request.renamed.push_back({entry.key, entry.value.text});
  request.allows_missing_columns = node.Get(kOnMissingColumn) == OnMissingColumn::kDefault;
  request.may_stay_stale = node.Has(kOnEmpty);
  return request;
}

// A new name that the input lacks is a mistake only while the table still waits for it.
void CheckRenames(OutputContext& node, Table& table, const TableWrite& write, const Schema& input) {
  const auto is_known = [&](const ColumnRename& rename) {
    return FindColumn(input, rename.to) ||
           std::ranges::count(write.request.renamed, rename.to, &ColumnRename::from) > 0;
  };
  if (!node.checks_target() || IsBlank(input) || std::ranges::all_of(write.request.renamed, is_known)) return;
  for (const ColumnRename& rename : PendingRenames(table.Columns(), write)) {
    if (!is_known(rename)) node.Report(node.PlaceOf(kRenamed), NoSuchColumn(input, rename.to));
  }
}

std::vector<std::size_t> OrdinalsOf(OutputContext& node, const Rel& rows, const std::vector<ColumnName>& names) {
  std::vector<std::size_t> ordinals;
  for (const ColumnName& name : names) {
    const std::size_t ordinal = PickColumn(node, rows, name).value->index;
    if (std::ranges::count(ordinals, ordinal) == 0) ordinals.push_back(ordinal);
  }
  return ordinals;
}

// A change may take away the latest row of a key, so the choice among its rows is a step that follows changes too.
Rel LatestOfEachKey(const Rel& rows, const TableWrite& write, const Expr& latest) {
  const std::size_t width = rows.schema().size();
  const Rel ranked = With(rows, {Windowed("row_number", ValuesAt(rows, RowKeyOf(write)), {{latest, true}})});
  return FirstColumns(ranked.Where(Compare(ranked.At(width), "=", IntegerLiteral(1))), width);
}

void WarnOfCollisions(OutputContext& node, const Table& table, const Schema& schema, const WriteColumns& columns) {
  const auto is_repeated = [&](std::size_t ordinal) { return !schema[ordinal].repeated_by.empty(); };
  if (table.request().MatchesByKey() && !columns.keys.empty() && std::ranges::all_of(columns.keys, is_repeated)) {
    node.Warn(Message("write.keys_collide",
                      "Node {node} gives a row for each element of a list, so the upsert's keys would collide. Add its "
                      "'index', or a field of the element, to 'keys'.",
                      Excerpt(schema[columns.keys[0]].repeated_by)));
  }
  const auto own = std::ranges::find(schema, table.capabilities().id_column, &Column::name);
  if (own != schema.end() && !own->repeated_by.empty()) {
    node.Warn(Message(
        "write.own_key_collides",
        "Node {node} gives a row for each element of a list, so {column} would collide. Drop or rename that column.",
        Excerpt(own->repeated_by), Excerpt(own->name)));
  }
}

// A window also dates the table's rows, so it needs the columns that have no type today, or that an empty file lacks.
Rel TypedLikeTable(OutputContext& node, Table& table, const Rel& rows) {
  const auto is_untyped = [](const Column& column) { return column.type.kind == Kind::kNull; };
  if (std::ranges::none_of(rows.schema(), is_untyped) || !table.Inspect(false).has_rows) return rows;
  const std::unique_ptr<Source> source = table.Read();
  source->Settle();
  const Schema held = node.trees().RowsOf(*source, {std::make_shared<BadRows>("", OnError::kSetNull)}).schema();
  std::vector<NamedExpr> columns = rows.Columns();
  if (IsBlank(rows.schema()) && !FindColumn(held, columns[0].name)) {
    columns.clear();
    for (const Column& column : held) columns.push_back({column.name, Null({Kind::kNull})});
  }
  for (auto& [name, value] : columns) {
    const auto ordinal = FindColumn(held, name);
    if (ordinal && value.type().kind == Kind::kNull) value = Null(held[*ordinal].type);
  }
  return rows.Select(columns);
}

void RefuseMartSettings(OutputContext& node) {
  for (const Field& field : MartSettings()) {
    if (const Document* setting = node.Find(field.key))
      node.Report(setting->place,
                  Message("write.mart_setting",
                          "This is for the mart, and the write goes to another connection. Leave it out."));
  }
}

Rel Lower(OutputContext& node) {
  TableWrite write{RequestOf(node)};
  const WriteRequest& request = write.request;
  CheckSettings(node, request);

  const std::shared_ptr<Table> table = node.Connect(node.Get(kConnection)).Require<WriteFacet>().OpenTable(request);
  RequireCapabilities(*table, request);
  const Capabilities capabilities = table->capabilities();
  if (!capabilities.file_layout) RefuseMartSettings(node);
  CheckUndo(node, capabilities.undo);
  const bool follows_changes = node.FollowsChanges(node.Get(kInput));
  if (follows_changes && !capabilities.deletes_keys) {
    node.Refuse(
        node.PlaceOf(kConnection),
        Message(
            "write.changes_unsupported",
            "Single rows cannot be deleted in this connection, so it takes no changes. Capture them into the mart, and "
            "load this table from there in another flow."));
  }
  const bool always_runs = follows_changes || (request.mode == Mode::kWindow && node.Get(kOnEmpty) == OnEmpty::kSkip);
  node.WriteTo(node.PlaceOf(kTable), table, always_runs ? OnEmpty::kRun : node.Get(kOnEmpty));

  Rel rows = node.Input();
  if (node.Has(kRenamed)) CheckRenames(node, *table, write, rows.schema());
  if (request.mode == Mode::kWindow && request.existing == Existing::kKeep) rows = TypedLikeTable(node, *table, rows);
  rows = KeepMatching(node, kWhere, rows);
  // A row whose date changes is loaded beside its former self.
  WriteColumns& columns =
      write.columns = {OrdinalsOf(node, rows, node.Get(kKeys)), !node.Has(kKeys) && request.mode == Mode::kInsert};
  if (follows_changes) ChooseKeysForChanges(node, rows, node.PlaceOf(kKeys), write);
  if (node.Has(kLatestBy) && !follows_changes) {
    const Expr latest = PickColumn(node, rows, node.Get(kLatestBy)).value;
    columns.latest_by = latest->index;
    columns.latest_type = Operand(node, rows, latest).type();
  }
  // An expression must date a row as it is stored. A column is tested first, so that the source can be asked.
  const bool rounds_first = capabilities.file_layout && node.Get(kWindow).Has(kWindowExpr);
  if (rounds_first) rows = WithPrecision(node, rows);
  if (request.mode == Mode::kWindow) rows = KeepInside(node, rows, columns.window.emplace(ReadWindow(node, rows)));
  if (capabilities.file_layout) {
    CheckAcceleration(node);
    if (!rounds_first) rows = WithPrecision(node, rows);
    columns.layout = ReadLayout(node, rows);
  }
  if (request.mode == Mode::kHistory)
    rows = WithVersionColumns(node, rows, columns, node.PlaceOf(kMode), follows_changes);
  if (follows_changes && node.Has(kLatestBy)) {
    if (columns.keys.empty()) node.Refuse(node.PlaceOf(kKeys), NeedsKeys(Mode::kUpsert));
    rows = LatestOfEachKey(rows, write, Operand(node, rows, PickColumn(node, rows, node.Get(kLatestBy)).value));
  }
  rows = WithDeletionMark(node, rows, write);
  if (!node.Has(kLatestBy)) WarnOfCollisions(node, *table, rows.schema(), columns);

  node.Submit(std::move(write));
  return rows;
}

void Describe(const Settings& node, NodeTraits& traits) {
  NodeTraits::Writes& writes = traits.writes;
  writes.connection = node.Get(kConnection).text;
  writes.table = node.Get(kTable).text;
  writes.date_column = node.Get(kWindow).Get(kWindowColumn).text;
  writes.replaces_rows = node.Get(kExisting) == Existing::kTruncate || node.Get(kExisting) == Existing::kRebuild;
  writes.runs_without_rows = node.Get(kOnEmpty) == OnEmpty::kRun || node.Get(kMode) == Mode::kWindow;
  for (const ColumnName& key : node.Get(kKeys)) traits.keys.push_back(key.text);
  writes.upserts = node.Get(kMode) == Mode::kUpsert;
  traits.filter = node.Find(kWhere.key);
}

}  // namespace

NodeType Declare(const Registry& /*registry*/) {
  NodeType type{
      .name = "write",
      .position = 260,
      .icon = "database-import",
      .summary =
          "Loads a table of a database or of the mart. Columns are matched by name: a new one is added to the "
          "table, and one that the input lacks gets its default. See [loads](loads.md) and [the mart](mart.md).",
      .settings = {kInput,   kConnection, kTable,         kValidateSchema,  kExisting,        kMode,
                   kKeys,    kLatestBy,   kWindow,        kWhere,           kTableProperties, kPreSql,
                   kPostSql, kOnEmpty,    kOnError,       kMaxRejects,      kGuard,           kUndo,
                   kUndoFor, kHeirs,      kOnDroppedRows, kOnLostAdditions, kRenamed,         kOnMissingColumn,
                   kOnDelete},
      .example = "{type: write, input: orders, connection: warehouse, table: orders, mode: upsert, keys: [id]}",
      .lower = Lower,
      .traits = {.row_use = RowUse::kRowByRow,
                 .writes = {.loads_table = true},
                 .row_settings = {kWhere.key, kKeys.key, kLatestBy.key, kWindow.key},
                 .incidental_settings = {kConnection.key, kPreSql.key, kPostSql.key, kValidateSchema.key,
                                         "vacuum_after", kMeta.key}},
      .describe = Describe,
      .prepare = scripts::RunTaskScript,
      .prepared_by = kTaskScript.key};
  const std::vector<Field> history = HistoryFields();
  type.settings.insert(std::ranges::find(type.settings, kWhere.key, &Field::key), history.begin(), history.end());
  std::ranges::copy(MartSettings(), std::back_inserter(type.settings));
  return type;
}

}  // namespace millrace::write_node
