#include "sql/query_text.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace millrace {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

// Only for a clear message. It is the database that keeps a query from changing anything.
constexpr std::array<std::string_view, 14> kChangingWords{"alter",   "attach",   "call",   "copy",   "create",
                                                          "delete",  "drop",     "grant",  "insert", "merge",
                                                          "replace", "truncate", "update", "vacuum"};

bool IsWordPart(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

std::size_t LengthThrough(std::string_view sql, std::string_view closer, std::size_t from) {
  const std::size_t found = sql.find(closer, from);
  return found == kNone ? sql.size() : found + closer.size();
}

std::size_t CommentLength(std::string_view sql, Lexicon lexicon) {
  if (sql.starts_with("--"))
    return std::min(sql.find_first_of(lexicon == Lexicon::kSqlite ? "\n" : "\r\n"), sql.size());
  if (!sql.starts_with("/*")) return 0;
  if (lexicon == Lexicon::kSqlite) return LengthThrough(sql, "*/", 2);
  std::size_t end = 2;
  for (int depth = 1; depth > 0 && end < sql.size();) {
    const std::string_view pair = sql.substr(end, 2);
    depth += static_cast<int>(pair == "/*") - static_cast<int>(pair == "*/");
    end += pair == "/*" || pair == "*/" ? 2 : 1;
  }
  return end;
}

std::size_t EscapedTextLength(std::string_view sql) {
  for (std::size_t i = 2; i < sql.size(); ++i) {
    if (sql[i] == '\\' || sql.substr(i, 2) == "''") {
      ++i;
    } else if (sql[i] == '\'') {
      return i + 1;
    }
  }
  return sql.size();
}

// A doubled quote needs no care: it reads as two texts in a row.
std::size_t TokenLength(std::string_view sql, Lexicon lexicon) {
  const bool is_postgres = lexicon == Lexicon::kPostgres;
  const char first = sql.front();
  if (first == '\'' || first == '"' || (first == '`' && !is_postgres)) return LengthThrough(sql, sql.substr(0, 1), 1);
  if (first == '[' && !is_postgres) return LengthThrough(sql, "]", 1);
  if (is_postgres && (sql.starts_with("E'") || sql.starts_with("e'"))) return EscapedTextLength(sql);
  if (first != '$' && !IsWordPart(first)) return 1;
  std::size_t end = 1;
  while (end < sql.size() && (IsWordPart(sql[end]) || (sql[end] == '$' && first != '$'))) ++end;
  const bool opens_text = is_postgres && first == '$' && sql.substr(end).starts_with('$');
  return opens_text ? LengthThrough(sql, sql.substr(0, end + 1), end + 1) : end;
}

}  // namespace

QueryText QueryText::Split(std::string_view sql, Lexicon lexicon) {
  if (sql.find('\0') != kNone) throw Error(ErrorKind::kInvalid, "The query holds a NUL character.");
  QueryText query{.pieces = {""}};
  bool started = false;
  bool ended = false;
  int depth = 0;
  while (!sql.empty()) {
    const std::size_t comment = CommentLength(sql, lexicon);
    const std::string_view token = sql.substr(0, comment > 0 ? comment : TokenLength(sql, lexicon));
    sql.remove_prefix(token.size());
    const bool is_code = comment == 0 && !Trim(token).empty() && token != ";";
    if (ended && is_code) throw Error(ErrorKind::kInvalid, "Give one query; there is a second statement after ';'.");
    if (is_code && !started && std::ranges::count(kChangingWords, FoldCase(token)) > 0) {
      throw Error(ErrorKind::kInvalid,
                  "A query is read-only here, so it cannot be {}. Use a write node to change a table.", Excerpt(token));
    }
    started = started || is_code;
    ended = ended || token == ";";
    depth += static_cast<int>(token == "(") - static_cast<int>(token == ")");
    if (depth < 0) throw Error(ErrorKind::kInvalid, "The query has a ')' that closes nothing.");
    if (token.size() > 1 && token.front() == '$' && token.find('$', 1) == kNone) {
      query.parameters.emplace_back(token.substr(1));
      query.pieces.emplace_back();
    } else if (!ended) {
      query.pieces.back() += token;
    }
  }
  if (!started) throw Error(ErrorKind::kInvalid, "The query is empty.");
  return query;
}

}  // namespace millrace
