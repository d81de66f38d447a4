#include "connectors/mysql/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "connectors/mysql/dialect.h"
#include "connectors/mysql/type_map.h"

namespace millrace::mysql {
namespace {

std::string Is(const TableName& name) {
  return fmt::format("TABLE_SCHEMA = {} AND TABLE_NAME = {}", Dialect().Text(name.schema), Dialect().Text(name.name));
}

// Asks a view of information_schema about several tables, which are given by their quoted names. `rest` follows the
// test of the table.
std::vector<TextRows> AskAbout(Session& session, const std::string& query, const std::string& rest,
                               const std::vector<std::string>& keys) {
  if (keys.size() == 1)
    return {session.Query(fmt::format("SELECT {} WHERE {}{}", query, Is(TableName::Parse(keys[0])), rest))};
  std::map<std::string, std::vector<std::string>> names;
  for (const std::string& key : keys) {
    const TableName table = TableName::Parse(key);
    names[table.schema].push_back(Dialect().Text(table.name));
  }
  std::map<std::string, TextRows> found;
  for (const auto& [schema, list] : names) {
    for (auto& row : session.Query(fmt::format("SELECT TABLE_NAME, {} WHERE TABLE_SCHEMA = {} AND TABLE_NAME IN ({}){}",
                                               query, Dialect().Text(schema), Join(list), rest)))
      found[TableName{schema, row.at(0)}.Sql()].emplace_back(row.begin() + 1, row.end());
  }
  std::vector<TextRows> answers;
  answers.reserve(keys.size());
  for (const std::string& key : keys) answers.push_back(std::move(found[key]));
  return answers;
}

TextRows AboutTable(Session& session, const TableName& table, const std::string& query, const std::string& rest = "") {
  const auto fetch = [&](const std::vector<std::string>& keys) { return AskAbout(session, query, rest, keys); };
  sqldb::CatalogCache* cache = session.catalog();
  if (cache == nullptr) return fetch({table.Sql()}).at(0);
  if (session.remembers_catalog()) cache->Track(table.Sql(), sqldb::CatalogCache::Kind::kAlias);
  return cache->AboutTable(query, table.Sql(), fetch);
}

// 0 if names of tables keep their case, 1 if they are stored in lower case, and 2 if they are only compared so.
std::string CaseRule(Session& session) { return session.Settings("SELECT @@lower_case_table_names").at(0); }

// Whether SHOW CREATE TABLE would print the same under an empty sql_mode.
bool ShowsPlainDefinitions(Session& session) {
  const std::vector<std::string> settings = session.Settings("SELECT @@sql_quote_show_create, @@sql_mode");
  return settings.at(0) == "1" && std::ranges::all_of(std::views::split(settings.at(1), ','), [](const auto& mode) {
           return IsOneOf(std::string(mode.begin(), mode.end()),
                          {"ONLY_FULL_GROUP_BY", "STRICT_TRANS_TABLES", "STRICT_ALL_TABLES", "NO_ZERO_IN_DATE",
                           "NO_ZERO_DATE", "ERROR_FOR_DIVISION_BY_ZERO", "NO_ENGINE_SUBSTITUTION",
                           "NO_AUTO_CREATE_USER", "NO_AUTO_VALUE_ON_ZERO"});
         });
}

std::int64_t NumberIn(const std::string& text) { return std::strtoll(text.c_str(), nullptr, 10); }

// Unwraps comments such as `/*!80023 INVISIBLE */`, leaving only their words.
std::string WithoutVersionComments(std::string_view sql) {
  std::string plain;
  const auto* done = sql.begin();
  const auto add_gap = [&](std::string_view gap) {
    for (std::size_t start = gap.find("/*!"); start != std::string_view::npos; start = gap.find("/*!")) {
      const std::size_t text = std::min(gap.find_first_not_of("0123456789", start + 3), gap.size());
      const std::size_t end = std::min(gap.find("*/", text), gap.size());
      plain.append(gap.substr(0, start)).append(gap.substr(text, end - text));
      gap.remove_prefix(std::min(end + 2, gap.size()));
    }
    plain += gap;
  };
  for (const std::string_view token : SqlTokens(sql, Lexicon::kMysql)) {
    add_gap({done, token.begin()});
    plain += token;
    done = token.end();
  }
  add_gap({done, sql.end()});
  return plain;
}

}  // namespace

TableName ResolveName(Session& session, const std::string& table) {
  TableName name = TableName::Parse(table);
  if (name.schema.empty()) name.schema = session.database();
  if (CaseRule(session) == "0") return name;
  const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
  if (std::ranges::all_of(name.Sql(), is_ascii)) return {FoldCase(name.schema), FoldCase(name.name)};
  const TextRows rows =
      session.Query(fmt::format("SELECT lower({}), lower({})", Dialect().Text(name.schema), Dialect().Text(name.name)));
  return {rows.at(0).at(0), rows[0].at(1)};
}

// The answers for many tables are told apart by the tables' stored names.
void TrackTables(Session& session, const std::vector<std::string>& tables) {
  if (CaseRule(session) == "2") return;
  TableName name;
  for (const std::string& table : tables) {
    name = ResolveName(session, table);
    for (const TableName& each : {name, TableName{name.schema, kLedgerName}})
      session.catalog()->Track(each.Sql(), sqldb::CatalogCache::Kind::kName);
  }
  FindTable(session, name);
}

std::optional<Table> FindTable(Session& session, const TableName& name) {
  const TextRows rows = AboutTable(session, name, "ENGINE, TABLE_ROWS FROM information_schema.TABLES");
  if (rows.empty()) return std::nullopt;
  return Table{name, rows[0][0], NumberIn(rows[0][1])};
}

std::vector<BaseTable> ListTables(Session& session, bool with_views) {
  std::vector<BaseTable> tables;
  const std::string sql = fmt::format(
      "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = database() AND TABLE_TYPE "
      "IN "
      "('BASE TABLE', 'SYSTEM VERSIONED'{}) ORDER BY 2",
      with_views ? ", 'VIEW'" : "");
  for (const auto& row : session.Query(sql)) tables.push_back({{row[0], row[1]}});
  return tables;
}

std::vector<TableColumn> ColumnsOf(Session& session, const TableName& table) {
  std::vector<TableColumn> columns;
  for (const auto& row : AboutTable(session, table,
                                    "COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, COLLATION_NAME, COLUMN_COMMENT, "
                                    "IS_NULLABLE, EXTRA, CHARACTER_MAXIMUM_LENGTH, "
                                    "CHARACTER_OCTET_LENGTH, NUMERIC_PRECISION, NUMERIC_SCALE, DATETIME_PRECISION, "
                                    "COLUMN_DEFAULT = 'NULL', COLUMN_DEFAULT IS NULL, COLUMN_DEFAULT "
                                    "FROM information_schema.COLUMNS",
                                    " ORDER BY ORDINAL_POSITION")) {
    const auto small = [&](std::size_t i) { return static_cast<int>(NumberIn(row[i])); };
    columns.push_back({row[0], row[1], row[2], row[3], row[4], row[5] == "NO", row[6].starts_with("auto_increment"),
                       NumberIn(row[7]), NumberIn(row[8]), small(9),
                       row[10].empty() ? std::nullopt : std::optional(small(10)), small(11)});
    // MariaDB spells a default as SQL.
    const bool has_default = row[session.is_mariadb() ? 12 : 13] != "1";
    columns.back().is_null_by_default = !has_default && row[5] != "NO" && row[6].find("GENERATED") == std::string::npos;
    columns.back().is_generated = row[6].find(" GENERATED") != std::string::npos;
    if (session.is_mariadb() && row[14].starts_with("nextval(") && row[14].ends_with("`)"))
      columns.back().sequence = row[14].substr(std::size("nextval"), row[14].size() - std::size("nextval("));
    columns.back().is_invisible = row[6].find("INVISIBLE") != std::string::npos;
  }
  for (const auto& row : AboutTable(session, table, "COLUMN_NAME, SEQ_IN_INDEX FROM information_schema.STATISTICS",
                                    " AND INDEX_NAME = 'PRIMARY'")) {
    for (TableColumn& column : columns) {
      if (column.name == row[0]) column.key_part = std::stoi(row[1]);
    }
  }
  return columns;
}

std::vector<TableColumn> UsersColumnsOf(Session& session, const TableName& table) {
  std::vector<TableColumn> columns = ColumnsOf(session, table);
  std::erase_if(columns, [](const TableColumn& column) { return column.name == kRowColumn && column.fills_itself; });
  return columns;
}

void MarkInstants(Session& session, std::vector<ResultColumn>& columns, KnownColumns& tables) {
  for (ResultColumn& column : columns) {
    if (column.table.name.empty() || TypeRead(column).type.kind != Kind::kTimestamp) continue;
    const auto [table, is_new] = tables.try_emplace(column.table.Sql());
    if (is_new) table->second = ColumnsOf(session, column.table);
    const auto stored = std::ranges::find(table->second, column.stored_name, &TableColumn::name);
    column.is_instant = stored != table->second.end() && HoldsInstants(*stored);
  }
}

std::vector<ResultColumn> DescribeWithInstants(Session& session, const std::string& sql) {
  std::vector<ResultColumn> columns = session.Describe(sql);
  KnownColumns tables;
  MarkInstants(session, columns, tables);
  return columns;
}

std::string DefinitionOf(Session& session, const TableName& table) {
  std::string sql;
  const auto show = [&] { sql = session.Query("SHOW CREATE TABLE " + Dialect().Table(table)).at(0).at(1); };
  if (ShowsPlainDefinitions(session)) {
    show();
  } else {
    session.Execute("SET sql_quote_show_create = 1");
    session.InMode("", show);
  }
  return WithoutVersionComments(sql);
}

std::string RequiredKey(Session& session) {
  constexpr unsigned long kRequiresFrom = 80'013;
  constexpr unsigned long kHidesFrom = 80'023;
  const char* setting = session.is_mariadb() ? "innodb_force_primary_key" : "sql_require_primary_key";
  if (session.version() < kRequiresFrom || session.Settings(fmt::format("SELECT @@{}", setting)).at(0) == "0")
    return "";
  return fmt::format("{} BIGINT UNSIGNED NOT NULL AUTO_INCREMENT {}PRIMARY KEY", Dialect().Name(kRowColumn),
                     session.version() >= kHidesFrom ? "INVISIBLE " : "");
}

bool IsVersioned(Session& session, const TableName& table) {
  return !session
              .Query("SELECT 1 FROM information_schema.TABLES WHERE TABLE_TYPE = 'SYSTEM VERSIONED' AND " + Is(table))
              .empty();
}

std::vector<std::string> LogStatus(Session& session) {
  constexpr unsigned long kRenamedIn = 80'200;
  const bool is_renamed = !session.is_mariadb() && session.version() >= kRenamedIn;
  const TextRows rows = session.Query(is_renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS");
  if (rows.empty())
    throw Error::Failed("mysql.no_log", "The server no longer keeps a binary log. Set its log_bin = 'ON'.");
  return rows[0];
}

// The server keeps a view's query with every name in full and in quotes.
std::vector<std::string> ViewsUsing(Session& session, const TableName& table, const std::string& column) {
  std::vector<std::string> views;
  for (const auto& row : session.Query(fmt::format(
           "SELECT TABLE_NAME, VIEW_DEFINITION FROM information_schema.VIEWS WHERE locate({}, VIEW_DEFINITION) > 0",
           Dialect().Text(Dialect().Table(table))))) {
    if (FoldCase(row[1]).find(FoldCase("." + Dialect().Name(column))) != std::string::npos) views.push_back(row[0]);
  }
  return views;
}

}  // namespace millrace::mysql
