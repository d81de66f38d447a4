#include "connectors/sqlite/database.h"

#include <map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "connectors/sqlite/constraints.h"
#include "connectors/sqlite/dialect.h"
#include "connectors/sqlite/file.h"
#include "connectors/sqlite/table.h"
#include "sqldb/messages.h"

namespace millrace::sqlite {
namespace {

class SqliteDatabase final : public sqldb::SqlDatabase {
 public:
  SqliteDatabase(const ConnectionConfig& config, Database::Access access)
      : config_(config),
        file_(config),
        is_new_(!file_.Exists()),
        database_(file_.Open(access, config.environment.stop)) {
    // Waiting for readers now means that the commit need not.
    database_->Execute(access == Database::Access::kWrite ? "BEGIN EXCLUSIVE" : "BEGIN");
  }
  explicit SqliteDatabase(FileReaders& readers)
      : config_(readers.config()), file_(config_), is_new_(false), database_(readers.Open(config_.environment.stop)) {
    database_->Execute("BEGIN");
  }
  SqliteDatabase(const SqliteDatabase&) = delete;
  SqliteDatabase& operator=(const SqliteDatabase&) = delete;
  ~SqliteDatabase() override {
    database_.reset();
    std::error_code error;
    if (is_new_ && std::filesystem::file_size(file_.path(), error) == 0) std::filesystem::remove(file_.path(), error);
  }

  void Commit() override {
    database_->IgnoreStop();
    database_->Execute("COMMIT");
  }

  const sqldb::Dialect& dialect() const override { return Dialect(); }
  sqldb::TextRows Query(const std::string& sql) override { return QueryTexts(*database_, sql); }

  std::int64_t Execute(const std::string& sql) override {
    database_->Prepare(sql).Run();
    return database_->Changes();
  }

  TableName Resolve(const std::string& table) override {
    const std::string name = BareName(table);
    Statement stored = database_->Prepare("SELECT name FROM sqlite_schema WHERE name = ? COLLATE NOCASE", name);
    return {"main", stored.Step() ? std::string(stored.Text(0)) : name};
  }

  std::unique_ptr<sqldb::SqlTable> Find(const TableName& name) override { return OpenTable(*database_, name); }

  sqldb::TableCheck Check(const TableName& name, const WriteRequest& request) override {
    // A new table may lack the keys that a foreign key needs.
    for (const std::string& other :
         request.existing == Existing::kRebuild ? TablesReferringTo(*database_, name.name) : Names()) {
      if (!EqualsIgnoringCase(other, name.name))
        sqldb::RefuseRebuild(config_.DescribeTable(request.table), sqldb::BreaksForeignKey(other));
    }
    return {.locks = file_.Locks()};
  }

  sqldb::Constraints ConstraintsOf(const TableName& name) override { return ReadConstraints(*database_, name.name); }
  sqldb::Referrers ReferrersOf(const TableName& name) override { return {ReferencesTo(*database_, name.name)}; }
  sqldb::KeyChecks key_checks() const override { return sqldb::KeyChecks::kOnRequest; }

  std::int64_t DeleteChecked(const std::string& sql) override {
    database_->EnforceForeignKeys(true);
    try {
      const std::int64_t count = Execute(sql);
      database_->EnforceForeignKeys(false);
      return count;
    } catch (const Error& error) {
      database_->EnforceForeignKeys(false);
      if (error.kind() != ErrorKind::kInvalid) throw;
      return Execute(sql);  // SQLite cannot follow a foreign key to a missing table, or to columns that are not unique.
    }
  }

  // The transaction has locked the whole file.
  void Lock(const TableName& /*name*/) override {}

  std::string CreateSql(const TableName& name, const TableDesign& design) override { return DesignSql(name, design); }

  std::unique_ptr<sqldb::SqlTable> Create(const TableName& name, const TableDesign& design) override {
    return CreateTable(*database_, name, config_.DescribeTable(name.name), design);
  }

 private:
  using Names = std::vector<std::string>;

  const ConnectionConfig& config_;
  DatabaseFile file_;
  bool is_new_;
  std::shared_ptr<Database> database_;
};

}  // namespace

std::unique_ptr<sqldb::SqlDatabase> OpenDatabase(const ConnectionConfig& config, Database::Access access) {
  return std::make_unique<SqliteDatabase>(config, access);
}

std::unique_ptr<sqldb::SqlDatabase> OpenDatabase(FileReaders& readers) {
  return std::make_unique<SqliteDatabase>(readers);
}

}  // namespace millrace::sqlite
