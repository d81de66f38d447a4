#include "mart/file_rows.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "mart/delta_schema.h"

namespace millrace::mart {
namespace {

// Picks the one of `values` that has this index, from 0.
Expr Lookup(const std::vector<Expr>& values, const Expr& index) {
  const Type& type = values.at(0).type();
  return WithOutline(
      Verbatim({"list_extract(", ", ", " + 1)"}, {Call("list_value", values, Type::List(type)), index}, type),
      Call("pick", {Argument(0), Argument(1)}, type));
}

Expr IndexAmong(const std::vector<std::string>& paths, const Expr& path) {
  std::vector<Expr> texts;
  texts.reserve(paths.size());
  for (const std::string& each : paths) texts.push_back(Literal(Value::Text(each)));
  const Expr index = Verbatim({"(CAST(list_position(", ", ", ") AS BIGINT) - 1)"},
                              {Call("list_value", texts, Type::List({})), path}, {Kind::kInteger});
  return WithOutline(index, Call("file_place", {Argument(1)}, index.type()));
}

std::vector<FileFacts> FactsOf(const std::vector<DataFile>& files) {
  std::vector<FileFacts> facts;
  facts.reserve(files.size());
  for (const DataFile& file : files)
    facts.push_back({file.size, file.RowCount().value_or(0), Contents::Of(file).placement.shard.value_or(0)});
  return facts;
}

// Binary values are escaped there, a character for each byte.
std::string BytesOf(const std::string& text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text.compare(i, 4, "\\u00") == 0 && i + 6 <= text.size();
    bytes += is_escape ? DecodePercents("%" + text.substr(i + 4, 2)) : text.substr(i, 1);
    if (is_escape) i += 5;
  }
  return bytes;
}

Expr PartitionValue(const DataFile& file, const Column& column) {
  const std::string text = Json::Parse(file.partition_values)[column.name].TextOr("");
  if (text.empty()) return Null(column.type);
  const auto value = Value::Parse(column.type.kind == Kind::kBinary ? BytesOf(text) : text, column.type, {});
  if (value) return Literal(*value);
  throw Error::Failed("mart.bad_partition_value",
                      "The log gives file {file} a partition value for column {column} that cannot be read: {cause}",
                      Excerpt(file.path), Excerpt(column.name), DoesNotConvert(text, column.type));
}

}  // namespace

Schema StoredSchema(Schema schema) {
  for (Column& column : schema) column.type = StoredType(column.type);
  return schema;
}

FileReader::FileReader(Evaluator& evaluator, Location table_folder, const Metadata& metadata)
    : evaluator_(evaluator),
      folder_(std::move(table_folder)),
      schema_(StoredSchema(metadata.schema)),
      partition_columns_(metadata.partition_columns) {}

Rel FileReader::Rows(const std::vector<DataFile>& files) const { return Read(files, schema_, false); }

Rel FileReader::WithFileIndexes(const std::vector<DataFile>& files) const { return Read(files, schema_, true); }

Rel FileReader::WithBatches(const std::vector<DataFile>& files) const {
  Schema schema = schema_;
  schema.push_back({kBatchColumn, {Kind::kInteger}});
  if (files.empty()) return Rel({.schema = schema});
  std::vector<Expr> own;
  for (const DataFile& file : files) {
    const Contents contents = Contents::Of(file);
    const bool has_one = !contents.has_batch_column && !contents.shares.empty();
    own.push_back(has_one ? IntegerLiteral(contents.shares[0].batch.number) : Null({Kind::kInteger}));
  }
  const Rel rows = Read(files, schema, true);
  std::vector<NamedExpr> columns = FirstColumns(rows, schema.size()).Columns();
  Expr& batch = columns.back().value;
  batch = Call("coalesce", {Lookup(own, rows.At(schema.size())), batch}, batch.type());
  return rows.Select(columns);
}

Rel FileReader::Read(const std::vector<DataFile>& files, const Schema& schema, bool with_indexes) const {
  Schema wanted = schema;
  if (with_indexes) wanted.push_back({kPathColumn, {files.empty() ? Kind::kInteger : Kind::kText}});
  if (files.empty()) return Rel({.schema = wanted});
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const DataFile& file : files) paths.push_back(file.In(folder_).Url());
  std::int64_t row_count = 0;
  for (const DataFile& file : files) row_count += file.RowCount().value_or(0);
  const bool are_ours = partition_columns_.empty() && std::ranges::all_of(files, &DataFile::IsOurs);
  Rel rows = are_ours ? Rel({.op = Rel::Op::kFiles,
                             .schema = wanted,
                             .text = with_indexes ? kPathColumn : "",
                             .names = paths,
                             .count = row_count,
                             .files = evaluator_.IsCluster() ? FactsOf(files) : std::vector<FileFacts>()})
                      : ReadForeign(files, paths, wanted);
  if (!with_indexes) return rows;
  std::vector<NamedExpr> columns = rows.Columns();
  columns.back().value = IndexAmong(paths, columns.back().value);
  return rows.Select(columns);
}

// Other programs' files have whatever types each writer saw fit, so the types of every file are looked at.
Rel FileReader::ReadForeign(const std::vector<DataFile>& files, const std::vector<std::string>& paths,
                            const Schema& schema) const {
  const Rel rows = evaluator_.ReadParquet(paths, nullptr, kPathColumn);
  std::vector<NamedExpr> columns = rows.Columns();
  const Expr path = rows.At(FindColumn(rows.schema(), kPathColumn).value_or(0));
  for (const Column& column : schema) {
    const auto found = FindColumn(rows.schema(), column.name);
    if (std::ranges::count(partition_columns_, column.name) > 0) {
      std::vector<Expr> values;
      values.reserve(files.size());
      for (const DataFile& file : files) values.push_back(PartitionValue(file, column));
      const NamedExpr partition{column.name, Lookup(values, IndexAmong(paths, path))};
      (found ? columns[*found] : columns.emplace_back(partition)) = partition;
    } else if (found && column.type.kind == Kind::kTimestampTz && rows.At(*found).type().kind == Kind::kTimestamp) {
      // Spark's INT96 has no mark that it is UTC.
      columns[*found].value = Call("timezone", {Literal(Value::Text("UTC")), rows.At(*found)}, column.type);
    }
  }
  return Retype(rows.Select(columns), schema);
}

std::vector<std::vector<std::int64_t>> FetchIntegers(Evaluator& evaluator, const Rel& rows) {
  std::vector<std::vector<std::int64_t>> all;
  for (const std::vector<Value>& row : FetchAll(evaluator, rows)) {
    std::vector<std::int64_t>& numbers = all.emplace_back();
    for (const Value& value : row) numbers.push_back(std::stoll(value.text.value_or("-1")));
  }
  return all;
}

std::vector<std::vector<Value>> EqualRanges(Evaluator& evaluator, const Rel& rows, const Expr& column,
                                            std::int64_t count) {
  const Expr tile = Windowed({"ntile", {IntegerLiteral(count)}, {Kind::kInteger}}, {.order = {{column}}});
  const Rel tiled = rows.Where(IsNotNull(column)).Select({{"tile", tile}, {"value", column}});
  const Rel ranges = tiled.Aggregate({tiled.Columns()[0]}, {{"least", Call("min", {tiled.At(1)}, column.type())},
                                                            {"greatest", Call("max", {tiled.At(1)}, column.type())}});
  auto found = FetchAll(evaluator, ranges.Sorted());
  for (std::vector<Value>& range : found) range.erase(range.begin());
  return found;
}

}  // namespace millrace::mart
