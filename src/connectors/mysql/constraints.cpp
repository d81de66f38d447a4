#include "connectors/mysql/constraints.h"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"
#include "connectors/mysql/catalog.h"
#include "connectors/mysql/dialect.h"
#include "sqldb/definition_text.h"

namespace millrace::mysql {
namespace {

using DefinitionTokens = std::span<const std::string_view>;

std::vector<std::string> NamesIn(std::string_view brackets) {
  std::vector<std::string> names;
  for (const std::string_view item : sqldb::ListItems(brackets, Lexicon::kMysql))
    names.push_back(sqldb::UnquotedName(item));
  return names;
}

// `tokens` follow the words FOREIGN KEY.
sqldb::ForeignKey ForeignKeyIn(DefinitionTokens tokens, const TableName& table) {
  const bool has_database = tokens.size() > 5 && tokens[3] == ".";
  const std::size_t last = has_database ? 5 : 3;
  sqldb::ForeignKey key{
      .table = table,
      .columns = NamesIn(tokens[0]),
      .parent = {has_database ? sqldb::UnquotedName(tokens[2]) : table.schema, sqldb::UnquotedName(tokens[last - 1])},
      .parent_columns = NamesIn(tokens[last])};
  for (std::size_t i = last + 1; i + 1 < tokens.size(); ++i) {
    const bool acts = tokens[i + 1] == "CASCADE" || tokens[i + 1] == "SET";
    if (tokens[i] == "DELETE") key.follows_deletes = acts;
    const std::size_t end = std::min(tokens[i + 1] == "SET" ? i + 2 : i + 1, tokens.size() - 1);
    if (tokens[i] == "UPDATE") key.on_update = sqldb::OnUpdateOf(sqldb::TextSpan(tokens[i + 1], tokens[end]));
  }
  return key;
}

// A part is a column, the start of a column, or an expression in brackets.
sqldb::UniqueKey UniqueKeyIn(std::string_view item) {
  sqldb::UniqueKey key{.is_primary = item.starts_with("PRIMARY")};
  for (const std::string_view part : sqldb::ListItems(sqldb::FirstBrackets(item, Lexicon::kMysql), Lexicon::kMysql)) {
    const std::vector<std::string_view> tokens = sqldb::OuterTokens(part, Lexicon::kMysql);
    const bool is_prefix = tokens.size() > 1 && tokens[1].starts_with('(');
    key.parts.push_back(is_prefix ? fmt::format("left({}, {})", tokens[0], tokens[1]) : std::string(tokens[0]));
  }
  return key;
}

void ReadColumnClauses(DefinitionTokens tokens, sqldb::Constraints& constraints) {
  for (std::size_t i = 2; i + 1 < tokens.size(); ++i) {
    if (!tokens[i + 1].starts_with('(')) continue;
    if (tokens[i] == "AS")
      constraints.generated.push_back({sqldb::UnquotedName(tokens[0]), std::string(tokens[i + 1])});
    if (tokens[i] == "CHECK") constraints.checks.push_back({"", std::string(tokens[i + 1])});
  }
}

void ReadItem(std::string_view item, const TableName& table, sqldb::Constraints& constraints) {
  constexpr std::size_t kForeignKeyTokens = 8;
  const std::vector<std::string_view> tokens = sqldb::OuterTokens(item, Lexicon::kMysql);
  if (item.starts_with('`')) return ReadColumnClauses(tokens, constraints);
  if (tokens[0] == "PRIMARY" || tokens[0] == "UNIQUE") {
    // MariaDB's WITHOUT OVERLAPS is no equality, and nor is a key on the elements of a JSON array.
    const bool is_plain =
        item.find(" WITHOUT OVERLAPS") == std::string_view::npos && item.find(" array)") == std::string_view::npos;
    if (is_plain) constraints.unique_keys.push_back(UniqueKeyIn(item));
    constraints.has_others = constraints.has_others || !is_plain;
  }
  if (tokens[0] != "CONSTRAINT" || tokens.size() < 4) return;
  if (tokens[2] == "FOREIGN" && tokens.size() >= kForeignKeyTokens)
    constraints.foreign_keys.push_back(ForeignKeyIn(DefinitionTokens(tokens).subspan(4), table));
  if (tokens[2] == "CHECK" && tokens.back() != "ENFORCED")
    constraints.checks.push_back({sqldb::UnquotedName(tokens[1]), std::string(tokens[3])});
}

}  // namespace

sqldb::Constraints ConstraintsOf(Session& session, const TableName& table) {
  std::string definition;
  sqldb::Constraints constraints;
  if (IsRefused([&] { definition = DefinitionOf(session, table); }) || !definition.starts_with("CREATE TABLE"))
    return constraints;
  for (const std::string_view item :
       sqldb::ListItems(sqldb::FirstBrackets(definition, Lexicon::kMysql), Lexicon::kMysql))
    ReadItem(item, table, constraints);
  return constraints;
}

}  // namespace millrace::mysql
