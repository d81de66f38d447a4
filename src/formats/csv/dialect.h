#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "formats/csv/records.h"

namespace millrace::csv {

// What the flow says of a file.
struct Hints {
  std::string delimiter;  // One character, or empty.
  std::optional<char> quote = '"';
  std::int64_t skipped_lines = 0;
  std::optional<char> escape;
  bool states_delimiter = false;  // These are set by the flow, and not by the file's ending or a default.
  bool states_quote = false;
  bool states_escape = false;
};

// How a file is written.
struct Form {
  Dialect dialect;
  std::int64_t skipped_lines = 0;    // With Excel's `sep=` line, if there is one.
  bool seems_single_quoted = false;  // No field has the dialect's quotes, and some column's all have single ones.
  std::string family;                // For Grid::Facts::dialect.
};

// Looks at the first lines of `text`, which it reads from its start.
Form FindForm(TextBlocks& text, const Hints& hints);

}  // namespace millrace::csv
