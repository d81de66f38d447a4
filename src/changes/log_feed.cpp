#include "changes/log_feed.h"

#include <algorithm>

#include "base/type_survey.h"
#include "base/type_text.h"
#include "changes/column_changes.h"
#include "changes/group.h"
#include "load/keyed_rows.h"

namespace millrace::changes {
namespace {

class LoggedSource final : public ScannedSource {
 public:
  explicit LoggedSource(const LogFeed& input) : input_(input), whole_(*input.table.whole) {}

  Message Describe() const override { return SnapshotThenLog(whole_.Describe()); }
  std::string Identity() const override { return whole_.Identity(); }
  const Schema& schema() const override { return input_.reads_snapshot ? whole_.schema() : input_.schema; }
  bool IsSettled() const override { return !input_.reads_snapshot || whole_.IsSettled(); }
  bool IsSparse() const override { return whole_.IsSparse(); }
  bool Settle() override { return input_.reads_snapshot && whole_.Settle(); }
  std::vector<std::string> Locks() const override { return whole_.Locks(); }
  std::vector<Message> Warnings() const override {
    std::vector<Message> warnings = whole_.Warnings();
    warnings.insert(warnings.end(), input_.table.warnings.begin(), input_.table.warnings.end());
    return warnings;
  }
  std::string DescribeFilter(const Predicate& filter) const override {
    return input_.reads_snapshot ? whole_.DescribeFilter(filter) : "";
  }
  std::int64_t EstimateRowCount() const override {
    if (input_.reads_snapshot) return whole_.EstimateRowCount();
    return input_.changes() == nullptr ? 0 : input_.changes()->change_count();
  }
  std::unique_ptr<Scan> StartScan(const ScanRequest& request) override {
    if (input_.reads_snapshot) return whole_.StartScan(request);
    const TableChanges* changes = input_.changes();
    return ScanPacked(changes == nullptr ? nullptr : changes->Rows(TableChanges::Which::kPresent), input_.schema,
                      request, &input_.table);
  }

 private:
  const LogFeed& input_;
  ScannedSource& whole_;
};

void Retype(Column& column, const Type& type) {
  if (column.type == type) return;
  column.type = type;
  // The source's own type holds whatever its values turn out to need, unless that is a text in place of a time.
  if (type.kind == Kind::kText && column.native.name.starts_with("time")) column.native = {};
}

Column& FieldNamed(Schema& schema, const std::string& name) {
  const auto found = std::ranges::find(schema, name, &Column::name);
  return found != schema.end() ? *found : schema.emplace_back(name, Type{Kind::kNull}, true);
}

// A row of a table without a key is known by all of its columns.
std::vector<std::size_t> KeyIn(const Schema& schema, const TableShape& shape) {
  std::vector<std::size_t> ordinals;
  if (shape.key.empty()) return OrdinalsFrom(0, schema.size());
  ordinals.reserve(shape.key.size());
  for (const std::string& name : shape.key)
    ordinals.push_back(std::ranges::find(schema, name, &Column::name) - schema.begin());
  return ordinals;
}

// A key that cannot be read has never reached a target.
Rel KeysIn(Source& source, const TableShape& shape, TreeBuilder& trees) {
  const Rel rows = trees.RowsOf(source, {std::make_shared<BadRows>("", OnError::kSetNull)});
  return rows.Select(Pick(rows.Columns(), KeyIn(rows.schema(), shape)));
}

// Takes out of an earlier shape the lost columns that every write has a setting for. Returns whether there are any.
bool ExcuseLostColumns(TableShape& before, const LogFeed& input, const std::vector<GroupWrite>& writes) {
  const auto is_excused = [&](const TableShape::Part& column) {
    const auto has_setting = [&](const GroupWrite& write) {
      const WriteRequest& request = write.target().request();
      return (request.allows_missing_columns && input.on_schema_change == OnSchemaChange::kFail) ||
             std::ranges::count(request.renamed, column.name, &ColumnRename::from) > 0;
    };
    return std::ranges::count(input.table.shape.columns, column.name, &TableShape::Part::name) == 0 &&
           std::ranges::all_of(writes, has_setting);
  };
  if (std::erase_if(before.columns, is_excused) == 0) return false;
  for (const ColumnRename& rename : writes[0].target().request().renamed) {
    if (std::ranges::count(input.table.shape.key, rename.from) == 0)
      std::ranges::replace(before.key, rename.from, rename.to);
  }
  return true;
}

}  // namespace

Rel LogFeed::KeysOf(TableChanges::Which which, TreeBuilder& trees) const {
  const TableChanges* batch = changes();
  const auto start = [batch, which] { return batch == nullptr ? nullptr : batch->Rows(which); };
  const std::int64_t count = batch == nullptr ? 0 : batch->change_count();
  return KeysIn(*group->draft.sources.emplace_back(PackedSource(schema, count, start, &table)), table.shape, trees);
}

cursors::Delta LogFeed::Read(cursors::FeedContext& input) {
  if (group->due == Group::Due::kFirstRow) input.AwaitData();
  const Rel whole = input.OpenRows({.may_be_blank = true}).rows;
  std::vector<NamedExpr> columns = whole.Columns();
  for (const Column& column : Vanished()) columns.push_back({column.name, Described(Null(column.type), column)});

  const std::vector<std::size_t> key = KeyIn(whole.schema(), table.shape);
  const Rel none({.schema = Pick(whole.schema(), key)});
  cursors::KeyChanges keys{key, none, none, LacksKey(), drops_rows || !table.shape.is_key_unique};
  keys.is_multiset = table.shape.key.empty();
  if (!reads_snapshot && changes() != nullptr && group->versions == Group::Versions::kByKey)
    group->draft.commit_times = CommitTimes(input.trees());
  if (!reads_snapshot) {
    keys.upserted = KeysOf(TableChanges::Which::kPresent, input.trees());
    keys.deleted = KeysOf(TableChanges::Which::kGone, input.trees());
  } else if (keys.may_repeat) {
    keys.upserted = KeysIn(*table.whole, table.shape, input.trees());
  }
  return {whole.Select(columns), keys};
}

Type LogFeed::TravellingTypes() const {
  Schema columns = reads_snapshot ? table.whole->schema() : schema;
  std::ranges::copy(Vanished(), std::back_inserter(columns));
  return StructType(columns);
}

void LogFeed::BringUpToDate(Checkpoint& checkpoint, bool is_flow_unchanged) {
  checkpoint.position = channel.log->Locate(checkpoint.position);
  FollowColumnChanges(*group, *this, checkpoint, is_flow_unchanged);
}

Message LogFeed::FollowAlterationSince(const Checkpoint& checkpoint) {
  TableShape before = checkpoint.shape;
  const bool has_excused = ExcuseLostColumns(before, *this, group->writes);
  group->FollowAlteration(*this, CompareShapes(before, table, used));
  if (!has_excused) return {};
  return Message("changes.column_excused",
                 "A column of the source has been renamed or dropped, so it takes a new one.");
}

std::optional<std::int64_t> LogFeed::ChangeCount() const {
  if (reads_snapshot) return std::nullopt;
  return changes() == nullptr ? 0 : changes()->change_count();
}

Rel LogFeed::CommitTimes(TreeBuilder& trees) const {
  std::vector<Micros> times = changes()->CommitTimes();
  for (Micros& time : times) time = time == 0 ? group->CommitTime() : std::max(time, group->EarliestTime());
  const Rel keys = KeysOf(TableChanges::Which::kAll, trees);
  const Rel numbered = With(keys, {RowNumber()});
  const auto look_up = [times = std::move(times)](const Batch& numbers, Vector& out) {
    for (std::size_t row = 0; row < numbers.row_count; ++row)
      out.Set(row, times.at(numbers.columns[0].Get<std::int64_t>(row) - 1));
  };
  std::vector<NamedExpr> columns = keys.Columns();
  columns.push_back({"#time", trees.Apply({numbered.At(columns.size())}, {Kind::kTimestampTz}, look_up)});
  return numbered.Select(columns);
}

std::optional<Rel> LogFeed::MovedKeys(const std::vector<std::size_t>& parts, Evaluator& evaluator) const {
  if (reads_snapshot || changes() == nullptr || !changes()->has_moves()) return std::nullopt;
  const auto numbered = [&](TableChanges::Which which) {
    const Rel keys = KeysOf(which, evaluator);
    Rel rows = With(keys.Select(Pick(keys.Columns(), parts)), {RowNumber()});
    evaluator.Stage(rows);
    return rows;
  };
  const Rel from = numbered(TableChanges::Which::kMovedFrom);
  const Rel pairs = JoinByKey(evaluator, from, {parts.size()}, numbered(TableChanges::Which::kMovedTo), {parts.size()},
                              JoinKind::kInner);
  std::vector<NamedExpr> columns = pairs.Columns();
  columns.pop_back();
  columns.erase(columns.begin() + std::ssize(parts));
  return pairs.Select(columns);
}

void LogFeed::EndSnapshot() {
  rewritten.clear();
  if (reads_snapshot) RecallTypes(TravellingTypes());
  reads_snapshot = false;
}

TableChanges* LogFeed::changes() const {
  if (!channel.batch) return nullptr;
  const auto found = channel.batch->tables.find(&table);
  return found == channel.batch->tables.end() ? nullptr : &found->second;
}

std::unique_ptr<Source> LogFeed::NewSource() const { return std::make_unique<LoggedSource>(*this); }

void LogFeed::RecallTypes(const Type& types) {
  schema = table.whole->schema();
  // A sample of today's documents says nothing of the changes that are still to come.
  if (table.is_schemaless) schema.resize(1);
  for (std::size_t i = 0; i < types.names.size(); ++i) {
    if (table.is_schemaless || std::ranges::count(schema, types.names[i], &Column::name) > 0)
      Retype(FieldNamed(schema, types.names[i]), types.children[i]);
  }
}

bool LogFeed::Widen() {
  const Type key = schema.at(0).type;
  const NextRow next = changes()->Rows(TableChanges::Which::kAll);
  TypeSurvey survey;
  while (const std::optional<Packed> row = next()) table.is_schemaless ? survey.Add(*row) : table.Widen(*row, schema);
  for (std::size_t i = 0; i < survey.names().size(); ++i) {
    constexpr auto kMixed = TypeSurvey::Mixed::kExtendedJson;
    Type& type = FieldNamed(schema, survey.names()[i]).type;
    type = Accommodate(type, survey.field(i).Resolve(&type, kMixed), kMixed);
  }
  if (schema.size() > kMostFields)
    throw Error::Failed("changes.too_many_fields", "The documents have more than {count} different fields.",
                        kMostFields);
  return !table.is_schemaless || key.kind == schema[0].type.kind || (key.IsNumber() && schema[0].type.IsNumber());
}

Schema LogFeed::Vanished() const {
  Schema vanished = table.is_schemaless && reads_snapshot && !group->refreshes && !group->rebuilds ? schema : Schema();
  std::erase_if(vanished, [&](const Column& column) {
    return std::ranges::count(table.whole->schema(), column.name, &Column::name) > 0;
  });
  return vanished;
}

bool LogFeed::IsBlank() const { return table.is_schemaless && millrace::IsBlank(table.whole->schema()); }

}  // namespace millrace::changes
