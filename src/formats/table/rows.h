#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/table/layout.h"
#include "sdk/format.h"

namespace millrace {

// The table in one file.
struct FileTable {
  std::unique_ptr<Grid> grid;
  Layout layout;
  std::size_t index = 0;  // Its place among the input's files.
  RowRange range;
  bool keeps_empty_rows = false;
  std::vector<std::size_t> columns;  // For each of its names, the place among those of all the files.
};

// Hands out the runs of some tables in order, to any number of threads.
class TablePass {
 public:
  struct Run {
    const FileTable* table = nullptr;
    std::shared_ptr<RowRun> rows;
    std::size_t index = 0;  // Among its table's.
    double progress = 0;    // Through its table.
    std::size_t piece = 0;  // Among all.
  };

  // `tables` must outlive this.
  explicit TablePass(std::span<const FileTable> tables) : tables_(tables) {}

  // Without rows at the end.
  Run Next();
  // The run has been read to its end, and had so many data rows.
  void Finish(const Run& run, std::int64_t row_count);
  // The data rows of its table's earlier runs. Those that other threads are still reading are counted here.
  std::int64_t RowsBefore(const Run& run);
  // No more runs of this table are wanted.
  void Leave(const FileTable& table);

 private:
  struct Piece {
    std::shared_ptr<const RowRun> uncounted;
    std::int64_t row_count = 0;
  };

  std::mutex mutex_;
  std::span<const FileTable> tables_;  // Those still to end.
  std::unique_ptr<GridPass> pass_;
  std::size_t index_ = 0;
  std::vector<Piece> pieces_;
};

// How many of `thread_count` threads can share a pass.
std::size_t MostCursors(std::span<const FileTable> tables, std::size_t thread_count);

// A scan whose readers share one pass. `tables` must outlive it.
std::unique_ptr<Scan> ScanTables(std::span<const FileTable> tables, std::size_t thread_count,
                                 std::function<std::unique_ptr<Reader>(TablePass&)> new_reader);

// One thread's part of the data rows. Only a lone cursor can keep to a table's range.
class TableCursor {
 public:
  explicit TableCursor(TablePass& pass) : pass_(pass) {}

  // Moves to another run, which ends the life of this one's texts. False at the end.
  bool NextRun();
  // False at the end of the run.
  bool NextRow();

  const FileTable& table() const { return *run_.table; }
  const Row& row() const { return row_; }
  double progress() const { return run_.progress; }
  std::size_t piece() const { return run_.piece; }
  std::int64_t empty_row_count() const { return empty_row_count_; }

  // "a.csv, row 3 (line 5)".
  std::string Where() const;
  // Why the row is bad as a whole, or else the empty text.
  std::string Flaw() const;

 private:
  TablePass& pass_;
  TablePass::Run run_;
  Row row_;
  std::int64_t number_ = 0;  // Of the row, among those of its table that this cursor has met.
  std::int64_t number_before_run_ = 0;
  mutable std::optional<std::int64_t> rows_before_run_;  // Those of other threads too, once a message has needed them.
  std::int64_t empty_row_count_ = 0;
};

}  // namespace millrace
