#include "connectors/mysql/references.h"

#include <mariadb/mysqld_error.h>

#include <cctype>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "connectors/mysql/constraints.h"
#include "connectors/mysql/dialect.h"
#include "sqldb/database.h"
#include "sqldb/messages.h"

namespace millrace::mysql {
namespace {

struct Reference {
  std::string table;
  bool follows_deletes = false;
  bool is_own = false;  // The table refers to itself.
};

std::vector<Reference> ReferencesIn(const TextRows& rows) {
  std::vector<Reference> references;
  for (const auto& row : rows) references.push_back({row[0], row[1] == "1", row[2] == "1"});
  return references;
}

// Lists the foreign keys that point at the table, from those tables on which the user has some right.
std::vector<sqldb::ForeignKey> VisibleReferences(Session& session, const TableName& table) {
  std::vector<sqldb::ForeignKey> keys;
  for (const auto& row :
       session.Query(fmt::format("SELECT DISTINCT TABLE_SCHEMA, TABLE_NAME FROM information_schema.KEY_COLUMN_USAGE "
                                 "WHERE REFERENCED_TABLE_SCHEMA = {} AND REFERENCED_TABLE_NAME = {}",
                                 Dialect().Text(table.schema), Dialect().Text(table.name)))) {
    for (sqldb::ForeignKey& key : ConstraintsOf(session, {row[0], row[1]}).foreign_keys) {
      if (key.parent.Sql() == table.Sql()) keys.push_back(std::move(key));
    }
  }
  return keys;
}

// Returns a regular expression for a name in InnoDB's dictionary, which spells it as a file's. A character other than a
// plain letter, digit or underscore is `@` and its code point there, or `@` and a code of two characters.
std::string FileNamePattern(Session& session, const std::string& name) {
  const std::string units =
      session.Query(fmt::format("SELECT lower(hex(convert({} USING ucs2)))", Dialect().Text(name))).at(0).at(0);
  std::string pattern;
  for (std::size_t i = 0; i < units.size(); i += 4) {
    const std::string digits = units.substr(i, 4);
    const int point = std::stoi(digits, nullptr, 16);
    if (point < 0x80 && (std::isalnum(point) != 0 || point == '_')) {
      pattern += static_cast<char>(point);
    } else {
      pattern += point < 0x80 ? "@" + digits : fmt::format("@({}|[0-9A-Za-z@]{{2}})", digits);
    }
  }
  return pattern;
}

// Lists the foreign keys that point at the table, from all tables. Returns nothing if the user lacks the privilege
// PROCESS, which MariaDB and MySQL 5.7 demand for that.
std::optional<std::vector<Reference>> AllReferences(Session& session, const TableName& table) {
  const bool spells_files = session.is_mariadb() || session.is_mysql_5();
  const std::string test =
      spells_files
          ? "REGEXP " + Dialect().Text(fmt::format("^{}(@@@)?/{}(@@@)?$", FileNamePattern(session, table.schema),
                                                   FileNamePattern(session, table.name)))
          : "= " + Dialect().Text(table.schema + "/" + table.name);
  // In TYPE, 1 is ON DELETE CASCADE and 2 is ON DELETE SET NULL.
  const std::string sql = fmt::format(
      "SELECT replace(FOR_NAME, '/', '.'), TYPE & 3 > 0, CAST(FOR_NAME AS BINARY) = CAST(REF_NAME AS BINARY) "
      "FROM information_schema.{} WHERE CAST(if(@@lower_case_table_names = 0, REF_NAME, lower(REF_NAME)) AS BINARY) {}",
      spells_files ? "INNODB_SYS_FOREIGN" : "INNODB_FOREIGN", test);
  TextRows rows;
  if (IsRefused([&] { rows = session.Query(sql); })) return std::nullopt;
  return ReferencesIn(rows);
}

// To plan a delete, MariaDB opens each table that the delete could change, whoever may see it.
bool DeleteOpensOnlyItsTable(Session& session, const TableName& table) {
  const auto count_opened = [&] {
    std::int64_t count = 0;
    for (const auto& row : session.Query(
             "SHOW SESSION STATUS WHERE Variable_name IN ('Table_open_cache_hits', 'Table_open_cache_misses')"))
      count += std::stoll(row[1]);
    return count;
  };
  // The first attempt may open the tables of statistics too.
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::int64_t before = count_opened();
    session.Query(fmt::format("EXPLAIN DELETE FROM {} WHERE FALSE", Dialect().Table(table)));
    if (count_opened() - before == 1) return true;
  }
  return false;
}

// Whether a foreign key leads to or from the table, or nothing if the server does not say. No engine can be changed in
// place, so the statement always fails, and the server looks for foreign keys first.
std::optional<bool> HasAnyForeignKey(Session& session, const TableName& table) {
  IsRefused([&] {
    session.Execute(fmt::format("ALTER TABLE {} ENGINE = MyISAM, ALGORITHM = INPLACE", Dialect().Table(table)));
  });
  if (session.error_code() == ER_ALTER_OPERATION_NOT_SUPPORTED) return false;
  return session.error_code() == ER_ROW_IS_REFERENCED ? std::optional(true) : std::nullopt;
}

bool HasOwnForeignKey(Session& session, const TableName& table) {
  return !session
              .Query(fmt::format("SELECT 1 FROM information_schema.KEY_COLUMN_USAGE WHERE TABLE_SCHEMA = {} AND "
                                 "TABLE_NAME = {} AND REFERENCED_TABLE_NAME IS NOT NULL",
                                 Dialect().Text(table.schema), Dialect().Text(table.name)))
              .empty();
}

// For a user who cannot list every foreign key, the server is asked in other ways. A rebuild that is still in doubt
// goes ahead, since the server refuses to drop a table that another refers to.
void CheckHiddenReferences(const ConnectionConfig& config, const TableName& table, const WriteRequest& request) {
  Session session(config, Session::Access::kWrite, config.environment.stop);
  const Message described = config.DescribeTable(request.table);
  if (request.existing == Existing::kRebuild) {
    if (!HasOwnForeignKey(session, table) && HasAnyForeignKey(session, table).value_or(false))
      RefuseHiddenForeignKey(described);
    return;
  }
  if (session.is_mariadb() && DeleteOpensOnlyItsTable(session, table)) return;
  if (!HasAnyForeignKey(session, table).value_or(true)) return;
  RefuseSetting(
      request.DeletesRange() ? "mode" : "existing",
      Message("mysql.hidden_cascade",
              "Deleting the rows of {table} could, by a foreign key, also change a table that this user cannot see. "
              "Let Millrace look (GRANT PROCESS ON *.*), or use 'existing: keep' with 'mode: upsert'.",
              described));
}

}  // namespace

void RefuseHiddenForeignKey(const Message& table) {
  sqldb::RefuseRebuild(table, Message("obstacle.hidden_foreign_key",
                                      "that would break a foreign key of a table that this user cannot see"));
}

sqldb::Referrers ReferrersOf(Session& session, const TableName& table) {
  const auto all = AllReferences(session, table);
  if (all && all->empty()) return {};  // That spares a search through the keys of all tables.
  sqldb::Referrers referrers{VisibleReferences(session, table)};
  referrers.is_complete = all && all->size() == referrers.keys.size();
  return referrers;
}

std::vector<TableName> CheckReferences(const ConnectionConfig& config, Session& session, const TableName& table,
                                       const WriteRequest& request) {
  if (request.existing == Existing::kKeep && !request.DeletesRange()) return {};
  const auto check = [&](const Reference& reference) {
    if (reference.is_own && request.existing != Existing::kKeep) return;
    if (request.existing == Existing::kRebuild)
      sqldb::RefuseRebuild(config.DescribeTable(request.table), sqldb::BreaksForeignKey(reference.table));
    if (reference.follows_deletes) sqldb::RefuseCascade(config, request, reference.table);
  };
  const auto all = AllReferences(session, table);
  if (all && all->empty()) return {};
  std::vector<TableName> cascades;
  for (const sqldb::ForeignKey& key : VisibleReferences(session, table)) {
    if (request.existing == Existing::kTruncate && key.follows_deletes) {
      cascades.push_back(key.table);
    } else {
      check({key.table.name, key.follows_deletes, key.table.Sql() == table.Sql()});
    }
  }
  if (!all) CheckHiddenReferences(config, table, request);
  if (!all) return cascades;
  const bool sees_all = request.existing == Existing::kTruncate &&
                        std::ranges::count(*all, true, &Reference::follows_deletes) == std::ssize(cascades);
  if (!sees_all) std::ranges::for_each(*all, check);
  return cascades;
}

}  // namespace millrace::mysql
