#include "connectors/sqlite/constraints.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "sqldb/definition_text.h"

namespace millrace::sqlite {
namespace {

std::vector<std::string> FirstTexts(Statement rows) {
  std::vector<std::string> texts;
  while (rows.Step()) texts.emplace_back(rows.Text(0));
  return texts;
}

std::string SqlOf(const Database& database, const std::string& name) {
  return Join(FirstTexts(
      database.Prepare("SELECT sql FROM sqlite_schema WHERE name = ? AND type IN ('table', 'index')", name)));
}

std::vector<std::string> PrimaryKeyOf(const Database& database, const std::string& table) {
  return FirstTexts(database.Prepare("SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk", table));
}

std::vector<sqldb::ForeignKey> ForeignKeysOf(const Database& database, const std::string& table) {
  const char* sql = R"(
      SELECT k.seq, p.name, k."from", coalesce(k."to", ''), k.on_delete, k.on_update FROM pragma_foreign_key_list(?) AS k
      JOIN sqlite_schema AS p ON p.type = 'table' AND p.name = k."table" COLLATE NOCASE ORDER BY k.id, k.seq)";
  const auto acts = [](std::string_view action) { return action == "CASCADE" || action.starts_with("SET"); };
  std::vector<sqldb::ForeignKey> keys;
  for (auto row = database.Prepare(sql, table); row.Step();) {
    if (row.Integer(0) == 0) {
      keys.push_back({.table = {"main", table},
                      .parent = {"main", std::string(row.Text(1))},
                      .follows_deletes = acts(row.Text(4)),
                      .on_update = sqldb::OnUpdateOf(row.Text(5))});
    }
    keys.back().columns.emplace_back(row.Text(2));
    if (!row.Text(3).empty()) keys.back().parent_columns.emplace_back(row.Text(3));
  }
  for (sqldb::ForeignKey& key : keys) {
    if (key.parent_columns.empty()) key.parent_columns = PrimaryKeyOf(database, key.parent.name);
  }
  try {
    if (!keys.empty()) database.Prepare("PRAGMA foreign_key_check(" + QuoteName(table) + ")");  // It need not run.
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return {};
  }
  return keys;
}

// Only an index's own statement has its expressions and its condition.
sqldb::UniqueKey UniqueKeyOf(const Database& database, const std::string& table, const std::string& index) {
  const std::string sql = SqlOf(database, index);
  const std::string_view brackets = sqldb::FirstBrackets(sql, Lexicon::kSqlite);
  const std::vector<std::string_view> items = sqldb::ListItems(brackets, Lexicon::kSqlite);
  sqldb::UniqueKey key;
  for (auto row = database.Prepare("SELECT cid, name, coll FROM pragma_index_xinfo(?) WHERE key", index); row.Step();) {
    if (row.Integer(0) < 0) {
      std::vector<std::string_view> tokens = sqldb::OuterTokens(items.at(key.parts.size()), Lexicon::kSqlite);
      if (IsOneOf(FoldCase(tokens.back()), {"asc", "desc"})) tokens.pop_back();
      key.parts.emplace_back(sqldb::TextSpan(tokens.front(), tokens.back()));
      continue;
    }
    const std::string column(row.Text(1));
    const bool is_own = EqualsIgnoringCase(row.Text(2), database.CollationOf(table, column));
    key.parts.push_back(QuoteName(column) + (is_own ? "" : " COLLATE " + QuoteName(row.Text(2))));
  }
  if (brackets.empty()) return key;
  const auto rest = sqldb::OuterTokens({brackets.end(), std::string_view(sql).end()}, Lexicon::kSqlite);
  if (rest.size() > 1) key.where = sqldb::TextSpan(rest[1], rest.back());
  return key;
}

void ReadExpressions(std::string_view item, sqldb::Constraints& constraints) {
  const std::vector<std::string_view> tokens = sqldb::OuterTokens(item, Lexicon::kSqlite);
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (!tokens[i + 1].starts_with('(')) continue;
    const std::string sql(tokens[i + 1]);
    const bool is_named = i >= 2 && EqualsIgnoringCase(tokens[i - 2], "constraint");
    if (EqualsIgnoringCase(tokens[i], "check"))
      constraints.checks.push_back({is_named ? sqldb::UnquotedName(tokens[i - 1]) : "", sql});
    if (EqualsIgnoringCase(tokens[i], "as")) constraints.generated.push_back({sqldb::UnquotedName(tokens[0]), sql});
  }
}

}  // namespace

sqldb::Constraints ReadConstraints(const Database& database, const std::string& table) {
  sqldb::Constraints constraints{.foreign_keys = ForeignKeysOf(database, table)};
  for (auto row = database.Prepare("SELECT name, origin = 'pk' FROM pragma_index_list(?) WHERE \"unique\"", table);
       row.Step();) {
    constraints.unique_keys.push_back(UniqueKeyOf(database, table, std::string(row.Text(0))));
    constraints.unique_keys.back().is_primary = row.Integer(1) != 0;
  }
  // A key that is the row id has no index.
  const std::vector<std::string> key = PrimaryKeyOf(database, table);
  if (key.size() == 1 && std::ranges::none_of(constraints.unique_keys, &sqldb::UniqueKey::is_primary))
    constraints.unique_keys.push_back({.parts = {QuoteName(key[0])}, .is_primary = true});
  const std::string sql = SqlOf(database, table);
  for (const std::string_view item : sqldb::ListItems(sqldb::FirstBrackets(sql, Lexicon::kSqlite), Lexicon::kSqlite))
    ReadExpressions(item, constraints);
  return constraints;
}

std::vector<std::string> TablesReferringTo(const Database& database, const std::string& table) {
  const char* sql =
      "SELECT DISTINCT t.name FROM sqlite_schema AS t, pragma_foreign_key_list(t.name) AS k "
      "WHERE t.type = 'table' AND t.sql LIKE '%references%' AND k.\"table\" = ? COLLATE NOCASE";
  return FirstTexts(database.Prepare(sql, table));
}

std::vector<sqldb::ForeignKey> ReferencesTo(const Database& database, const std::string& table) {
  std::vector<sqldb::ForeignKey> keys;
  for (const std::string& child : TablesReferringTo(database, table)) {
    for (sqldb::ForeignKey& key : ForeignKeysOf(database, child)) {
      if (key.parent.name == table) keys.push_back(std::move(key));
    }
  }
  return keys;
}

}  // namespace millrace::sqlite
