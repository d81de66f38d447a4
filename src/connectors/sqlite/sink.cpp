#include "connectors/sqlite/sink.h"

#include <algorithm>

#include "base/text.h"
#include "connectors/sqlite/file.h"
#include "connectors/sqlite/insert.h"
#include "connectors/sqlite/type_map.h"
#include "sdk/table_fit.h"

namespace millrace::sqlite {

class WriteTransaction final : public Transaction {
 public:
  WriteTransaction(const DatabaseFile& file, const std::stop_token& stop)
      : made_(file.Exists() ? Path() : file.path()), database_(file.Open(Database::Access::kWrite, stop)) {
    // Waiting for readers now means that the commit need not.
    database_->Execute("BEGIN EXCLUSIVE");
  }
  WriteTransaction(const WriteTransaction&) = delete;
  WriteTransaction& operator=(const WriteTransaction&) = delete;

  ~WriteTransaction() override {
    database_.reset();
    std::error_code error;
    if (!made_.empty() && std::filesystem::file_size(made_, error) == 0) std::filesystem::remove(made_, error);
  }

  Database& database() { return *database_; }

  void Commit() override {
    database_->IgnoreStop();
    database_->Execute("COMMIT");
  }

 private:
  Path made_;  // The file, if it was not there before.
  std::unique_ptr<Database> database_;
};

namespace {

// None if there is no such table.
std::vector<ColumnDefinition> ColumnsOf(const Database& database, const std::string& table) {
  std::vector<ColumnDefinition> columns;
  // In a strict table, ANY is no type at all.
  const char* sql =
      "SELECT name, iif(type = 'ANY' AND (SELECT strict FROM pragma_table_list(?1)), '', type) FROM "
      "pragma_table_info(?1)";
  for (auto row = database.Prepare(sql, table); row.Step();)
    columns.push_back({std::string(row.Text(0)), std::string(row.Text(1))});
  return columns;
}

ColumnDefinition Define(const Column& column) { return {column.name, TypeToCreate(column.type, column.inferred)}; }

std::vector<std::string> WorkingViews(const Database& database) {
  std::vector<std::string> views;
  for (auto row = database.Prepare("SELECT name FROM sqlite_schema WHERE type = 'view'"); row.Step();)
    views.emplace_back(row.Text(0));
  std::erase_if(views, [&](const std::string& view) {
    try {
      database.Prepare("SELECT * FROM " + QuoteName(view));
      return false;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid) throw;
      return true;
    }
  });
  return views;
}

class SqliteSink final : public TableSink {
 public:
  SqliteSink(const Site& site, const WriteRequest& request, std::weak_ptr<WriteTransaction>& shared)
      : TableSink(site, request), file_(site), name_(BareName(request.table)), shared_(shared) {}

  std::vector<std::string> Locks() const override { return file_.Locks(); }

  void Check(const Schema& schema) override {
    RefuseFoldedNames(schema, "SQLite");
    for (const Column& column : schema) {
      if (column.name.find('\0') != std::string::npos)
        throw Error(ErrorKind::kInvalid, "SQLite cannot have a column named {}.", Excerpt(column.name));
    }
    if (!file_.Exists()) return;
    const auto database = file_.Open(Database::Access::kRead, site().environment.stop);
    if (request().existing == Existing::kRebuild) return RefuseIfReferredTo(*database);
    Fit(ColumnsOf(*database, name_), schema);
  }

  Load Write(const Rel& rows, Evaluator& evaluator) override {
    auto transaction = shared_.lock();
    if (!transaction) shared_ = transaction = std::make_shared<WriteTransaction>(file_, site().environment.stop);
    Database& database = transaction->database();
    const std::string table = QuoteName(name_);
    if (ColumnsOf(database, name_).empty() || request().existing == Existing::kRebuild) {
      Create(database, rows.schema());
    } else if (request().existing == Existing::kTruncate) {
      database.Prepare("DELETE FROM " + table).Run();
    }
    const TableFit fit = Fit(ColumnsOf(database, name_), rows.schema());
    for (const Column& column : Pick(fit.table, fit.added)) database.Prepare(AddColumnSql(table, Define(column))).Run();
    Load load = Insert(database, table, Pick(ColumnsOf(database, name_), fit.places), rows, evaluator);
    std::ranges::copy(fit.Changes(), std::back_inserter(load.warnings));
    load.transaction = transaction;
    return load;
  }

 private:
  TableFit Fit(const std::vector<ColumnDefinition>& columns, const Schema& input) const {
    Schema taken;
    for (const ColumnDefinition& column : columns) {
      const auto source = FindColumn(input, column.name);
      taken.push_back({column.name, TypeTaken(column.type, source ? input[*source].type : Type{})});
    }
    return FitTable(input, taken, Describe());
  }

  // A new table has none of the keys that a foreign key needs.
  void RefuseIfReferredTo(const Database& database) const {
    Statement other = database.Prepare(
        "SELECT t.name FROM sqlite_schema AS t, pragma_foreign_key_list(t.name) AS k "
        "WHERE t.type = 'table' AND k.\"table\" = ?1 COLLATE NOCASE AND t.name <> ?1 COLLATE NOCASE",
        name_);
    if (other.Step()) RefuseRebuild("a foreign key of table " + Excerpt(other.Text(0)));
  }

  [[noreturn]] void RefuseRebuild(const std::string& broken) const {
    RefuseSetting("existing", fmt::format("Cannot rebuild {}: that would break {}. 'truncate' keeps the table.",
                                          Describe(), broken));
  }

  void Create(Database& database, const Schema& schema) const {
    const std::vector<std::string> views = WorkingViews(database);
    std::vector<ColumnDefinition> definitions;
    for (const Column& column : schema) definitions.push_back(Define(column));
    database.Prepare("DROP TABLE IF EXISTS " + QuoteName(name_)).Run();
    database.Prepare(CreateTableSql(QuoteName(name_), definitions)).Run();
    const std::vector<std::string> still_working = WorkingViews(database);
    for (const std::string& view : views) {
      if (std::ranges::count(still_working, view) == 0) RefuseRebuild("the view " + Excerpt(view));
    }
  }

  DatabaseFile file_;
  std::string name_;
  std::weak_ptr<WriteTransaction>& shared_;
};

}  // namespace

std::unique_ptr<Sink> OpenSink(const Site& site, const WriteRequest& request, std::weak_ptr<WriteTransaction>& shared) {
  return std::make_unique<SqliteSink>(site, request, shared);
}

}  // namespace millrace::sqlite
