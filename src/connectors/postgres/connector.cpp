#include "connectors/postgres/connector.h"

#include "base/error.h"
#include "base/text.h"
#include "connectors/postgres/calls.h"
#include "connectors/postgres/catalog.h"
#include "connectors/postgres/change_log.h"
#include "connectors/postgres/database.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/migration.h"
#include "connectors/postgres/source.h"
#include "sdk/connector.h"
#include "sdk/many_tables.h"
#include "sqldb/messages.h"

namespace millrace::postgres {
namespace {

void RequireUsableName(const std::string& name, bool is_table) {
  constexpr std::size_t kLongestName = 63;
  if (name.size() > kLongestName) {
    throw Error::Invalid("postgres.name_too_long",
                         "PostgreSQL would shorten the {is_table, select, yes {table} other {column}} name {name} to "
                         "{most} bytes. Give it a shorter one.",
                         is_table, Excerpt(name), kLongestName);
  }
  if (name.empty() || name.find('\0') != std::string::npos) sqldb::RefuseName("PostgreSQL", is_table, name);
}

class PostgresConnection final : public sqldb::SqlConnection,
                                 public LogFacet,
                                 public migrate::Migratable,
                                 public CatalogReader {
 public:
  using SqlConnection::SqlConnection;

  void ExpectTables(const std::vector<std::string>& tables) override { shared_.catalog.Expect(tables); }
  std::vector<BaseTable> BaseTables() override { return postgres::BaseTables(*shared_.OpenToLook()); }
  std::string DefaultSchema() override { return FactsOf(*shared_.OpenToLook()).schema; }
  Schemas schemas() const override { return Schemas::kInside; }
  std::string TableKey(const std::string& table) override { return OpenToLook()->Resolve(table).Sql(); }
  std::unique_ptr<Source> ReadTable(const std::string& table, const Paging& paging) override {
    return TableSource(shared_, table, paging);
  }
  std::unique_ptr<Source> ReadQuery(const UserQuery& query, const Paging& paging) override {
    return QuerySource(shared_, query, paging);
  }
  std::unique_ptr<ChangeLog> OpenLog() override { return OpenChangeLog(config()); }
  std::unique_ptr<migrate::Database> OpenForMigration() override { return migrate::for_postgres::Open(config()); }

  const sqldb::Dialect& dialect() const override { return Dialect(); }
  void Expect(const WriteRequest& request) override {
    if (request.heirs) heirs_[request.table] = *request.heirs;
  }
  std::unique_ptr<Source> ReadBack(const WriteRequest& request) override { return TargetSource(shared_, request); }
  bool Holds(const Source& source) const override { return TableOf(source, config()).has_value(); }
  void CheckNames(const std::string& table, const Schema& columns) const override {
    RequireUsableName(TableName::Parse(table).name, true);
    for (const Column& column : columns) RequireUsableName(column.name, false);
  }
  std::unique_ptr<sqldb::CallSession> OpenForCalls(bool writes, const std::stop_token& stop) override {
    if (writes) shared_.catalog.Disable();
    return OpenCallSession(config(), writes, stop);
  }
  std::unique_ptr<sqldb::SqlDatabase> OpenToLook() override {
    return OpenDatabase(shared_, Session::Access::kRead, heirs_);
  }

 private:
  std::unique_ptr<sqldb::SqlDatabase> OpenToWrite() override {
    return OpenDatabase(shared_, Session::Access::kWrite, heirs_);
  }

  HeirChoices heirs_;
  SharedState shared_{config()};
};

}  // namespace

UrlSyntax Syntax() {
  using enum UrlOption::Holds;
  return {.default_port = 5432,
          .options = {{"application_name"},
                      {"channel_binding"},
                      {"connect_timeout"},
                      {"options"},
                      {"ssl"},
                      {"sslmode"},
                      {"target_session_attrs"},
                      {"scram_client_key", kSecret},
                      {"scram_server_key", kSecret}},
          .looks_up_password = true};
}

std::vector<Connector> Connectors() {
  return {{.title = "PostgreSQL",
           .schemes = {"postgresql", "postgres"},
           .url = Syntax(),
           .is_tested = true,
           .implementation = Implementation::Of<PostgresConnection>(),
           .examine = Examine}};
}

}  // namespace millrace::postgres
