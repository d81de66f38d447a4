#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/session.h"
#include "sdk/connector.h"

// Queries of MySQL's catalog, about tables and columns.
namespace millrace::mysql {

struct TableColumn {
  std::string name;
  std::string base;      // The type's first word, such as `int`.
  std::string declared;  // The whole type, such as `int unsigned`.
  std::string collation;
  std::string comment;
  bool not_null = false;
  bool fills_itself = false;  // The column has AUTO_INCREMENT.
  std::int64_t characters = 0;
  std::int64_t bytes = 0;
  int precision = 0;
  std::optional<int> scale;
  int second_digits = 0;
  int key_part = 0;
  bool is_null_by_default = false;
  bool is_generated = false;
  bool is_invisible = false;
  std::string sequence;  // The sequence of MariaDB's that is the column's default, in SQL.
};

struct Table {
  TableName name;
  std::string engine;  // Empty for a view.
  std::int64_t row_estimate = 0;
};

// Returns the table's name with its database, in the letter case in which the server keeps it.
TableName ResolveName(Session& session, const std::string& table);
// Makes the session's catalog track the tables, which are named as in a flow, and each one's table of cursors.
void TrackTables(Session& session, const std::vector<std::string>& tables);
std::optional<Table> FindTable(Session& session, const TableName& name);
std::vector<BaseTable> ListTables(Session& session, bool with_views);
std::vector<TableColumn> ColumnsOf(Session& session, const TableName& table);
// Returns the table's columns without kRowColumn.
std::vector<TableColumn> UsersColumnsOf(Session& session, const TableName& table);
// The columns of the tables that have been looked up, by the tables' quoted names.
using KnownColumns = std::map<std::string, std::vector<TableColumn>>;
// Sets `is_instant` of each DATETIME column that comes from one that HoldsInstants.
void MarkInstants(Session& session, std::vector<ResultColumn>& columns, KnownColumns& tables);
std::vector<ResultColumn> DescribeWithInstants(Session& session, const std::string& sql);
// Returns the table's CREATE TABLE, with every name in backticks and without the comments that mark later syntax.
std::string DefinitionOf(Session& session, const TableName& table);

// The invisible primary key of a table that needs none but for the server's rule.
inline constexpr const char* kRowColumn = "_millrace_row";
// Returns the definition of kRowColumn if the server demands a primary key of every table, and otherwise nothing.
std::string RequiredKey(Session& session);

// Whether the table has MariaDB's system versioning, which keeps its old rows too.
bool IsVersioned(Session& session, const TableName& table);
// Returns the binary log's last file, that file's length, the only databases that are logged, and those that are not.
std::vector<std::string> LogStatus(Session& session);

// Returns the views that read the table and name that column.
std::vector<std::string> ViewsUsing(Session& session, const TableName& table, const std::string& column);

}  // namespace millrace::mysql
