#pragma once

#include <optional>
#include <string>
#include <vector>

#include "warehouse/link.h"

namespace millrace::warehouse {

// What a warehouse can be asked about a table. Each is a query of one column, in which `{0}` is the table's quoted
// name,
// `{1}` its bare name and `{2}` its schema, all as texts. It is empty where the warehouse cannot tell.
struct Inquiries {
  std::string additions;     // Its indexes, constraints, defaults, triggers, comments and grants, each in words.
  std::string heirs;         // The tables that inherit from it.
  std::string row_security;  // Has a row if policies hide rows of it from this user.
};

// For PostgreSQL and its relatives.
Inquiries PostgresInquiries();

// Nothing if there is no such query, or the server refuses it.
std::optional<std::vector<std::string>> Inquire(Link& link, const sqldb::Dialect& dialect, const std::string& query,
                                                const TableName& table);

}  // namespace millrace::warehouse
