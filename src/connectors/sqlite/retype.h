#pragma once

#include <string>
#include <vector>

#include "base/sqlite.h"
#include "sql/statements.h"

namespace millrace::sqlite {

// The statements that declare other types for columns of a table. SQLite has no ALTER for that, so they edit the text
// that it keeps of the table. They leave the rows alone, which must be valid under the new types as they are stored.
std::vector<std::string> RetypeSql(const Database& database, const std::string& table,
                                   const std::vector<ColumnDefinition>& columns);

}  // namespace millrace::sqlite
