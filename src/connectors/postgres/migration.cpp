#include "connectors/postgres/migration.h"

#include <future>
#include <utility>

#include "base/number.h"
#include "base/text.h"
#include "connectors/postgres/change_log.h"
#include "connectors/postgres/dialect.h"

namespace millrace::migrate::for_postgres {
namespace {

class PostgresDatabase final : public Target {
 public:
  explicit PostgresDatabase(const ConnectionConfig& config)
      : config_(config), session_(OpenSession(config, config.environment.stop)) {
    const std::vector<std::string> facts = session_
                                               ->Query(R"(
        SELECT coalesce(current_schema(), 'public'), current_database(), (SELECT oid FROM pg_database WHERE datname = current_database()),
          current_setting('server_encoding') <> 'SQL_ASCII' AND EXISTS (SELECT FROM pg_collation WHERE collprovider = 'i'),
          inet_server_addr() IS NOT DISTINCT FROM inet_client_addr())")
                                               .at(0);
    server_ = {facts[0], session_->ServerVersion(), facts[3] == "t"};
    traits_ = {.product = "PostgreSQL",
               .dialect = "PostgreSQL",
               .default_schema = facts[0],
               .identity = fmt::format("{} {}", facts[1], facts[2]),
               .names_primary_keys = true,
               .takes_own_form = true,
               .is_local = facts[4] == "t",
               .longest_name = 63};
  }

  const Traits& traits() const override { return traits_; }
  const sqldb::Dialect& dialect() const override { return postgres::Dialect(); }

  Catalog Describe(const Scope& scope) override {
    EndDescribing();
    const std::string snapshot = Export(*session_);
    std::future<std::vector<postgres::DumpEntry>> dump;
    if (scope.likeness == Likeness::kSame)
      dump = std::async(std::launch::async, [&] { return postgres::DumpSchema(config_, snapshot); });
    Catalog catalog = ReadCatalog(*session_, scope, traits_.default_schema);
    if (dump.valid()) AddDumpedSteps(*session_, dump.get(), scope, traits_.default_schema, catalog);
    exported_ = snapshot;
    return catalog;
  }

  void EndDescribing() override {
    exported_.clear();
    if (!session_->IsIdle()) session_->Command("ROLLBACK");
  }

  Snapshot TakeSnapshot(const SnapshotRequest& request) override {
    Snapshot snapshot;
    if (request.log != nullptr) EndDescribing();
    const std::shared_ptr<Session> holder =
        exported_.empty() ? OpenSession(config_, request.stop)
                          : std::exchange(session_, OpenSession(config_, config_.environment.stop));
    std::string name = std::exchange(exported_, "");
    if (request.log != nullptr) {
      snapshot.position = request.log->BeginSnapshot(request.slot, {});
      name = postgres::SnapshotOf(*request.log);
      holder->Command("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET TRANSACTION SNAPSHOT " + QuoteText(name));
      name = holder->Column("SELECT pg_export_snapshot()").at(0);
      request.log->EndSnapshot();
    }
    if (name.empty()) name = Export(*holder);
    Lock(*holder, request.tables);
    snapshot.holder = holder;
    while (snapshot.readers.size() < request.readers)
      snapshot.readers.push_back(NewReader(config_, name, request.stop));
    return snapshot;
  }

  Normalizer NormalizerFor(const SqlType& type) const override { return for_postgres::NormalizerFor(type); }

  std::vector<Occupant> Occupants() override {
    std::vector<Occupant> occupants;
    for (const auto& row : session_->Query(R"(
        SELECT nspname, c.relname, c.relkind IN ('r', 'p'), coalesce(t.relname, '') FROM pg_class c
        JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_index ON indexrelid = c.oid LEFT JOIN pg_class t ON t.oid = indrelid
        WHERE nspname !~ '^pg_' AND nspname <> 'information_schema')"))
      occupants.push_back({{row[0], row[1]}, row[2] == "t", row[3]});
    return occupants;
  }

  bool TakesName(const std::string& name, bool is_table) const override {
    const bool is_reserved = !is_table && IsOneOf(name, {"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"});
    return !name.empty() && name.find('\0') == std::string::npos && !is_reserved;
  }

  SqlType ParseType(const std::string& declared) override {
    session_->Query("SELECT $1::regtype", {declared});
    const postgres::ResultColumn found = session_->Describe("SELECT NULL::" + declared).at(0);
    SqlType type = TypeCatalog(*session_).Find(std::to_string(found.type), found.modifier);
    type.declared = declared;
    type.name = {};
    if (type.element) type = {.declared = declared, .is_loose = true};
    return type;
  }

  void ChooseTypes(TableDef& table, Likeness /*likeness*/, Catalog& plan) override {
    for_postgres::ChooseTypes(server_, table, plan);
  }
  void Define(const TableDef& table, Catalog& plan) override { for_postgres::Define(table, plan); }

  std::vector<std::string> CounterSql(const TableDef& table, const ColumnDef& column) const override {
    return {fmt::format(
        "SELECT setval(pg_get_serial_sequence({}, {}), greatest(max({})::numeric + 1, {})::bigint, false) FROM {}",
        QuoteText(table.name.Sql()), QuoteText(column.name), QuoteName(column.name),
        column.next.empty() ? "1" : column.next + ", 1", table.name.Sql())};
  }

  std::string Literal(const SqlType& type, const Cell& cell) const override {
    if (type.family == Family::kBinary) return "'\\x" + Hex(cell.text) + "'";
    if (type.family == Family::kBoolean) return cell.text == "1" ? "true" : "false";
    if (type.family == Family::kInstant && cell.text.find_first_of("Bi") == std::string_view::npos)
      return QuoteText(std::string(cell.text) + "+00");
    const bool is_bare = (type.family == Family::kInteger || type.family == Family::kDecimal) && ScanNumber(cell.text);
    return is_bare ? std::string(cell.text) : QuoteText(cell.text);
  }

  std::unique_ptr<TableWriter> OpenWriter(std::size_t number, const std::stop_token& stop) override {
    return NewWriter(config_, number > 0, stop);
  }

 private:
  static std::string Export(Session& session) {
    return session.Command("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; SELECT pg_export_snapshot()").at(0).at(0);
  }

  // A table that is truncated or rewritten meanwhile would look empty to the snapshot.
  void Lock(Session& holder, const std::vector<const TableDef*>& tables) const {
    std::vector<std::string> names;
    names.reserve(tables.size());
    for (const TableDef* table : tables) names.push_back((table->has_partitions ? "" : "ONLY ") + table->name.Sql());
    if (names.empty()) return;
    holder.Command(fmt::format("SET LOCAL lock_timeout = '{}s'; LOCK TABLE {} IN ACCESS SHARE MODE",
                               config_.timeouts.LockSeconds(), Join(names)));
  }

  const ConnectionConfig& config_;
  std::unique_ptr<Session> session_;
  std::string exported_;  // The snapshot in which `session_` has read the schema, while that transaction lasts.
  ServerFacts server_;
  Traits traits_;
};

}  // namespace

std::unique_ptr<Session> OpenSession(const ConnectionConfig& config, const std::stop_token& stop) {
  auto session = std::make_unique<Session>(config, Session::Access::kPlain, stop);
  constexpr int kOldest = 120'000;
  if (session->ServerVersion() < kOldest)
    RefuseOldServer(config.name, "PostgreSQL", session->Column("SHOW server_version").at(0), "12");
  session->Command(fmt::format(
      "SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3; "
      "SET bytea_output = 'hex'; SET standard_conforming_strings = on; SET xmloption = content; SET row_security = "
      "off; "
      "SET idle_in_transaction_session_timeout = 0; SET statement_timeout = 0; SET jit = off; "
      "SET lock_timeout = '{}s'{}{}",
      config.timeouts.LockSeconds(), session->ServerVersion() >= 140'000 ? "; SET idle_session_timeout = 0" : "",
      session->ServerVersion() >= 170'000 ? "; SET transaction_timeout = 0" : ""));
  return session;
}

std::unique_ptr<Database> Open(const ConnectionConfig& config) { return std::make_unique<PostgresDatabase>(config); }

}  // namespace millrace::migrate::for_postgres
