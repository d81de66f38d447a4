#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/file.h"
#include "formats/table/grid.h"
#include "sdk/spool.h"

namespace millrace {

// A pass over so many runs, each of which is opened by its number.
using OpenRun = std::function<std::unique_ptr<RowRun>(std::size_t index)>;
std::unique_ptr<GridPass> PassOverRuns(std::size_t count, OpenRun open);

// Cells that were costly to find, kept in a form that is cheap to read again, on any number of threads.
class StoredGrid final : public Grid {
 public:
  static constexpr std::uint64_t kMostBytes = std::uint64_t{4} << 30;

  struct Run {
    Spool::Extent extent;
    std::int64_t line_before = 0;  // The line of the previous run's last row.
    bool is_last = false;
  };

  struct Full : std::exception {};

  // `spool` must outlive this.
  StoredGrid(Spool& spool, Facts facts);

  // Makes EndRow throw Full once it has ended so many rows.
  void LimitRows(std::int64_t count) { rows_left_ = count; }

  // Adds a cell to the present row. Empty cells need not be added.
  void Add(std::size_t column, const Cell& cell);
  // Ends the present row. A row with no cells is left out.
  void EndRow(std::int64_t line);

  // Call this after the last row.
  void Finish();

  std::unique_ptr<GridPass> Start() const override;

 private:
  Spool& spool_;
  std::vector<Run> runs_;
  std::string bytes_;
  std::int64_t line_before_ = 0;  // The line of the last row in `runs_`.
  std::size_t run_end_ = 0;       // Where the next run ends in `bytes_`, once it is full.
  std::int64_t run_end_line_ = 0;
  std::size_t row_start_ = 0;
  std::size_t width_ = 0;
  std::int64_t rows_left_ = INT64_MAX;
  std::uint64_t stored_bytes_ = 0;
};

}  // namespace millrace
