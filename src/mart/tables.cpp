#include "mart/tables.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "sdk/numeric_text.h"
#include "sdk/registry.h"
#include "sql/query_text.h"
#include "sql/statements.h"

namespace millrace::mart {
namespace {

// Keeps the version of each table that it first sees, so that every attempt of a run reads the same rows.
class MartSource final : public Source {
 public:
  MartSource(const Site& site, std::string text, bool is_query)
      : site_(site), text_(std::move(text)), is_query_(is_query) {}

  std::string Describe() const override { return is_query_ ? site_.DescribeQuery() : site_.DescribeTable(text_); }
  std::string Identity() const override {
    return is_query_ ? "a query of " + QueryText::Split(text_, Lexicon::kPostgres).Tables() + " in the mart"
                     : "table " + TableFolder(site_, text_).filename().string() + " of the mart";
  }
  bool IsComputed() const override { return is_query_; }

  Rel Rows(Evaluator& evaluator, const Reading& /*reading*/) override {
    const auto table_named = [&](const std::string& name) {
      const Path folder = TableFolder(site_, name);
      Snapshot& snapshot = snapshots_[folder];
      if (!snapshot.Exists()) snapshot = ReadSnapshot(folder);
      if (!snapshot.Exists()) site_.RefuseTable(name, TableNames(site_));
      return ReadFiles(evaluator, folder, snapshot.files, snapshot.schema);
    };
    warnings_.clear();
    if (!is_query_) return table_named(text_);
    return evaluator.Query(text_, [&](const std::string& name) { return WithNumbers(table_named(name), evaluator); });
  }

  std::vector<std::string> Warnings() const override { return warnings_; }

 private:
  // A query would compare numeric text as text.
  Rel WithNumbers(const Rel& rows, Evaluator& evaluator) {
    Schema schema = rows.schema();
    for (std::size_t i = 0; i < schema.size(); ++i) {
      if (schema[i].type.kind != Kind::kNumeric) continue;
      const Narrowing narrow = NarrowestDecimal(FetchAll(evaluator, MeasureDigits(rows, rows.At(i))).at(0));
      if (narrow.holds_all) {
        schema[i].type = narrow.type;
      } else {
        warnings_.push_back(fmt::format("No decimal holds every number of column {}, so the query sees it as text.",
                                        Excerpt(schema[i].name)));
      }
    }
    return Retype(rows, schema);
  }
  const Site& site_;
  std::string text_;
  bool is_query_;
  std::map<Path, Snapshot> snapshots_;
  std::vector<std::string> warnings_;
};

}  // namespace

std::vector<std::string> TableNames(const Site& site) {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(site.environment.workspace / kMartName, error)) {
    if (HasLog(entry.path())) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

Path TableFolder(const Site& site, const std::string& written) {
  const TableName parsed = TableName::Parse(written);
  const std::string name = parsed.schema.empty() ? parsed.name : written;
  constexpr std::size_t kLongestName = 255;
  if (name.empty() || name.size() > kLongestName || name.starts_with('.') ||
      name.find_first_of("/\\") != std::string::npos || Printable(name) != name) {
    throw Error(
        ErrorKind::kInvalid,
        "{} cannot be a table of the mart. A table's name is its folder's: up to {} bytes, with no slash and no dot at "
        "the start. Read files with a file node.",
        Excerpt(name), kLongestName);
  }
  const Path root = site.environment.workspace / kMartName;
  if (HasLog(root / name)) return root / name;
  const std::vector<std::string> names = TableNames(site);
  const auto found = FindName(names, name);
  return root / (found ? names[*found] : name);
}

Rel Retype(const Rel& rows, const Schema& schema) {
  std::vector<NamedExpr> columns;
  for (const Column& column : schema) {
    const auto found = FindColumn(rows.schema(), column.name);
    auto conversion = std::make_shared<Conversion>();
    conversion->column = column.name;
    Expr value = found && column.type.kind != Kind::kNull ? rows.At(*found) : Null(column.type);
    // It was JSON when it was written, perhaps with a number that our own check finds too large.
    const bool is_stored_json = column.type.kind == Kind::kJson && value.type().kind == Kind::kText;
    value = is_stored_json ? Cast(value, column.type) : Convert(value, column.type, conversion);
    columns.push_back({column.name, WithOrigin(value, column.inferred, {})});
  }
  return rows.Select(columns);
}

Rel ReadFiles(Evaluator& evaluator, const Path& table_folder, const std::vector<DataFile>& files,
              const Schema& schema) {
  if (files.empty()) return Rel({.schema = schema});
  std::vector<Path> paths;
  paths.reserve(files.size());
  for (const DataFile& file : files) paths.push_back(file.In(table_folder));
  return Retype(evaluator.ReadParquet(paths, nullptr), schema);
}

std::unique_ptr<Source> TableSource(const Site& site, const std::string& table) {
  return std::make_unique<MartSource>(site, table, false);
}

std::unique_ptr<Source> QuerySource(const Site& site, const std::string& query) {
  return std::make_unique<MartSource>(site, query, true);
}

}  // namespace millrace::mart
