#pragma once

#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"
#include "load/column_constraint.h"
#include "sdk/sink.h"

// Loads rows into a table by binary COPY.
namespace millrace::postgres {

// The Millrace type to which values of type `input` are converted for this column.
Type TypeTaken(const TableColumn& column, const Type& input);

// What the column demands of values that now have the type `input`.
ColumnConstraint ConstraintOf(Session& session, const TableColumn& column, const Type& input);

// The columns of a table that a load's rows go into.
struct CopyTarget {
  Session& session;
  const Table& table;
  std::vector<TableColumn> columns;
  bool is_fresh = false;        // True if this transaction has just created or truncated the table.
  bool takes_all_rows = false;  // True if the table is known to store each row or fail, so no count need be waited for.

  // COPY takes neither a view nor a table with row security.
  bool TakesCopy() const { return table.kind != 'v' && !table.has_row_security; }
};

// One binary COPY FROM. A small one may be put off, and then shares its round trips with the statements around it.
class CopyWriter {
 public:
  // `destination` is a table with its columns, in SQL.
  CopyWriter(Session& session, const std::string& destination, bool freezes, bool may_wait);
  // Copies straight into the target.
  explicit CopyWriter(const CopyTarget& target);

  // Takes the next bytes, the header and the trailer included.
  void Write(std::string_view bytes);
  // Returns how many of the `sent` rows the table has taken.
  std::int64_t Finish(std::int64_t sent);

 private:
  Session& session_;
  std::string sql_;
  bool may_wait_;
  bool has_started_ = false;
  std::string waiting_;  // The bytes so far, until the copy has started.
};

// Copies each column of `rows`, which has its constraint's type, into the corresponding one of the target's. The
// returned load has no transaction.
Load CopyIn(const CopyTarget& destination, const Rel& rows, Evaluator& evaluator);

}  // namespace millrace::postgres
