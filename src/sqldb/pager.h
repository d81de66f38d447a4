#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sdk/read_options.h"
#include "sql/predicate.h"
#include "sqldb/dialect.h"

// The statements of a read.
namespace millrace::sqldb {

// The condition, or empty if it lets every row through. `test_sql` writes one test of a column, or gives nothing.
std::string ConditionSql(const Predicate& filter, const std::function<std::string(const Predicate& test)>& test_sql);
// Such a test in standard SQL.
std::string TestSql(const Predicate& test, const std::string& column, const Dialect& dialect);

// The places of the columns that a read goes by, or none to read in one query. Throws if pages must be and cannot.
std::vector<std::size_t> PageKey(const Paging& paging, const Schema& schema);

struct PageColumn {
  std::string value;    // What is ordered and compared.
  std::string literal;  // What makes the server write a value as a literal, with `{}` for that value.
};

struct Select {
  std::string with;  // Opens each statement.
  std::string items;
  std::string from;
  std::string condition;
  std::optional<std::int64_t> limit;
  std::vector<PageColumn> key;
  std::int64_t page_size = 0;
};

// Cuts a read into ranges of its key, which on one snapshot cover each row once. Rows with a NULL in the key come last.
class Pager {
 public:
  using Ask = std::function<TextRows(const std::string& sql)>;

  Pager(Select select, const Dialect& dialect) : select_(std::move(select)), dialect_(dialect) {}

  // Nothing after the last. It may `ask` where the page ends.
  std::optional<std::string> NextPage(const Ask& ask);

 private:
  std::string Sql(const std::string& items, std::vector<std::string> conditions) const;
  std::string Beyond(const std::vector<std::string>& bound, char direction, bool inclusive) const;
  std::string BoundSql(const std::vector<std::string>& conditions) const;

  Select select_;
  const Dialect& dialect_;
  std::vector<std::string> reached_;
  bool has_ended_ = false;
};

}  // namespace millrace::sqldb
