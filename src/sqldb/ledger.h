#pragma once

#include <string>
#include <vector>

#include "sqldb/database.h"

namespace millrace::sqldb {

// One table's cursors, in the table `_millrace_loads` of its schema. docs/guarantees.md describes the format.
class Ledger {
 public:
  Ledger(SqlDatabase& database, const TableName& target);

  void CreateIfMissing();
  // Whether the table has rows, and its cursors unless someone has emptied it since they were stored.
  TableState Read();
  // Like Read, for a session that holds no lock and may have read the catalog before its snapshot.
  TableState Inspect();
  // Deletes all of the table's cursors.
  void Clear();
  // Replaces the cursors with these ids.
  void Store(const std::vector<StoredCursor>& cursors);
  // Records whether the table has rows, by which a later run tells that someone has emptied it.
  void NoteRows();

 private:
  bool HasRows();

  SqlDatabase& database_;
  TableName target_;
  TableName name_;
  std::string own_rows_;  // The FROM and WHERE clauses that choose this table's cursors.
};

}  // namespace millrace::sqldb
