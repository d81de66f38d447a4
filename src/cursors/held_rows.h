#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cursors/recognition.h"
#include "sdk/table_sink.h"

namespace millrace::cursors {

// A write's table, read back to learn what no stored cursor says.
class HeldRows {
 public:
  HeldRows(TableSink& target, Evaluator& evaluator);

  // With the names that the columns have after the write's `renamed`.
  const Rel& rows() const { return rows_; }

  struct Question {
    const RowCoder& coder;
    Rel source;                                  // The columns that the coder takes, and then all that are read.
    std::vector<std::string> names;              // What each of those is called at the source.
    std::vector<std::vector<std::string>> keys;  // Sets of columns that identify a row, the best first.
    const Doubt& doubt;
    // Leaves out rows that lie before the mark, of rows that start with the cursor's columns.
    std::function<Rel(const Rel&)> from_mark;
  };
  // The rows in doubt that the table lacks, going by the columns that have one name on both sides. Nothing if those
  // do not tell.
  std::optional<HashCounts> Lacking(const Question& question) const;

 private:
  Evaluator& evaluator_;
  std::unique_ptr<Source> source_;
  Rel rows_;
};

}  // namespace millrace::cursors
