#include "scripts/script_node.h"

#include "base/sparse.h"
#include "base/text.h"
#include "base/type_text.h"
#include "load/table_design.h"
#include "node_support/columns.h"
#include "scripts/declarations.h"
#include "scripts/pipeline.h"
#include "scripts/record_uses.h"
#include "sdk/batch_memory.h"
#include "settings/duration_setting.h"

namespace millrace::scripts {
namespace {

constexpr Setting<std::string> kScript{
    .key = "script",
    .help =
        "The body of `process(record, context)`. It returns a record, a list of records, or nothing to drop the row.",
    .ui = {.unless = {"file"}}};
constexpr Setting<PathText> kFile{.key = "file",
                                  .help = "Or a file that holds that body.",
                                  .ui = {.title = "Script file", .section = kMoreSettings, .unless = {"script"}}};
constexpr Setting<std::string> kDeclare{
    .key = "declare",
    .help = "`TapModelDeclare` statements that correct the output's columns, key and indexes.",
    .ui = {.title = "Declarations", .section = kMoreSettings, .widget = Widget::kDeclarations}};
constexpr Setting<Duration> kTimeout{
    .key = "timeout", .help = "For one call.", .fallback = "30s", .ui = {.section = kMoreSettings}};

Code ReadBody(ScriptContext& node) {
  if (node.Has(kScript) == node.Has(kFile))
    node.Refuse(node.PlaceOf(kScript), Message("script.script_or_file", "Give either 'script' or 'file'."));
  Code body{kScriptName, node.Get(kScript)};
  if (node.Has(kFile)) {
    body.name = node.Expand(node.Get(kFile).text, node.PlaceOf(kFile));
    try {
      body.text = node.ReadScript(node.Get(kFile));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kUnavailable) throw;
      node.Refuse(node.PlaceOf(kFile), error.message());
    }
    if (!IsUtf8(body.text))
      node.Refuse(node.PlaceOf(kFile),
                  Message("script.not_utf8", "The file is not in UTF-8. Save it in that encoding."));
    body.text = std::string(WithoutByteOrderMark(body.text));
  }
  if (!Mentions(body.text, "return"))
    node.Warn(Message("script.never_returns",
                      "The script never returns, so it drops every row. To keep them, end it with 'return record'."));
  return body;
}

Script Prepare(ScriptContext& node) {
  const Neighbours neighbours = node.neighbours();
  Script script{.environment = node.environment(),
                .parameters = node.parameters(),
                .node = node.id(),
                .body = ReadBody(node),
                .is_enhanced = node.Get(kEnhanced),
                .goes_past_failures = node.Get(kOnError) == OnError::kReject,
                .reach = node.environment().run != 0 && neighbours.writes ? Reach::kWrites : Reach::kReads,
                .table = node.SourceTable(),
                .source = neighbours.source,
                .target = neighbours.target,
                .log = std::make_shared<ScriptLog>(node.environment(), node.id())};
  if (node.Has(kTimeout)) {
    script.timeout = node.Get(kTimeout).micros;
    if (script.timeout == 0 || node.Get(kTimeout).months != 0)
      node.Refuse(node.PlaceOf(kTimeout), Message("script.bad_timeout", "Give a time such as 30s or 5m."));
  }
  script.connect = [&node, timeout = script.timeout](const std::string& name, bool to_write) {
    return node.Connect(name, to_write).Require<CallFacet>().OpenExecutor(timeout);
  };
  return script;
}

void FillCaches(ScriptContext& node, Script& script) {
  for (const auto& [name, cache, place] : node.Get(kCaches)) {
    if (node.IsIncremental(cache.Get(kInput)))
      node.Report(
          place,
          Message("script.incremental_cache",
                  "A cache cannot be incremental, since it would lack the rows of earlier runs. Read it whole."));
    const Rel rows = node.Input(cache.Get(kInput));
    std::vector<std::size_t> keys;
    for (const ColumnName& key : cache.Get(kCacheKeys)) keys.push_back(PickColumn(node, rows, key).value->index);
    if (!node.RequestRows()) continue;
    const LookupCache& filled =
        script.caches.try_emplace(name, rows.schema(), keys, *node.Stream(rows), script.environment.zone).first->second;
    BatchMemory* memory = node.batch_memory();
    if (memory != nullptr && !node.FollowsChanges(cache.Get(kInput))) memory->DependOnCache(name, filled.Digest());
  }
}

void PackExample(const Type& type, Packer& out) {
  if (type.IsNested()) {
    const std::size_t opened = out.Open(type.kind == Kind::kList ? Tag::kList : Tag::kStruct);
    for (std::size_t i = 0; i < type.children.size(); ++i) {
      if (type.kind == Kind::kStruct) out.Text(type.names[i]);
      PackExample(type.children[i], out);
    }
    return out.Close(opened);
  }
  if (type.kind == Kind::kJson) return out.Text("{}", Tag::kJson);
  if (type.flavour == Flavour::kObjectId) return out.Text(std::string(type.length, '0'), Tag::kObjectId);
  for (const char* text : {"1", "0", "2000-01-01", "00:00:00", "00000000-0000-0000-0000-000000000000"}) {
    if (PackParsed(text, type, TimeZone(), out)) return;
  }
  out.Put(Tag::kNull);
}

// With no records to go by, the columns come from a made-up row, or failing that from the input and the script's text.
Page TrialRun(const Language& language, Script& script, const std::set<std::string>& numbers) {
  Packer row;
  const std::size_t opened = row.Open(Tag::kList);
  for (const Column& column : script.input) PackExample(Dense(column.type), row);
  row.Close(opened);
  const Environment silent{.workspace = script.environment.workspace};
  script.reach = Reach::kNothing;
  script.touched.clear();
  script.log = std::make_shared<ScriptLog>(silent, "");
  const std::vector<Packed> rows = RowsOf(row);
  Page page;
  try {
    page = Page::From(language.start(script)->Process(rows, {}, script.environment.stop), rows, script,
                      {script.environment.zone, language.has_few_types}, numbers);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;  // The script's top level may need the calls that a trial lacks.
  }
  if (!page.fields.empty()) return page;
  for (const Column& column : script.input) page.fields.push_back({column.name, {}, page.record_count});
  for (const std::string& name : FieldsAssigned(script.body.text)) {
    if (std::ranges::count(page.fields, name, &FieldSurvey::name) == 0) page.fields.push_back({name});
  }
  return page;
}

Schema SchemaOf(const std::vector<FieldSurvey>& fields, std::int64_t record_count, bool may_repeat_key,
                const Schema& input) {
  Schema schema;
  for (const FieldSurvey& field : fields) {
    const auto source = std::ranges::find(input, field.name, &Column::name);
    if (source != input.end() && field.kept_count == record_count) {
      schema.push_back(*source);
    } else {
      schema.push_back({field.name,
                        field.values.Resolve(source == input.end() ? nullptr : &source->type, TypeSurvey::Mixed::kText),
                        true});
    }
  }
  const auto is_key = [](const Column& column) { return column.key_part > 0; };
  if (may_repeat_key || std::ranges::count_if(schema, is_key) != std::ranges::count_if(input, is_key)) {
    for (Column& column : schema) column.key_part = 0;
  }
  return schema;
}

// JavaScript lists first the keys that are whole numbers. Such columns go back to where they were.
void RestoreNumberedColumns(Schema& schema, const Schema& input) {
  std::string previous;
  for (const Column& source : input) {
    const auto column = std::ranges::find(schema, source.name, &Column::name);
    if (column == schema.end()) continue;
    const auto after = std::ranges::find(schema, previous, &Column::name);
    if (source.name.find_first_not_of("0123456789") == std::string::npos && after != schema.end() && column < after)
      std::rotate(column, column + 1, after + 1);
    previous = source.name;
  }
}

// Counts the uses of `context` as a whole: as an argument to a function, or as the parameter of `process`.
int CountWholeContexts(std::string_view code) {
  constexpr std::string_view kName = "context";
  int count = 0;
  for (std::size_t at = code.find(kName); at != std::string_view::npos; at = code.find(kName, at + 1))
    count += static_cast<int>(code.substr(at + kName.size(), 1).find_first_of(".[") != 0);
  return count;
}

// Returns the input with the extra columns of change capture that the script needs, and notes those in `script`.
Rel WithEvents(ScriptContext& node, const Rel& rows, Script& script) {
  const auto asks = [&](const char* word) { return Mentions(script.body.text, word); };
  const bool has_events = asks("op") || asks("before") || asks("event") ||
                          CountWholeContexts(script.body.text) > static_cast<int>(asks("process"));
  const std::optional<Rel> changed = node.ChangedRows(rows, has_events);
  script.has_origins = changed.has_value();
  script.has_events = changed && has_events;
  return changed.value_or(rows);
}

// Returns `schema` with the key that the snapshot's records had, and with types that hold the records of every batch.
Schema AsInEarlierBatches(BatchMemory& memory, const Schema& schema, bool has_records) {
  Schema widened = SchemaOfStruct(memory.Widened("records", StructType(schema), has_records), schema);
  const std::vector<std::string> key = memory.FirstChoice("key", Pick(ColumnNames(schema), PrimaryKey(schema)));
  for (Column& column : widened) {
    const auto part = std::ranges::find(key, column.name);
    column.key_part = part == key.end() ? 0 : static_cast<int>(part - key.begin()) + 1;
  }
  return widened;
}

Rel Run(ScriptContext& node, const Language& language) {
  Script script = Prepare(node);
  const Declarations declarations(node.Get(kDeclare), node.environment());
  // Starting an interpreter compiles the script.
  if (!node.RequestRows()) language.start(script);
  const Rel input = node.Input();
  script.input = input.schema();
  FillCaches(node, script);
  const Rel rows = WithEvents(node, input, script);
  if (!script.has_origins) script.touched = ColumnsTouched(script.body.text, script.input);
  if (!language.has_few_types) script.touched = WithAllDecimals(script.body.text, script.input, script.touched);
  // The script's calls may need the database that the rows come from.
  if (script.is_enhanced) node.Stage(rows, Message("script.stage_reason", "a script with calls of its own reads it"));
  if (!node.RequestRows()) node.AwaitData();

  const auto spool = std::make_shared<Spool>(node.environment());
  const std::int64_t row_count =
      RunScript(language, script, *node.Stream(rows), declarations.Numbers(), *node.bad_rows(), *spool);
  if (row_count == 0) node.StopIfIdle();
  for (const Message& warning : script.log->Warnings()) node.Warn(warning);

  const bool is_empty = spool->record_count() == 0;
  if (is_empty && !script.has_origins && row_count > node.bad_rows()->rejected() &&
      Mentions(script.body.text, "return")) {
    node.Warn(Message("script.no_records",
                      "The script returned no record for any of its {rows}. If it was not meant to drop them all, end "
                      "it with 'return record', or name its function 'process'.",
                      CountOfRows(row_count)));
  }
  if (is_empty && row_count > node.bad_rows()->rejected() && node.neighbours().writes && !script.is_enhanced &&
      !Mentions(script.body.text, "return")) {
    throw Error::Failed("script.loses_rows",
                        "The script never returns, so every row would be lost. End it with 'return record', or set "
                        "'enhanced: true' if it only makes calls.");
  }
  const Page trial = is_empty ? TrialRun(language, script, declarations.Numbers()) : Page();
  std::vector<FieldSurvey> fields = is_empty ? trial.fields : spool->fields();
  if (script.has_origins && !is_empty) fields.erase(fields.begin());
  Schema schema = SchemaOf(fields, spool->record_count() + trial.record_count,
                           spool->multiplies_rows() || trial.multiplies_rows || HasUnion(input), script.input);
  if (language.has_few_types) RestoreNumberedColumns(schema, script.input);
  if (script.has_origins) schema = AsInEarlierBatches(*node.batch_memory(), schema, !is_empty);
  for (const Message& warning : declarations.Apply(schema, fields)) {
    if (!is_empty) node.Warn(warning);
  }
  if (schema.empty()) throw Error::Failed("script.no_fields", "The script's records have no fields.");
  if (!script.has_origins) return node.Adopt(Spool::Read(spool, std::move(schema)));
  schema.push_back({kOriginColumn, {Kind::kBinary}});
  return node.AdoptChanged(node.Adopt(Spool::Read(spool, std::move(schema))));
}

}  // namespace

std::vector<Field> ScriptSettings(Widget editor, std::string_view enhanced_help) {
  Field script = kScript;
  script.ui.widget = editor;
  Field enhanced = kEnhanced;
  enhanced.help = enhanced_help;
  return {kInput, script, kFile, kDeclare, kTimeout, enhanced, kOnError, kMaxRejects};
}

void DescribeScript(const Settings& node, NodeTraits& traits) {
  traits.incidental_settings = {kTimeout.key};
  traits.script.text = node.Find(kScript.key);
  traits.script.file = node.Find(kFile.key);
}

Rel LowerScript(ScriptContext& node, const Language& language) {
  try {
    return Run(node, language);
  } catch (const EvaluationError&) {
    throw;
  } catch (Error& error) {
    if (error.InNode(node.id()).node() == node.id())
      error.About(std::string(node.Has(kFile) ? kFile.key : kScript.key));
    throw;
  }
}

}  // namespace millrace::scripts
