#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "load/table_fit.h"
#include "sqldb/script.h"
#include "warehouse/journal.h"

namespace millrace::warehouse {

// A write's rows in their stage. Unless it takes the table's place, or the next run needs it to finish the load, the
// stage is dropped with this object.
class StagedLoad final : public Transaction {
 public:
  struct Job {
    TableName table;
    CursorUpdate cursors;
    sqldb::OwnSql own_sql;
    bool rebuilds = false;
    bool is_whole = false;  // The stage was made as the table is to be.
    Schema input;
    Publication publication;  // All but its tables.
    std::int64_t row_count = 0;
    std::vector<std::string> gone_columns;  // To drop once the rows are in.
    std::optional<Micros> undo_for;         // Set if the load keeps what an undo needs, for so long.
    // For an undo: the table's cursors afterwards, and what to do once the rows are in, in the same transaction.
    std::optional<std::vector<StoredCursor>> restored_cursors;
    std::function<void(Link&)> after_rows;
    std::vector<std::string> widened;  // The input's columns whose wider types the table's take.
  };

  // Makes the schema if it is missing. Drops the stages that killed runs of this flow have left for that table.
  StagedLoad(Warehouse& warehouse, Link& link, Job job);
  StagedLoad(const StagedLoad&) = delete;
  StagedLoad& operator=(const StagedLoad&) = delete;
  ~StagedLoad() override;

  Job& job() { return job_; }
  const TableName& stage() const { return stage_; }
  // Gives the name for the stage of the keys to delete, which the caller creates.
  TableName AddGoneStage();
  // The job's publication, into a table with these columns.
  Publication PublicationFor(const RemoteColumns& table) const;

  // Changes the table at once, and updates `table`, since the stage takes its types from those columns.
  void RenameColumns(Link& link, RemoteColumns& table, const std::vector<ColumnRename>& renames);

  void Prepare() override;
  void Commit() override;
  std::vector<Message> Warnings() const override { return warnings_; }

 private:
  // The table's cursors before and after the load.
  struct Cursors {
    std::vector<StoredCursor> before;
    std::vector<StoredCursor> after;

    bool AreKept() const { return !before.empty() || !after.empty(); }
  };

  void DropLeftovers(Link& link);
  void Reshape(Link& link, RemoteColumns& table);
  Cursors ReadCursors(Journal& journal) const;
  void Publish(Link& link, Journal& journal, const Cursors& cursors, Publication publication);
  void Move(Link& link, const Publication& publication);

  Warehouse& warehouse_;
  Job job_;
  TableName stage_;
  std::vector<TableName> made_;  // The tables to drop at the end.
  bool is_pending_ = false;      // True while the journal has an intent whose receipt needs those tables.
  std::vector<Message> warnings_;
};

// Stores the cursors at its commit, with no rows. It leaves alone those that another run has moved meanwhile.
// With `keeps_undo`, the table's latest load can still be undone afterwards.
std::shared_ptr<Transaction> CursorMove(Warehouse& warehouse, const TableName& table, const CursorUpdate& cursors,
                                        bool keeps_undo);

// Whether the schema of `table` has no table. Not every catalog lists the schemas themselves.
bool MayLackSchema(Link& link, const TableName& table);

// The columns that `fit` adds, as a table with rows can take them.
Schema AddedColumns(const TableFit& fit);
// The statements that give a table those columns.
Statements AdditionsSql(Warehouse& warehouse, const TableName& table, const TableFit& fit);

}  // namespace millrace::warehouse
