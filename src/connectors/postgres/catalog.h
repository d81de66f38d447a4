#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/session.h"
#include "sdk/connector.h"
#include "sql/statements.h"

// Queries of PostgreSQL's catalog, about tables, columns and types.
namespace millrace::postgres {

struct Table {
  std::string oid;
  TableName name;   // Always has its schema.
  char kind = 'r';  // pg_class.relkind
  bool has_row_security = false;
  bool is_in_hierarchy = false;  // The table is a partition, or a parent or child by inheritance.
  bool has_heirs = false;        // Other tables inherit from it. Partitions do not count.
  bool includes_heirs = false;   // A load deletes and matches the rows of the heirs too.
};

// A type with its domains resolved.
struct BaseType {
  Oid oid = 0;
  int modifier = -1;
  bool is_enum = false;
  bool is_array = false;
  std::string name;           // The type in SQL, without its modifier.
  std::string modified_name;  // The type in SQL, with its modifier.
};

struct TableColumn {
  std::string name;
  BaseType type;
  std::string comment;
  bool not_null = false;
  int key_part = 0;
  bool is_generated = false;
  bool has_domain = false;  // The column is declared with a domain, whose base type is `type`.
};

std::optional<Table> FindTable(Session& session, const TableName& name);
// Whether the table has heirs or partitions.
bool HasHeirs(Session& session, const Table& table);
// The ids of the table and of all its heirs or partitions, as a query with the table's id for $1.
inline constexpr const char* kTreeSql =
    "WITH RECURSIVE t(id) AS (SELECT $1::oid UNION SELECT inhrelid FROM pg_inherits JOIN t ON inhparent = id) "
    "SELECT id FROM t";
// Whether a trigger or rule could send an inserted row to another table.
bool MayRouteRows(Session& session, const Table& table);
// Whether a write whose `heirs` setting is `choice` deletes and matches the rows of the table's heirs.
bool IncludesHeirs(Session& session, const Table& table, std::optional<Heirs> choice);
// The names of all tables and views, as a flow would write them.
std::vector<std::string> TableNames(Session& session);
// The tables that `copy` reads. A partitioned table is among them, and its partitions are not.
std::vector<BaseTable> BaseTables(Session& session);
std::vector<TableColumn> ColumnsOf(Session& session, const Table& table);

// Whether a table that the session has locked was truncated, rewritten or created after its snapshot, to which the
// table would look empty.
bool HasLockedNewerTable(Session& session);

// Whether an insert stores just the rows that it is given: no trigger, rule or policy has a say.
bool TakesRowsPlainly(Session& session, const Table& table);
// The columns of the table's one unique index, if that is checked at once and compares as the columns themselves do.
// Empty otherwise, and for a table with a constraint that has not been validated.
std::vector<std::string> SoleUniqueKey(Session& session, const Table& table);
// Whether the table has an index of all its rows on these parts, which are spelled as by Dialect::IndexParts.
bool HasPlainIndex(Session& session, const Table& table, const std::string& parts);
// The table's count of rows, as of the server's latest ANALYZE or VACUUM.
double EstimatedRowCount(Session& session, const Table& table);

struct ResultType {
  BaseType base;
  std::string declared;  // The type in SQL, as the column was created.
};
std::vector<ResultType> TypesOf(Session& session, const std::vector<ResultColumn>& columns);

// The objects that prevent dropping the table, as the server describes them.
std::vector<std::string> Dependents(Session& session, const Table& table);
// The statements that give the table `other`, which is named in SQL, the privileges of `table`.
std::vector<std::string> GrantsLike(Session& session, const Table& table, const std::string& other);

}  // namespace millrace::postgres
