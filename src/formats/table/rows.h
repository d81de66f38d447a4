#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "formats/table/data_rows.h"
#include "formats/table/footer.h"
#include "formats/table/layout.h"
#include "sdk/format.h"

namespace millrace {

// A table's footer, which is looked for when a read first reaches the table's last run. Safe from any thread.
class LazyFooter {
 public:
  // `options` must outlive this.
  explicit LazyFooter(const TableOptions& options) : options_(options) {}

  const Footer& Find(const Grid& grid, const Layout& layout, const RowRun& last_run);
  // Empty unless a footer has been found and skipped.
  std::string Warning() const;

 private:
  const TableOptions& options_;
  mutable std::mutex mutex_;
  std::optional<Footer> footer_;
};

// The table in one file.
struct FileTable {
  std::unique_ptr<Grid> grid;
  Layout layout;
  std::size_t index = 0;  // Its place among the input's files.
  RowRange range;
  bool keeps_empty_rows = false;
  std::vector<std::size_t> columns;    // For each of its names, the place among those of all the files.
  std::unique_ptr<LazyFooter> footer;  // Null if none is looked for.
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
  // False at the end of the run. Throws at a footer that may be data.
  bool NextRow();

  const FileTable& table() const { return *run_.table; }
  const Row& row() const { return rows_.row(); }
  double progress() const { return run_.progress; }
  std::size_t piece() const { return run_.piece; }
  // The counts since the last call.
  DataRows::Skipped TakeSkipped() { return std::exchange(skipped_, {}); }

  // "a.csv, row 3 (line 5)".
  std::string Where() const;

 private:
  TablePass& pass_;
  TablePass::Run run_;
  DataRows rows_;
  std::int64_t footer_line_ = INT64_MAX;
  std::int64_t number_ = 0;  // Of the row, among those of its table that this cursor has met.
  std::int64_t number_before_run_ = 0;
  mutable std::optional<std::int64_t> rows_before_run_;  // Those of other threads too, once a message has needed them.
  DataRows::Skipped skipped_;
};

}  // namespace millrace
