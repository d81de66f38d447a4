#include "connectors/postgres/source_facts.h"

#include <cstdlib>

#include "base/text.h"
#include "connectors/postgres/commit_watch.h"
#include "sqldb/query_columns.h"

namespace millrace::postgres {
namespace {

std::int64_t PlannedRowCount(Session& session, const std::string& from) {
  const std::string plan = session.Column("EXPLAIN SELECT * FROM " + from).at(0);
  const std::size_t rows = plan.rfind(" rows=");
  return rows == std::string::npos ? 0 : std::strtoll(&plan[rows + 6], nullptr, 10);
}

}  // namespace

std::string AliasedSql(const std::string& query, std::size_t column_count) {
  std::vector<std::string> aliases;
  aliases.reserve(column_count);
  for (std::size_t i = 0; i < column_count; ++i) aliases.push_back(fmt::format("c{}", i));
  return fmt::format("({}\n) AS q({})", query, Join(aliases));
}

SourceFacts FactsOfQuery(Session& session, const std::string& query) {
  SourceFacts facts{.columns = session.Describe(query)};
  sqldb::NamesToRead(facts.columns);  // Throws for a statement that gives no rows.
  facts.types = TypesOf(session, facts.columns);
  facts.row_estimate = PlannedRowCount(session, AliasedSql(query, facts.columns.size()));
  // Planning has locked every table that the query reads, also through views.
  facts.locks = HeldLockNames(session);
  facts.is_written_elsewhere = FactsOf(session).is_standby || HasLockedReplicas(session);
  return facts;
}

std::optional<SourceFacts> FactsOfTable(Session& session, const Table& table, const std::vector<TableColumn>& columns,
                                        bool one_of_many) {
  const char* sql = R"(
      SELECT has_table_privilege(oid, 'SELECT'), greatest(reltuples, pg_stat_get_live_tuples(oid))::bigint,
             EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = c.oid)
      FROM pg_class c WHERE oid = $1)";
  const TextRows rows = session.AboutTable(sql, table.oid);
  if (rows.empty() || rows[0][0] != "t" || columns.empty()) return std::nullopt;
  SourceFacts facts{.row_estimate = one_of_many ? std::stoll(rows[0][1]) : PlannedRowCount(session, table.name.Sql()),
                    .locks = LockNamesOf(session, table),
                    .is_written_elsewhere = FactsOf(session).is_standby || rows[0][2] == "t"};
  for (const TableColumn& column : columns) {
    facts.columns.push_back({column.name, column.type.oid, column.type.modifier});
    facts.types.push_back({column.type, column.declared});
  }
  return facts;
}

// The system's identifier stays the same through a change of address, and on a standby.
std::string DatabaseIdentity(Session& session) {
  const DatabaseFacts facts = FactsOf(session);
  const std::string system =
      facts.shows_system_id ? session.AboutServer("SELECT system_identifier FROM pg_control_system()").at(0).at(0) : "";
  return fmt::format("database {} of PostgreSQL system {}", facts.name, system);
}

}  // namespace millrace::postgres
