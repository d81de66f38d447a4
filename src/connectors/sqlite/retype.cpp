#include "connectors/sqlite/retype.h"

#include <algorithm>
#include <string_view>

#include "base/text.h"
#include "connectors/sqlite/dialect.h"
#include "sqldb/definition_text.h"

namespace millrace::sqlite {

std::vector<std::string> RetypeSql(const Database& database, const std::string& table,
                                   const std::vector<ColumnDefinition>& columns) {
  Statement stored = database.Prepare(
      "SELECT sql, name, (SELECT schema_version FROM pragma_schema_version) FROM sqlite_schema "
      "WHERE type = 'table' AND name = ? COLLATE NOCASE",
      table);
  if (columns.empty() || !stored.Step()) return {};
  const std::string_view old = stored.Text(0);
  std::string sql;
  const char* copied = old.data();
  for (const std::string_view item : sqldb::ListItems(sqldb::FirstBrackets(old, Lexicon::kSqlite), Lexicon::kSqlite)) {
    const std::string_view name = sqldb::OuterTokens(item, Lexicon::kSqlite).at(0);
    const auto column = std::ranges::find(columns, sqldb::UnquotedName(name), &ColumnDefinition::name);
    if (column == columns.end()) continue;
    const std::string_view type = sqldb::ColumnClauses({name.end(), item.end()}, Lexicon::kSqlite).at(0).sql;
    if (type.empty()) continue;
    sql.append(copied, type.begin()).append(column->type);
    copied = type.end();
  }
  sql.append(copied, old.end());
  return {"PRAGMA writable_schema = ON",
          fmt::format("UPDATE sqlite_schema SET sql = {} WHERE type = 'table' AND name = {}", Dialect().Text(sql),
                      Dialect().Text(stored.Text(1))),
          fmt::format("PRAGMA schema_version = {}", stored.Integer(2) + 1), "PRAGMA writable_schema = RESET"};
}

}  // namespace millrace::sqlite
