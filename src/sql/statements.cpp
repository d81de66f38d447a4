#include "sql/statements.h"

#include <fmt/format.h>

#include <cassert>

#include "base/text.h"

namespace millrace {
namespace {

std::string Unquote(std::string_view part) {
  if (part.size() < 2 || !part.starts_with('"') || !part.ends_with('"')) return std::string(part);
  std::string name;
  for (std::size_t i = 1; i + 1 < part.size(); ++i) {
    name += part[i];
    if (part[i] == '"' && part[i + 1] == '"') ++i;
  }
  return name;
}

std::string DefinitionSql(const ColumnDefinition& column) {
  return QuoteName(column.name) + (column.type.empty() ? "" : " ") + column.type;
}

}  // namespace

std::string QuoteName(std::string_view name) { return Enclose(name, '"'); }

std::string QuoteText(std::string_view text) { return Enclose(text, '\''); }

std::string QuoteNames(std::span<const std::string> names) {
  std::vector<std::string> quoted;
  for (const std::string& name : names) quoted.push_back(QuoteName(name));
  return Join(quoted);
}

TableName TableName::Parse(std::string_view text) {
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"' && text.front() == '"') quoted = !quoted;
    if (text[i] == '.' && !quoted) return {Unquote(text.substr(0, i)), Unquote(text.substr(i + 1))};
  }
  return {"", Unquote(text)};
}

std::string TableName::Sql() const { return (schema.empty() ? "" : QuoteName(schema) + ".") + QuoteName(name); }

std::string TableName::Text() const {
  if (schema.find_first_of(".\"") != std::string::npos || name.find_first_of(".\"") != std::string::npos) return Sql();
  return schema.empty() ? name : schema + "." + name;
}

std::string CreateTableSql(std::string_view table, std::span<const ColumnDefinition> columns) {
  std::vector<std::string> definitions;
  for (const ColumnDefinition& column : columns) definitions.push_back(DefinitionSql(column));
  return fmt::format("CREATE TABLE {} ({})", table, Join(definitions));
}

std::string AddColumnSql(std::string_view table, const ColumnDefinition& column) {
  return fmt::format("ALTER TABLE {} ADD COLUMN {}", table, DefinitionSql(column));
}

std::string Interleave(std::span<const std::string> pieces, std::span<const std::string> values) {
  assert(pieces.size() == values.size() + 1);
  std::string text = pieces[0];
  for (std::size_t i = 0; i < values.size(); ++i) (text += values[i]) += pieces[i + 1];
  return text;
}

}  // namespace millrace
