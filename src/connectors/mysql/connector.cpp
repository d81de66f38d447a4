#include "connectors/mysql/connector.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "connectors/mysql/calls.h"
#include "connectors/mysql/catalog.h"
#include "connectors/mysql/change_log.h"
#include "connectors/mysql/database.h"
#include "connectors/mysql/dialect.h"
#include "connectors/mysql/migration.h"
#include "connectors/mysql/source.h"
#include "sdk/connector.h"
#include "sdk/many_tables.h"
#include "sqldb/messages.h"

namespace millrace::mysql {
namespace {

void RequireUsableName(const std::string& name, bool is_table) {
  constexpr std::size_t kLongestName = 64;
  if (CountCharacters(name) > kLongestName) {
    throw Error::Invalid("mysql.name_too_long",
                         "The {is_table, select, yes {table} other {column}} name {name} is longer than MySQL's {most} "
                         "characters. Give it a shorter one.",
                         is_table, Excerpt(name), kLongestName);
  }
  if (name.empty() || name.ends_with(' ') || name.find('\0') != std::string::npos || HasFourByteCharacter(name))
    sqldb::RefuseName("MySQL", is_table, name);
}

class MysqlConnection final : public sqldb::SqlConnection,
                              public LogFacet,
                              public migrate::Migratable,
                              public CatalogReader {
 public:
  MysqlConnection(const ConnectionConfig& config, bool can_rename) : SqlConnection(config), can_rename_(can_rename) {}

  void ExpectTables(const std::vector<std::string>& tables) override { shared_.catalog.Expect(tables); }
  std::vector<BaseTable> BaseTables() override { return ListTables(*shared_.OpenToLook(), false); }
  std::string DefaultSchema() override { return shared_.OpenToLook()->database(); }
  Schemas schemas() const override { return Schemas::kBeside; }
  std::string TableKey(const std::string& table) override { return OpenToLook()->Resolve(table).Sql(); }
  std::unique_ptr<Source> ReadTable(const std::string& table, const Paging& paging) override {
    return TableSource(shared_, table, paging);
  }
  std::unique_ptr<Source> ReadQuery(const UserQuery& query, const Paging& paging) override {
    return QuerySource(shared_, query, paging);
  }
  std::unique_ptr<ChangeLog> OpenLog() override { return OpenChangeLog(config()); }
  std::unique_ptr<migrate::Database> OpenForMigration() override { return migrate::for_mysql::Open(config()); }

  const sqldb::Dialect& dialect() const override { return Dialect(); }
  bool CanUndoDdl() const override { return false; }
  Message RebuildWarning() const override {
    if (can_rename_) return {};
    return Message(
        "mysql.tdsql_rebuild",
        "TDSQL cannot swap tables by renaming them, so a rebuild copies the rows, and meanwhile readers find the table "
        "missing or empty. If the run is killed then, its former rows are in a table named _millrace_old_*.");
  }
  void CheckNames(const std::string& table, const Schema& columns) const override {
    RequireUsableName(TableName::Parse(table).name, true);
    RefuseFoldedNames(columns, Message::Verbatim("MySQL"));
    for (const Column& column : columns) RequireUsableName(column.name, false);
  }
  // A load may have changed the table by now.
  std::unique_ptr<Source> ReadBack(const WriteRequest& request) override {
    return TableSource(config(), request.table, {});
  }
  std::unique_ptr<sqldb::CallSession> OpenForCalls(bool writes, const std::stop_token& stop) override {
    if (writes) shared_.catalog.Disable();
    return OpenCallSession(config(), writes, stop);
  }
  std::unique_ptr<sqldb::SqlDatabase> OpenToLook() override {
    return OpenDatabase(shared_, Session::Access::kRead, can_rename_);
  }

 private:
  std::unique_ptr<sqldb::SqlDatabase> OpenToWrite() override {
    return OpenDatabase(shared_, Session::Access::kWrite, can_rename_);
  }

  bool can_rename_;
  SharedState shared_{config()};
};

}  // namespace

UrlSyntax Syntax() { return {.default_port = 3306, .options = {{"charset"}, {"sslmode"}, {"ssl-mode"}, {"ssl_mode"}}}; }

std::vector<Connector> Connectors() {
  const Connector mysql{.title = "MySQL",
                        .schemes = {"mysql"},
                        .url = Syntax(),
                        .is_tested = true,
                        .name_quote = '`',
                        .implementation = Implementation::Of<MysqlConnection>(true),
                        .examine = Examine};
  Connector mariadb = mysql;
  mariadb.title = "MariaDB";
  mariadb.schemes = {"mariadb"};
  const Connector tdsql{.title = "TDSQL",
                        .schemes = {"tdsql"},
                        .url = Syntax(),
                        .name_quote = '`',
                        .implementation = Implementation::Of<MysqlConnection>(false),
                        .examine = Examine};
  return {mysql, mariadb, tdsql};
}

}  // namespace millrace::mysql
