#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sql/statements.h"

// A table's constraints, as far as a load needs them. Expressions are the database's own SQL over the table's columns.
namespace millrace::sqldb {

// What a foreign key does to its rows when the values that they refer to are updated.
enum class OnUpdate : std::uint8_t { kRefuse, kCascade, kSetNull, kSetDefault };

// The action that SQL spells with these words, such as `SET NULL`.
inline OnUpdate OnUpdateOf(std::string_view words) {
  if (words == "CASCADE") return OnUpdate::kCascade;
  if (words == "SET NULL") return OnUpdate::kSetNull;
  return words == "SET DEFAULT" ? OnUpdate::kSetDefault : OnUpdate::kRefuse;
}

struct ForeignKey {
  TableName table;
  std::vector<std::string> columns;
  TableName parent;
  std::vector<std::string> parent_columns;
  bool follows_deletes = false;  // The key has ON DELETE CASCADE, SET NULL or SET DEFAULT.
  OnUpdate on_update = OnUpdate::kRefuse;

  bool HasAction() const { return follows_deletes || on_update != OnUpdate::kRefuse; }
};

struct UniqueKey {
  std::vector<std::string> parts;
  std::string where;  // Empty unless the key holds only among some rows.
  bool is_primary = false;
};

// A check with its name, which may be empty, or a generated column with its expression.
struct NamedSql {
  std::string name;
  std::string sql;
  bool is_of_type = false;  // The check comes with a column's type, as that of a domain does.
};

struct Constraints {
  std::vector<ForeignKey> foreign_keys;
  std::vector<UniqueKey> unique_keys;
  std::vector<NamedSql> checks;
  std::vector<NamedSql> generated;
  bool has_others = false;  // True if a constraint of another kind, such as an exclusion, may refuse a row.
};

// The foreign keys that point at a table.
struct Referrers {
  std::vector<ForeignKey> keys;
  bool is_complete = true;  // False if tables that the user cannot see may have more.
};

// When a database checks its foreign keys.
enum class KeyChecks : std::uint8_t {
  kAfterStatement,  // The checks cannot be suspended, and one statement can change several tables.
  kAfterRow,        // The checks can be suspended.
  kOnRequest,       // Only SqlDatabase::DeleteChecked checks them.
};

}  // namespace millrace::sqldb
