// A query in any dialect, whose tables the graph of flows looks for.
#include "sql/named_tables.h"

#include <string>

#include "target.h"

namespace millrace {

// No text is refused, and a comment before the query changes nothing.
void Fuzz(std::string_view input) {
  const std::set<std::string> tables = TablesNamedIn(input);
  for (const std::string& table : tables) Require(!table.empty() && table.size() < input.size());
  Require(TablesNamedIn("/* from a */ -- join b\n" + std::string(input)) == tables);
}

}  // namespace millrace
