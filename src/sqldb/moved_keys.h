#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sqldb/table_rows.h"

namespace millrace::sqldb {

// A row that the source has given a new key is inserted under that, and deleted under the old one. This does to the
// rows that refer to it what their foreign keys would do for an update, so that the delete does not reach them.
class MovedKeys {
 public:
  // Gives the table of that name if the load has staged rows for it, and else null.
  using FindStaged = std::function<const TableRows*(const TableName&)>;

  // Looks at the referring rows, before any of the staged ones is written. Throws if a delete would reach some whose
  // foreign key does not follow an update.
  MovedKeys(TableRows& table, const FindStaged& find_staged, Evaluator& evaluator);

  // The statements to run once the table has its new rows, and before its old ones are deleted.
  const std::vector<std::string>& statements() const { return statements_; }

 private:
  void StageKeys(TableRows& table, const Rel& moved, Evaluator& evaluator);
  void RequireNoneStranded(const TableRows& table, const ForeignKey& key, const TableRows* child,
                           const std::string& values) const;
  void Follow(const TableRows& table, const ForeignKey& key, const TableRows* child);

  std::unique_ptr<SqlTable> old_keys_;  // Both stages number their rows alike.
  std::unique_ptr<SqlTable> new_keys_;
  std::vector<std::unique_ptr<SqlTable>> old_values_;
  std::vector<std::string> statements_;
};

}  // namespace millrace::sqldb
