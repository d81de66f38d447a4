#include "connectors/sqlite/source.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "connectors/sqlite/file.h"
#include "connectors/sqlite/type_map.h"
#include "sdk/table_fit.h"
#include "sql/query_text.h"
#include "sql/statements.h"

namespace millrace::sqlite {
namespace {

struct Query {
  std::string sql;
  std::vector<Value> parameters;
};

void BindParameter(Statement& statement, int index, const Value& value) {
  if (!value.text) {
    statement.BindNull(index);
  } else if (value.type.kind == Kind::kInteger) {
    statement.Bind(index, std::int64_t{std::stoll(*value.text)});
  } else if (value.type.kind == Kind::kBoolean) {
    statement.Bind(index, std::int64_t{value.text == "true" ? 1 : 0});
  } else if (const auto real = value.type.IsNumber() ? ParseDouble(*value.text) : std::nullopt) {
    statement.BindReal(index, *real);
  } else {
    statement.Bind(index, *value.text);
  }
}

// A query under way, on a connection of its own.
struct Cursor {
  Cursor(const DatabaseFile& file, const Query& query, const std::stop_token& stop)
      : database(file.Open(Database::Access::kRead, stop)), row(database->Prepare(query.sql)) {
    if (!row.IsReadOnly() || row.ColumnCount() == 0)
      throw Error(ErrorKind::kInvalid, "The query is read-only, and must give rows.");
    for (int i = 0; i < std::ssize(query.parameters); ++i) BindParameter(row, i + 1, query.parameters[i]);
  }

  std::vector<std::string> Names() const {
    std::vector<std::string> names(row.ColumnCount());
    for (int i = 0; i < std::ssize(names); ++i) names[i] = row.ColumnName(i);
    return NumberRepeats(names);
  }

  std::unique_ptr<Database> database;
  Statement row;
};

class RowReader final : public Reader {
 public:
  RowReader(std::unique_ptr<Cursor> cursor, std::vector<std::size_t> places, std::vector<ColumnSurvey> surveys)
      : cursor_(std::move(cursor)), places_(std::move(places)), surveys_(std::move(surveys)) {}

  std::size_t Read(Batch& batch, std::size_t capacity) override {
    std::size_t count = 0;
    for (; count < capacity && cursor_ && cursor_->row.Step(); ++count) {
      ++row_number_;
      for (std::size_t i = 0; i < places_.size(); ++i) Set(i, batch.columns[i], count);
    }
    if (count < capacity) cursor_.reset();  // Stepping on would start the query again.
    return count;
  }

 private:
  void Set(std::size_t index, Vector& out, std::size_t row) {
    const Statement& from = cursor_->row;
    const auto column = static_cast<int>(places_[index]);
    const Storage storage = from.StorageOf(column);
    const Kind kind = out.type().kind;
    if (storage == Storage::kNull) return out.SetNull(row);
    if (storage == Storage::kInteger && kind == Kind::kInteger) return out.Set(row, from.Integer(column));
    if (storage == Storage::kReal && kind == Kind::kDouble) return out.Set(row, from.Real(column));
    if (storage != Storage::kText || kind != Kind::kText) {
      ColumnSurvey survey = surveys_[index];
      survey.Add(from, column);
      if (survey.type() != out.type()) throw GuessFailed();
    }
    const std::string_view text = Spell(from, column, buffer_);
    if ((kind == Kind::kBinary || IsUtf8(text)) && ParseInto(text, out, row, utc_)) return;
    const std::string reason =
        fmt::format("{} is not UTF-8 text. Read it with a sql node that casts it to a blob.", Excerpt(text));
    throw Error(ErrorKind::kBadValue, BadValue(from.ColumnName(column), row_number_,
                                               IsUtf8(text) ? DoesNotConvert(text, out.type()) : reason));
  }

  std::unique_ptr<Cursor> cursor_;
  std::vector<std::size_t> places_;
  std::vector<ColumnSurvey> surveys_;
  std::int64_t row_number_ = 0;
  std::string buffer_;
  TimeZone utc_;
};

class SqliteSource final : public ScannedSource {
 public:
  SqliteSource(const Site& site, std::string description, Query query)
      : file_(site), stop_(site.environment.stop), description_(std::move(description)), query_(std::move(query)) {
    constexpr std::int64_t kSampleRows = 10'000;
    Survey(kSampleRows);
  }

  std::string Describe() const override { return description_; }
  const Schema& schema() const override { return schema_; }
  std::int64_t EstimateRowCount() const override {
    return is_settled_ ? surveyed_rows_ : std::max(surveyed_rows_, estimate_);
  }
  std::vector<std::string> Locks() const override { return file_.Locks(); }
  bool IsSettled() const override { return is_settled_; }

  void set_estimate(std::int64_t row_count) { estimate_ = row_count; }

  std::unique_ptr<Scan> StartScan(const ScanRequest& request) override {
    auto cursor = std::make_unique<Cursor>(file_, query_, request.stop);
    if (cursor->Names() != ColumnNames(schema_))
      throw Error(ErrorKind::kUnavailable, "The columns of {} changed during the run. Run the flow again.",
                  description_);
    return ScanWith(std::make_unique<RowReader>(std::move(cursor), request.columns, Pick(surveys_, request.columns)));
  }

  bool Settle() override {
    if (is_settled_) return false;
    const Schema before = schema_;
    Survey(INT64_MAX);
    return schema_ != before;
  }

 private:
  // Goes on past `wanted` rows while a column has held nothing but NULL, since it has no type to check until then.
  void Survey(std::int64_t wanted) {
    Cursor cursor(file_, query_, stop_);
    const std::vector<std::string> names = cursor.Names();
    surveys_.clear();
    for (int i = 0; i < std::ssize(names); ++i) surveys_.emplace_back(cursor.row.DeclaredType(i));
    for (surveyed_rows_ = 0; surveyed_rows_ < wanted || std::ranges::any_of(surveys_, &ColumnSurvey::IsEmpty);
         ++surveyed_rows_) {
      is_settled_ = !cursor.row.Step();
      if (is_settled_) break;
      for (int i = 0; i < std::ssize(names); ++i) surveys_[i].Add(cursor.row, i);
    }
    schema_.clear();
    for (std::size_t i = 0; i < names.size(); ++i)
      schema_.push_back({names[i], surveys_[i].type(), surveys_[i].IsInferred()});
  }

  DatabaseFile file_;
  std::stop_token stop_;
  std::string description_;
  Query query_;
  std::vector<ColumnSurvey> surveys_;
  Schema schema_;
  std::int64_t surveyed_rows_ = 0;
  std::int64_t estimate_ = 0;
  bool is_settled_ = false;
};

}  // namespace

std::unique_ptr<Source> TableSource(const Site& site, const std::string& table) {
  const auto database = DatabaseFile(site).Open(Database::Access::kRead, site.environment.stop);
  const std::vector<std::string> tables = TableNames(*database);
  const auto found = FindName(tables, BareName(table));
  if (!found) site.RefuseTable(table, tables);
  const std::string name = QuoteName(tables[*found]);
  auto source = std::make_unique<SqliteSource>(site, site.DescribeTable(table), Query{"SELECT * FROM " + name});
  if (!source->IsSettled() &&
      database->Prepare("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?", tables[*found]).Step()) {
    Statement count = database->Prepare("SELECT count(*) FROM " + name);
    count.Step();
    source->set_estimate(count.Integer(0));
  }
  return source;
}

std::unique_ptr<Source> QuerySource(const Site& site, const std::string& query) {
  const QueryText text = QueryText::Split(query, Lexicon::kSqlite);
  Query bound;
  std::vector<std::string> marks;
  for (const std::string& name : text.parameters) {
    bound.parameters.push_back(site.environment.parameters.Get(name));
    marks.push_back(fmt::format("?{}", bound.parameters.size()));
  }
  bound.sql = Interleave(text.pieces, marks);
  return std::make_unique<SqliteSource>(site, site.DescribeQuery(), std::move(bound));
}

}  // namespace millrace::sqlite
