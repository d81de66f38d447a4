#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "formats/table/column_guess.h"
#include "formats/table/rows.h"
#include "sdk/path_columns.h"

namespace millrace {

// The tables of an input's files, united by name, and how their cells become values.
struct TableSet {
  bool IsNull(const Cell& cell) const {
    return cell.kind == CellKind::kEmpty || cell.kind == CellKind::kError ||
           (!null_values.empty() && IsAmong(null_values, cell.text));
  }

  std::vector<FileTable> tables;
  std::vector<std::string> null_values;
  Notation notation;
  Schema schema;
  std::vector<Verdict> verdicts;  // One for each column, but for those of `paths`, which are last.
  PathColumns paths;
  bool is_settled = false;
};

// What a scan met that the user should know of. Safe from any thread.
class ScanNotes {
 public:
  struct Counts {
    std::int64_t short_rows = 0;
    std::int64_t empty_rows = 0;
    std::int64_t error_cells = 0;
    std::string first_error;  // Where it is, and its text.
    std::int64_t bare_formulas = 0;
    std::string first_formula;
    std::string totals;  // Where a last row looks like them.
  };

  void Add(const Counts& more);
  void Clear();
  std::vector<std::string> Warnings() const;

 private:
  mutable std::mutex mutex_;
  Counts counts_;
};

// The arguments must outlive the reader, but for `columns`.
std::unique_ptr<Reader> NewTableReader(const TableSet& set, TablePass& pass, const std::vector<std::size_t>& columns,
                                       const TimeZone& zone, ScanNotes& notes);

}  // namespace millrace
