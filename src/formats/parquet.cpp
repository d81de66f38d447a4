#include "formats/parquet.h"

#include <algorithm>

#include "base/sparse.h"
#include "base/text.h"
#include "formats/file_sink.h"
#include "formats/input_file.h"
#include "formats/parquet_file.h"
#include "formats/path_columns.h"
#include "load/column_constraint.h"
#include "load/table_fit.h"

namespace millrace {
namespace {

// The engine would unite the files itself, but rounds where their types differ.
Schema Unite(const std::vector<Rel>& parts) {
  Schema schema;
  for (const Rel& part : parts) {
    const auto ordinals = MatchNames(ColumnNames(part.schema()), ColumnNames(schema));
    for (std::size_t i = 0; i < ordinals.size(); ++i) {
      const Column& column = part.schema()[i];
      if (const auto ordinal = ordinals[i]) {
        schema[*ordinal].type = Widen(schema[*ordinal].type, column.type);
      } else {
        schema.push_back(column);
      }
    }
  }
  return schema;
}

std::vector<NamedExpr> Arrange(const Rel& part, const Schema& united) {
  std::vector<NamedExpr> columns;
  const auto ordinals = MatchNames(ColumnNames(united), ColumnNames(part.schema()));
  for (const Column& column : united) {
    const auto ordinal = ordinals[columns.size()];
    columns.push_back({column.name, ordinal ? part.At(*ordinal) : Null({Kind::kNull})});
  }
  return columns;
}

Rel InRange(const Rel& rows, RowRange range) {
  if (range.IsAll()) return rows;
  std::vector<NamedExpr> columns = rows.Columns();
  columns.push_back({"row", RowNumber()});
  const Rel numbered = (range.last == INT64_MAX ? rows : rows.First(range.last)).Select(columns);
  const Expr first = Literal({{Kind::kInteger}, std::to_string(range.first)});
  return numbered.Where(Compare(numbered.At(rows.schema().size()), ">=", first)).Select(rows.Columns());
}

// Whether the rows are those of the file at `path`, with no change but to a wider type.
bool IsPlainRead(const Rel& rows, const Path& path) {
  if (rows->op == Rel::Op::kParquet) return rows->names.at(0) == path.native();
  if (rows->op != Rel::Op::kProject || ColumnNames(rows.schema()) != ColumnNames(rows->inputs[0].schema()))
    return false;
  for (std::size_t i = 0; i < rows->expressions.size(); ++i) {
    const Expr& value = rows->expressions[i];
    const Expr& column = value->op == Expr::Op::kCast ? value->arguments[0] : value;
    if (column->op != Expr::Op::kColumn || column->index != i) return false;
  }
  return IsPlainRead(rows->inputs[0], path);
}

class ParquetSource final : public Source {
 public:
  ParquetSource(InputFiles files, const NodeContext& node)
      : files_(std::move(files)), settings_(node), paths_(node, files_) {
    for (const FileLocation& location : files_.files) {
      const InputFile file(location);
      if (const Content content = ContentOf(file); content != Content::kParquet)
        RefuseContent(file, content, Message::Verbatim("Parquet"));
      readers_.emplace_back(file);
    }
  }

  Message Describe() const override { return DescribeFiles(files_); }
  std::vector<Message> Warnings() const override { return warnings_; }
  std::vector<std::string> PartialColumns() const override { return partial_columns_; }

  Rel Rows(Evaluator& evaluator, const ReadRequest& reading) override {
    warnings_.clear();
    std::vector<Rel> parts;
    parts.reserve(files_.files.size());
    for (ParquetFile& file : readers_) parts.push_back(Open(file, evaluator, reading));
    Schema schema = Unite(parts);
    partial_columns_ = ColumnNames(schema);
    std::erase_if(partial_columns_, [&](const std::string& name) {
      return std::ranges::all_of(parts, [&](const Rel& part) { return FindColumn(part.schema(), name).has_value(); });
    });
    const std::size_t own_count = schema.size();
    auto declared = paths_.AppendTo(schema);
    declared.resize(schema.size());
    if (schema.size() == own_count) parts = AsOneRead(std::move(parts), evaluator);
    std::vector<ColumnConstraint> constraints(schema.size());
    for (std::size_t i = 0; i < schema.size(); ++i) constraints[i].type = declared[i].value_or(schema[i].type);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      std::vector<NamedExpr> columns = Arrange(parts[i], schema);
      paths_.RequireNoneLost(i, ColumnNames(parts[i].schema()));
      for (std::size_t ordinal = own_count; ordinal < columns.size(); ++ordinal)
        columns[ordinal].value = Literal(paths_.At(i, ordinal - own_count));
      parts[i] = Admit(parts[i].Select(columns), constraints, reading.bad_rows, evaluator, std::string(kTypes.key));
    }
    return parts.size() == 1 ? parts[0] : Rel::Union(parts);
  }

 private:
  // The engine takes the parts of a union in turn, and the files of one read side by side.
  std::vector<Rel> AsOneRead(std::vector<Rel> parts, Evaluator& evaluator) const {
    std::vector<std::string> paths;
    for (const FileLocation& file : files_.files) {
      const Rel& part = parts[paths.size()];
      if (part.schema() != parts[0].schema() || !IsPlainRead(part, file.path)) return parts;
      paths.push_back(file.path);
    }
    if (parts.size() <= 1 || settings_.Has(kTypes) || settings_.Get(kAllText)) return parts;
    const Rel all = evaluator.ReadParquet(paths, nullptr, "");
    return all.schema() == parts[0].schema() ? std::vector{all} : parts;
  }

  Rel Open(ParquetFile& file, Evaluator& evaluator, const ReadRequest& reading) {
    const auto declared = [&](const std::string& name) {
      for (const Entry<Type>& entry : settings_.Get(kTypes)) {
        if (EqualsIgnoringCase(entry.key, name)) return std::optional(entry.value);
      }
      return settings_.Get(kAllText) ? std::optional(Type()) : std::nullopt;
    };
    const auto [whole, types, warnings] = file.Read(evaluator, declared);
    for (const Message& warning : warnings) {
      if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
    }
    Rel rows = InRange(whole, RowRange::Of(settings_));
    if (std::ranges::equal(rows.schema(), types, {}, &Column::type)) return rows;
    std::vector<ColumnConstraint> constraints;
    constraints.reserve(types.size());
    for (const Type& type : types) constraints.push_back({type});
    return Admit(rows, constraints, reading.bad_rows, evaluator, std::string(kTypes.key));
  }

  InputFiles files_;
  Settings settings_;
  PathColumns paths_;
  std::vector<ParquetFile> readers_;
  std::vector<Message> warnings_;
  std::vector<std::string> partial_columns_;
};

class ParquetSink final : public FileSink {
 public:
  using FileSink::FileSink;

  void Check(const Schema& schema) override {
    FileSink::Check(schema);
    RefuseFoldedNames(schema, Message("parquet.readers", "Readers of Parquet"));
  }

 protected:
  Load WriteFile(const Rel& rows, Evaluator& evaluator, const Path& path) override {
    std::vector<NamedExpr> columns = rows.Columns();
    for (auto& [name, value] : columns) value = ConvertOrFail(value, Dense(value.type()));
    return {.row_count = evaluator.WriteParquet(rows.Select(columns), path)};
  }
};

}  // namespace

Format ParquetFormat() {
  return {
      .name = "parquet",
      .endings = {".parquet"},
      .read = [](NodeContext& node, const InputFiles& files) { return std::make_unique<ParquetSource>(files, node); },
      .write = [](NodeContext& /*node*/, const FileLocation& file) { return std::make_unique<ParquetSink>(file); }};
}

}  // namespace millrace
