#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

// How a dialect marks texts, names and comments. DuckDB follows PostgreSQL.
enum class Lexicon : std::uint8_t { kPostgres, kSqlite };

// A user's query, cut at each `$name` that stands outside texts, quoted names and comments.
struct QueryText {
  std::vector<std::string> pieces;  // One more than parameters.
  std::vector<std::string> parameters;

  // Drops a closing semicolon. Refuses a second statement, and brackets that would close around the query.
  static QueryText Split(std::string_view sql, Lexicon lexicon);
};

}  // namespace millrace
