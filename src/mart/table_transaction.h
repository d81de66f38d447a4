#pragma once

#include <list>
#include <string>
#include <vector>

#include "mart/delta_log.h"
#include "sdk/connector.h"
#include "sdk/table_fit.h"
#include "sdk/table_sink.h"

namespace millrace::mart {

// What one run does to one table: data files now, and at the commit one log entry, which is one batch.
class TableTransaction final : public Transaction {
 public:
  TableTransaction(Path folder, const Environment& environment);

  // Empty while there is no table.
  const Schema& schema() const { return schema_; }

  // With `keeps_columns` false, the next rows make the table afresh.
  void RemoveRows(bool keeps_columns);

  // Changes the table as `fit` says, and adds the rows. Returns their count.
  std::int64_t Append(const Rel& rows, const TableFit& fit, const std::shared_ptr<BadRows>& bad_rows,
                      Evaluator& evaluator);
  // Makes the cursors commit with the rows. Call it before their rows are added.
  void Follow(const CursorUpdate& cursors);

  // A writer that loses the race for a version goes on top of the winner, unless their columns conflict.
  void Commit() override;

 private:
  DataFile WriteFile(const Rel& rows, Evaluator& evaluator);
  void Rebase(Snapshot latest);
  Change Describe() const;
  std::optional<std::int64_t> StoreCursors() const;

  Path folder_;
  const Environment& environment_;
  Snapshot base_;
  Schema schema_;
  std::vector<DataFile> kept_;  // What is left of the base's files, some perhaps written again.
  std::vector<DataFile> new_;
  std::list<PendingFile> pending_;
  std::vector<CursorUpdate> cursors_;
  bool removes_rows_ = false;
  bool removes_columns_ = false;
  bool widens_ = false;
};

// Throws unless we may write to the table.
void RequireWritable(const Snapshot& snapshot, const Path& folder);

}  // namespace millrace::mart
