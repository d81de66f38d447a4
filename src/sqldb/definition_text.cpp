#include "sqldb/definition_text.h"

#include <algorithm>
#include <cstddef>

#include "base/text.h"

namespace millrace::sqldb {
namespace {

bool IsQuote(char c) { return c == '"' || c == '`' || c == '\''; }

// SqlTokens cuts a name or a text at each doubled quote.
std::vector<std::string_view> WholeTokens(std::string_view sql, Lexicon lexicon) {
  std::vector<std::string_view> tokens;
  for (const std::string_view token : SqlTokens(sql, lexicon)) {
    const bool goes_on =
        !tokens.empty() && IsQuote(token[0]) && tokens.back()[0] == token[0] && tokens.back().end() == token.begin();
    if (goes_on) {
      tokens.back() = TextSpan(tokens.back(), token);
    } else {
      tokens.push_back(token);
    }
  }
  return tokens;
}

// Whether `word` starts another clause, after `previous` in a clause with that keyword.
bool StartsClause(const std::string& keyword, const std::string& previous, const std::string& word,
                  const std::string& next) {
  if (IsOneOf(previous, {"default", "set", "not", "collate"}) && (previous != "default" || keyword == "default"))
    return false;
  if (word == "on") return next == "update" && keyword != "references";
  if (word == "not") return next == "null";
  if (word == "as") return keyword != "generated";
  return IsOneOf(word, {"constraint", "primary", "null", "unique", "check", "default", "character", "collate",
                        "references", "generated", "comment", "auto_increment", "invisible"}) &&
         (word != "character" || next == "set");
}

std::string ColumnNamed(std::string_view token, const std::vector<std::string>& columns) {
  const std::string name = UnquotedName(token);
  const auto found =
      std::ranges::find_if(columns, [&](const std::string& column) { return EqualsIgnoringCase(column, name); });
  return token[0] == '\'' || found == columns.end() ? "" : *found;
}

}  // namespace

std::string_view TextSpan(std::string_view first, std::string_view last) { return {first.begin(), last.end()}; }

std::vector<std::string_view> OuterTokens(std::string_view sql, Lexicon lexicon) {
  std::vector<std::string_view> tokens;
  int depth = 0;
  for (const std::string_view token : WholeTokens(sql, lexicon)) {
    if (depth > 0) {
      tokens.back() = TextSpan(tokens.back(), token);
    } else {
      tokens.push_back(token);
    }
    depth += static_cast<int>(token == "(") - static_cast<int>(token == ")");
  }
  return tokens;
}

std::string_view FirstBrackets(std::string_view sql, Lexicon lexicon) {
  for (const std::string_view token : OuterTokens(sql, lexicon)) {
    if (token.starts_with('(')) return token;
  }
  return {};
}

std::vector<std::string_view> ListItems(std::string_view brackets, Lexicon lexicon) {
  std::vector<std::string_view> items;
  if (brackets.size() < 2) return items;
  bool is_open = false;
  for (const std::string_view token : OuterTokens(brackets.substr(1, brackets.size() - 2), lexicon)) {
    if (token != "," && is_open) items.back() = TextSpan(items.back(), token);
    if (token != "," && !is_open) items.push_back(token);
    is_open = token != ",";
  }
  return items;
}

std::string UnquotedName(std::string_view token) {
  if (token.size() < 2 || (!IsQuote(token[0]) && token[0] != '[')) return std::string(token);
  std::string name;
  for (std::size_t i = 1; i + 1 < token.size(); ++i) {
    name += token[i];
    if (token[i] == token[0] && token[0] != '[') ++i;
  }
  return name;
}

std::vector<Clause> ColumnClauses(std::string_view definition, Lexicon lexicon) {
  const std::vector<std::string_view> tokens = OuterTokens(definition, lexicon);
  std::vector<Clause> clauses(1);
  std::string previous;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string word = FoldCase(tokens[i]);
    const std::string next = i + 1 < tokens.size() ? FoldCase(tokens[i + 1]) : "";
    if (previous != "constraint" && StartsClause(clauses.back().keyword, previous, word, next)) {
      if (clauses.back().keyword != "constraint") clauses.emplace_back();
      clauses.back().keyword = word;
    }
    std::string_view& sql = clauses.back().sql;
    sql = sql.empty() ? tokens[i] : TextSpan(sql, tokens[i]);
    previous = word;
  }
  return clauses;
}

// MySQL prints every column's name in quotes.
std::string ColumnUsed(std::string_view sql, Lexicon lexicon, const std::vector<std::string>& columns) {
  const std::vector<std::string_view> tokens = WholeTokens(sql, lexicon);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool is_call = i + 1 < tokens.size() && tokens[i + 1] == "(";
    if (!IsQuote(tokens[i][0]) && (is_call || lexicon == Lexicon::kMysql)) continue;
    if (std::string column = ColumnNamed(tokens[i], columns); !column.empty()) return column;
  }
  return "";
}

std::string ColumnUsedByTrigger(std::string_view body, Lexicon lexicon, const std::string& table,
                                const std::vector<std::string>& columns) {
  const std::vector<std::string_view> tokens = WholeTokens(body, lexicon);
  bool names_table = false;  // In the statement at hand.
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool is_of_row =
        i >= 2 && tokens[i - 1] == "." && IsOneOf(FoldCase(UnquotedName(tokens[i - 2])), {"new", "old"});
    if (std::string column = is_of_row || names_table ? ColumnNamed(tokens[i], columns) : ""; !column.empty())
      return column;
    names_table = tokens[i] != ";" && (names_table || !ColumnNamed(tokens[i], {table}).empty());
  }
  return "";
}

}  // namespace millrace::sqldb
