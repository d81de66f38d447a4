#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/session.h"
#include "sdk/connector.h"

// What the server says of its tables.
namespace millrace::mysql {

struct TableColumn {
  std::string name;
  std::string base;      // Such as `int`.
  std::string declared;  // Such as `int unsigned`.
  std::string collation;
  std::string comment;
  bool not_null = false;
  bool fills_itself = false;  // By AUTO_INCREMENT.
  std::int64_t characters = 0;
  std::int64_t bytes = 0;
  int precision = 0;
  std::optional<int> scale;
  int second_digits = 0;
  int key_part = 0;
  bool is_null_by_default = false;
  bool is_generated = false;
  bool is_invisible = false;
};

struct Table {
  TableName name;
  std::string engine;  // Empty for a view.
  std::int64_t row_estimate = 0;
};

// With its database, and in the letter case in which the server keeps it.
TableName ResolveName(Session& session, const std::string& table);
std::optional<Table> FindTable(Session& session, const TableName& name);
std::vector<BaseTable> ListTables(Session& session, bool with_views);
std::vector<TableColumn> ColumnsOf(Session& session, const TableName& table);
// Without kRowColumn.
std::vector<TableColumn> UsersColumnsOf(Session& session, const TableName& table);
// The columns of the tables that have been looked up, by their quoted names.
using KnownColumns = std::map<std::string, std::vector<TableColumn>>;
// Sets `is_instant` where it applies.
void MarkInstants(Session& session, std::vector<ResultColumn>& columns, KnownColumns& tables);
std::vector<ResultColumn> DescribeWithInstants(Session& session, const std::string& sql);
// The server's CREATE TABLE for it, with every name in backticks and no comment around what only later versions know.
std::string DefinitionOf(Session& session, const TableName& table);

// The invisible primary key of a table that needs none but for the server's rule.
inline constexpr const char* kRowColumn = "_millrace_row";
// The definition of that column. Empty unless the server takes no table without a primary key.
std::string RequiredKey(Session& session);

// Whether MariaDB keeps its old rows too.
bool IsVersioned(Session& session, const TableName& table);
// The binary log's last file, its length, the only databases that it has, and those that it lacks.
std::vector<std::string> LogStatus(Session& session);

// The views that read it, and name such a column.
std::vector<std::string> ViewsUsing(Session& session, const TableName& table, const std::string& column);

}  // namespace millrace::mysql
