#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/csv/field_ends.h"
#include "formats/table/grid.h"
#include "formats/text_blocks.h"

// Cuts the text of a CSV file into records and fields.
namespace millrace::csv {

struct Dialect {
  char delimiter = ',';             // Equals `newline` when lines are not split.
  char quote = '"';                 // Equals `newline` when nothing is quoted.
  char newline = '\n';              // A carriage return before a line feed is dropped.
  bool skips_spaces = false;        // Spaces after a delimiter are skipped.
  std::string delimiter_rest;       // The delimiter's other bytes, if it is not ASCII.
  std::optional<char> escape;       // Makes text of the quote, delimiter, line end or escape that follows it.
  bool doubts_backslashes = false;  // The flow does not say whether there is an escape.
};

// The length of the whole records at the start of `text`.
std::size_t WholeRecords(std::string_view text, const Dialect& dialect);

// Thrown for a quote that is never closed, after which there is no telling where rows end.
struct OpenQuote : std::exception {
  explicit OpenQuote(std::int64_t at) : line(at) {}
  std::int64_t line;
};

// Goes through a block's records. A row with more than `most_cells` is flawed.
class RecordCursor {
 public:
  RecordCursor(Block block, Dialect dialect, std::size_t most_cells);
  RecordCursor(const RecordCursor&) = delete;
  RecordCursor& operator=(const RecordCursor&) = delete;
  ~RecordCursor() = default;

  const Block& block() const { return block_; }

  // Reads the next row, and returns false at the end. The row's texts live as long as the cursor. Blank lines are left
  // out, except a last one that ends in a return alone, which is how an export marks that its last row is NULL.
  bool Next(Row& row);

 private:
  bool AtFieldEnd() const;
  std::size_t CountFoundCells() const;
  bool TakeUsualRow(Row& row);
  void TakeInnerMarks(Row& row);
  void TakeAnyRow(Row& row);
  Cell TakeBare();
  Cell TakeQuoted(Row& row);
  Cell TakeEscaped(Row& row);
  Cell TakeField(Row& row);
  void CheckBareQuotes(std::string_view text, Row& row);
  bool IsMarkOfLastNull(const char* start) const;

  Block block_;
  Dialect dialect_;
  std::size_t most_cells_;
  const char* position_;
  const char* end_;
  std::int64_t line_;
  bool has_shortcut_;            // TakeUsualRow suits the dialect.
  std::int64_t stray_line_ = 0;  // The latest row in which a quote seemed to open inside a bare field.
  bool stray_follows_digit_ = false;
  FieldEnds found_;
  std::size_t next_end_ = 0;
  std::size_t next_inner_ = 0;
  std::string unquoted_;  // The fields that had doubled quotes or escapes. It never moves.
};

}  // namespace millrace::csv
