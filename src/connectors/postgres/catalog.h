#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/session.h"
#include "sdk/connector.h"
#include "sql/statements.h"

// What the server says of its tables and types.
namespace millrace::postgres {

struct Table {
  std::string oid;
  TableName name;   // With its schema.
  char kind = 'r';  // pg_class.relkind
  bool has_row_security = false;
  bool is_in_hierarchy = false;  // A partition, or a parent or child by inheritance.
  bool has_heirs = false;        // By inheritance, and not as partitions.
  bool includes_heirs = false;   // A load answers for their rows too.
};

// A type with its domains resolved.
struct BaseType {
  Oid oid = 0;
  int modifier = -1;
  bool is_enum = false;
  bool is_array = false;
  std::string name;           // In SQL, without the modifier.
  std::string modified_name;  // With it.
};

struct TableColumn {
  std::string name;
  BaseType type;
  std::string comment;
  bool not_null = false;
  int key_part = 0;
};

std::optional<Table> FindTable(Session& session, const TableName& name);
// Or partitions.
bool HasHeirs(Session& session, const Table& table);
// The ids of the table and of all its heirs or partitions, as a query with the table's id for $1.
inline constexpr const char* kTreeSql =
    "WITH RECURSIVE t(id) AS (SELECT $1::oid UNION SELECT inhrelid FROM pg_inherits JOIN t ON inhparent = id) "
    "SELECT id FROM t";
// Whether a trigger or rule could send an inserted row to another table.
bool MayRouteRows(Session& session, const Table& table);
// Whether a write with that `heirs` answers for the rows of the table's heirs.
bool IncludesHeirs(Session& session, const Table& table, std::optional<Heirs> choice);
// As a flow would name them.
std::vector<std::string> TableNames(Session& session);
// A partitioned table counts, and its partitions do not.
std::vector<BaseTable> BaseTables(Session& session);
std::vector<TableColumn> ColumnsOf(Session& session, const Table& table);

// Whether a table that the session has locked was truncated, rewritten or created after its snapshot, to which the
// table would look empty.
bool HasLockedNewerTable(Session& session);

// Whether an insert stores just the rows that it is given: no trigger, rule or policy has a say.
bool TakesRowsPlainly(Session& session, const Table& table);
// The columns of its one unique index, if that compares them as they do themselves, and at once. Otherwise none, as
// for a table with a constraint that some of its rows may break.
std::vector<std::string> SoleUniqueKey(Session& session, const Table& table);
// Whether it has an index of all its rows on these parts, which are spelled as Dialect::IndexParts spells them.
bool HasPlainIndex(Session& session, const Table& table, const std::string& parts);
// As the server last found it.
double EstimatedRowCount(Session& session, const Table& table);

struct ResultType {
  BaseType base;
  std::string declared;  // In SQL, as the column was created.
};
std::vector<ResultType> TypesOf(Session& session, const std::vector<ResultColumn>& columns);

// What stands in the way of dropping the table, in words.
std::vector<std::string> Dependents(Session& session, const Table& table);
// The statements that give another table, named in SQL, the same privileges.
std::vector<std::string> GrantsLike(Session& session, const Table& table, const std::string& other);

struct Reference {
  std::string table;
  bool follows_deletes = false;  // By CASCADE, SET NULL or SET DEFAULT.
  bool is_own = false;           // The table refers to itself.
};
// The foreign keys that point at it, or at a partition or an heir that a load answers for.
std::vector<Reference> ReferencesTo(Session& session, const Table& table);

}  // namespace millrace::postgres
