#include "connectors/sqlite/source.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "connectors/sqlite/column_reader.h"
#include "connectors/sqlite/dialect.h"
#include "connectors/sqlite/file.h"
#include "connectors/sqlite/type_map.h"
#include "load/table_fit.h"
#include "sdk/format.h"
#include "sql/query_text.h"
#include "sql/statements.h"
#include "sqldb/pager.h"
#include "sqldb/query_columns.h"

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

// A query on a connection of its own, whose statements see one snapshot.
struct Cursor {
  Cursor(std::shared_ptr<Database> opened, const Query& query)
      : database(std::move(opened)), query(query), row(Prepare(query.sql)) {
    if (!row.IsReadOnly() || row.ColumnCount() == 0)
      throw Error::Invalid("sqlite.not_a_query", "The query is read-only, and must give rows.");
    database->Execute("BEGIN");
  }

  // Prepares a statement that contains the query once, and binds the query's parameters.
  Statement Prepare(const std::string& sql) const {
    Statement statement = database->Prepare(sql);
    for (int i = 0; i < std::ssize(query.parameters); ++i) BindParameter(statement, i + 1, query.parameters[i]);
    return statement;
  }

  std::vector<std::string> Names() const {
    std::vector<std::string> names(row.ColumnCount());
    for (int i = 0; i < std::ssize(names); ++i) names[i] = row.ColumnName(i);
    return NumberRepeats(names);
  }

  std::shared_ptr<Database> database;
  const Query& query;
  Statement row;
};

class RowReader final : public Reader {
 public:
  // Without a pager, the reader steps through the query as it stands, and takes the columns at `ordinals`.
  RowReader(std::unique_ptr<Cursor> cursor, std::optional<sqldb::Pager> pager, std::vector<std::size_t> ordinals,
            Schema columns, const std::vector<ColumnSurvey>& surveys)
      : cursor_(std::move(cursor)),
        pager_(std::move(pager)),
        ordinals_(std::move(ordinals)),
        columns_(std::move(columns)),
        readers_(surveys.begin(), surveys.end()) {
    if (pager_) TurnPage();
  }

  std::size_t Read(Batch& batch, std::size_t capacity) override {
    std::size_t count = 0;
    while (count < capacity && cursor_) {
      if (!cursor_->row.Step()) {
        TurnPage();
        continue;
      }
      ++row_number_;
      for (std::size_t i = 0; i < ordinals_.size(); ++i) Set(i, batch, count);
      ++count;
    }
    return count;
  }

 private:
  sqldb::TextRows Ask(const std::string& sql) const {
    Statement bound = cursor_->Prepare(sql);
    if (!bound.Step()) return {};
    sqldb::TextRows rows(1);
    for (int i = 0; i < bound.ColumnCount(); ++i) rows[0].emplace_back(bound.Text(i));
    return rows;
  }

  void TurnPage() {
    const auto page = pager_ ? pager_->NextPage([&](const std::string& sql) { return Ask(sql); }) : std::nullopt;
    if (!page) return cursor_.reset();
    cursor_->row = cursor_->Prepare(*page);
  }

  void Set(std::size_t index, Batch& batch, std::size_t row) {
    const auto column = static_cast<int>(pager_ ? index : ordinals_[index]);
    if (readers_[index].Read(cursor_->row, column, batch.columns[index], row)) return;
    std::string buffer;
    NoteUnreadable(batch, index, row, Spell(cursor_->row, column, buffer), columns_[index].name, row_number_,
                   Message("sqlite.cast_to_blob", "Read it with a sql node that casts it to a blob."));
  }

  std::unique_ptr<Cursor> cursor_;
  std::optional<sqldb::Pager> pager_;
  std::vector<std::size_t> ordinals_;
  Schema columns_;
  std::vector<ColumnReader> readers_;
  std::int64_t row_number_ = 0;
};

class SqliteSource final : public ScannedSource {
 public:
  // `subject` names what is read, for the identity that a cursor stores. `declared` has a table's constraints.
  // `readers` is null for a user's query, which may leave settings in its handle.
  SqliteSource(const ConnectionConfig& config, FileReaders* readers, Message description, Query query,
               const std::string& subject, Schema declared, const Paging& paging)
      : file_(config),
        readers_(readers),
        stop_(config.environment.stop),
        description_(std::move(description)),
        identity_(fmt::format("{} in the SQLite file {}", subject,
                              FileLocation::In(config.environment.workspace, file_.path()).shown)),
        query_(std::move(query)),
        declared_(std::move(declared)),
        cursor_(paging.cursor),
        page_size_(paging.size) {
    constexpr std::int64_t kSampleRows = 10'000;
    Survey(kSampleRows);
    page_key_ = sqldb::PageKey(paging, schema_);
  }

  Message Describe() const override { return description_; }
  const Schema& schema() const override { return schema_; }
  std::int64_t EstimateRowCount() const override {
    return is_settled_ ? surveyed_rows_ : std::max(surveyed_rows_, estimate_);
  }
  std::vector<std::string> Locks() const override { return file_.Locks(); }
  bool IsSettled() const override { return is_settled_; }

  std::string Identity() const override { return identity_; }
  std::string DescribeFilter(const Predicate& filter) const override {
    return Condition(filter, false, [&](std::size_t column) { return QuoteName(schema_[column].name); });
  }
  void set_estimate(std::int64_t row_count) { estimate_ = row_count; }

  std::unique_ptr<Scan> StartScan(const ScanRequest& request) override {
    auto cursor = std::make_unique<Cursor>(Open(request.stop), query_);
    if (cursor->Names() != ColumnNames(schema_)) sqldb::FailOnChangedColumns(description_);
    return ScanWith(std::make_unique<RowReader>(std::move(cursor), PagerFor(request), request.columns,
                                                Pick(schema_, request.columns), Pick(surveys_, request.columns)));
  }

  bool Settle() override {
    if (is_settled_) return false;
    const Schema before = schema_;
    Survey(INT64_MAX);
    return schema_ != before;
  }

 private:
  static std::string Alias(std::size_t index) { return fmt::format("c{}", index); }

  std::shared_ptr<Database> Open(const std::stop_token& stop) const {
    return readers_ != nullptr ? readers_->Open(stop) : file_.Open(Database::Access::kRead, stop);
  }

  // Any column may hold any value. One that would change the column's type must get through, to be noticed.
  std::string Condition(const Predicate& filter, bool bad_values_are_null,
                        const std::function<std::string(std::size_t)>& name_of) const {
    return sqldb::ConditionSql(filter, [&](const Predicate& test) -> std::string {
      const std::string column = name_of(test.column);
      const std::string sql = sqldb::TestSql(test, column, Dialect());
      if (test.op != Predicate::Op::kCompare)
        return test.op == Predicate::Op::kIsNull && bad_values_are_null ? "" : sql;
      if (schema_[test.column].type.IsPadded()) return "";  // SQLite would count the padding.
      const Kind kind = schema_[test.column].type.kind;
      if (kind == Kind::kInteger && test.value.type.kind == kind) return fmt::format("({} OR {} >= '')", sql, column);
      return kind == Kind::kText ? fmt::format("({} OR typeof({}) <> 'text')", sql, column) : "";
    });
  }

  std::optional<sqldb::Pager> PagerFor(const ScanRequest& request) const {
    sqldb::Select select{.from = "millrace_rows",
                         .condition = Condition(request.filter, request.bad_values_are_null, Alias),
                         .page_size = page_size_};
    if (select.condition.empty() && page_key_.empty()) return std::nullopt;
    std::vector<std::string> aliases;
    aliases.reserve(schema_.size());
    for (std::size_t i = 0; i < schema_.size(); ++i) aliases.push_back(Alias(i));
    select.with = fmt::format("WITH {}({}) AS ({}\n) ", select.from, Join(aliases), query_.sql);
    select.items = Join(Pick(aliases, request.columns));
    for (const std::size_t column : page_key_) select.key.push_back({Alias(column), "quote({})"});
    return sqldb::Pager(std::move(select), Dialect());
  }

  // Finds the columns' types from `wanted` rows. It reads on while a column has held nothing but NULL.
  void Survey(std::int64_t wanted) {
    Cursor cursor(Open(stop_), query_);
    const std::vector<std::string> names = cursor.Names();
    surveys_.clear();
    for (int i = 0; i < std::ssize(names); ++i) {
      const std::string declared = cursor.row.DeclaredType(i);
      // Text is SQLite's usual way of keeping times, and a cursor that holds nothing else is meant as one.
      const Type intended = IntendedType(declared);
      const bool may_be_time =
          FindName(cursor_, names[i]) && (intended == Type{Kind::kText} || intended.kind == Kind::kNull);
      surveys_.emplace_back(may_be_time ? "timestamp" : declared);
    }
    for (surveyed_rows_ = 0; surveyed_rows_ < wanted || std::ranges::any_of(surveys_, &ColumnSurvey::IsEmpty);
         ++surveyed_rows_) {
      is_settled_ = !cursor.row.Step();
      if (is_settled_) break;
      for (int i = 0; i < std::ssize(names); ++i) surveys_[i].Add(cursor.row, i);
    }
    schema_.clear();
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto ordinal = FindColumn(declared_, names[i]);
      Column& column = schema_.emplace_back(ordinal ? declared_[*ordinal] : Column{names[i]});
      column.type = surveys_[i].type();
      column.inferred = surveys_[i].IsInferred();
    }
  }

  DatabaseFile file_;
  FileReaders* readers_;
  std::stop_token stop_;
  Message description_;
  std::string identity_;
  Query query_;
  Schema declared_;
  std::vector<std::string> cursor_;
  std::int64_t page_size_;
  std::vector<std::size_t> page_key_;
  std::vector<ColumnSurvey> surveys_;
  Schema schema_;
  std::int64_t surveyed_rows_ = 0;
  std::int64_t estimate_ = 0;
  bool is_settled_ = false;
};

// Returns the table's NOT NULL and primary key. A key that holds a NULL, as SQLite allows, does not count.
Schema ConstraintsOf(const Database& database, const std::string& table) {
  Schema columns;
  std::vector<std::string> nulls;
  for (auto row = database.Prepare("SELECT name, \"notnull\", pk FROM pragma_table_info(?)", table); row.Step();) {
    columns.push_back({.name = std::string(row.Text(0)),
                       .not_null = row.Integer(1) != 0,
                       .key_part = static_cast<int>(row.Integer(2))});
    if (columns.back().key_part > 0) nulls.push_back(QuoteName(columns.back().name) + " IS NULL");
  }
  if (!nulls.empty() &&
      database.Prepare(fmt::format("SELECT 1 FROM {} WHERE {}", QuoteName(table), Join(nulls, " OR "))).Step()) {
    for (Column& column : columns) column.key_part = 0;
  }
  return columns;
}

// The name under which the file has the table or view.
std::string StoredName(const ConnectionConfig& config, const Database& database, const std::string& table) {
  std::string bare = BareName(table);
  if (database.Prepare("SELECT 1 FROM sqlite_schema WHERE name = ? AND type IN ('table', 'view')", bare).Step())
    return bare;
  const std::vector<std::string> tables = TableNames(database);
  const auto found = FindName(tables, bare);
  if (!found) config.RefuseTable(table, tables);
  return tables[*found];
}

}  // namespace

std::unique_ptr<Source> TableSource(FileReaders& readers, const std::string& table, const Paging& paging) {
  const ConnectionConfig& config = readers.config();
  const std::stop_token& stop = config.environment.stop;
  const std::string stored = StoredName(config, *readers.Open(stop), table);
  const std::string name = QuoteName(stored);
  Schema declared = ConstraintsOf(*readers.Open(stop), stored);
  auto source =
      std::make_unique<SqliteSource>(config, &readers, config.DescribeTable(table), Query{"SELECT * FROM " + name},
                                     "table " + name, std::move(declared), paging);
  const auto database = readers.Open(stop);
  if (!source->IsSettled() &&
      database->Prepare("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?", stored).Step()) {
    Statement count = database->Prepare("SELECT count(*) FROM " + name);
    count.Step();
    source->set_estimate(count.Integer(0));
  }
  return source;
}

std::unique_ptr<Source> QuerySource(const ConnectionConfig& config, const UserQuery& query, const Paging& paging) {
  const QueryText text = QueryText::Split(query.text, Lexicon::kSqlite);
  Query bound;
  std::vector<std::string> marks;
  for (const std::string& name : text.parameters) {
    bound.parameters.push_back(query.parameters.Get(name));
    marks.push_back(fmt::format("?{}", bound.parameters.size()));
  }
  bound.sql = Interleave(text.pieces, marks);
  return std::make_unique<SqliteSource>(config, nullptr, config.DescribeQuery(), std::move(bound),
                                        "a query of " + text.Tables(), Schema(), paging);
}

}  // namespace millrace::sqlite
