#include "sdk/connector.h"
#include "base/error.h"
#include "base/text.h"
#include "connectors/sqlite/calls.h"
#include "connectors/sqlite/database.h"
#include "connectors/sqlite/dialect.h"
#include "connectors/sqlite/file.h"
#include "connectors/sqlite/migration.h"
#include "connectors/sqlite/source.h"
#include "connectors/sqlite/table.h"
#include "sqldb/messages.h"

namespace millrace::sqlite {
namespace {

class SqliteConnection final : public sqldb::SqlConnection, public migrate::Migratable {
 public:
  using SqlConnection::SqlConnection;

  std::vector<BaseTable> BaseTables() override {
    const auto database = DatabaseFile(config()).Open(Database::Access::kRead, config().environment.stop);
    std::vector<BaseTable> tables;
    for (const auto& row : QueryTexts(*database,
                                      "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', "
                                      "'virtual') AND name NOT GLOB 'sqlite_*' ORDER BY 1"))
      tables.push_back({{"main", row[0]}});
    return tables;
  }
  std::unique_ptr<Source> ReadTable(const std::string& table, const Paging& paging) override {
    return TableSource(readers_, table, paging);
  }
  std::unique_ptr<Source> ReadQuery(const UserQuery& query, const Paging& paging) override {
    return QuerySource(config(), query, paging);
  }
  std::unique_ptr<migrate::Database> OpenForMigration() override { return migrate::for_sqlite::Open(config()); }

  const sqldb::Dialect& dialect() const override { return Dialect(); }
  void CheckNames(const std::string& /*table*/, const Schema& columns) const override {
    RefuseFoldedNames(columns, Message::Verbatim("SQLite"));
    for (const Column& column : columns) {
      if (column.name.find('\0') != std::string::npos) sqldb::RefuseName("SQLite", false, column.name);
    }
  }
  std::unique_ptr<sqldb::CallSession> OpenForCalls(bool writes, const std::stop_token& stop) override {
    return OpenCallSession(config(), writes, stop);
  }
  // The file may not be there yet.
  std::string CreateSql(const TableName& name, const TableDesign& design) override { return DesignSql(name, design); }

  std::unique_ptr<sqldb::SqlDatabase> OpenToLook() override {
    return DatabaseFile(config()).Exists() ? OpenDatabase(readers_) : nullptr;
  }

  // Unlike a session that writes, this one keeps no reader of the file waiting.
  std::unique_ptr<sqldb::SqlDatabase> OpenToTry() override {
    if (!DatabaseFile(config()).Exists()) return nullptr;
    auto database = OpenDatabase(config(), Database::Access::kRead);
    database->Execute("PRAGMA query_only = OFF");
    return database;
  }

 private:
  std::unique_ptr<sqldb::SqlDatabase> OpenToWrite() override {
    return OpenDatabase(config(), Database::Access::kWrite);
  }

  FileReaders readers_{config()};
};

}  // namespace

std::vector<Connector> Connectors() {
  const UrlSyntax url{.form = UrlForm::kFile,
                      .parts = {{UrlPart::Key::kDatabase, Message("connection.part_file", "File"), "local.db"}},
                      .file_endings = {".db", ".sqlite", ".sqlite3"}};
  return {{.title = "SQLite",
           .schemes = {"sqlite"},
           .url = url,
           .is_tested = true,
           .implementation = Implementation::Of<SqliteConnection>(),
           .examine = [](const ConnectionConfig& /*config*/, const AskServer& ask) {
             return ServerFacts{.version = ask("SELECT sqlite_version()"), .transport = ServerFacts::Transport::kLocal};
           }}};
}

}  // namespace millrace::sqlite
