#pragma once

#include <cstdint>
#include <optional>

#include "formats/csv/records.h"

namespace millrace::csv {

// What the flow says of a file.
struct Hints {
  std::string delimiter;  // One character, or empty.
  std::optional<char> quote = '"';
  std::int64_t skipped_lines = 0;
};

// How a file is written.
struct Form {
  Dialect dialect;
  std::int64_t skipped_lines = 0;  // With Excel's `sep=` line, if there is one.
};

// Looks at the first lines of `text`, which it reads from its start.
Form FindForm(TextBlocks& text, const Hints& hints);

}  // namespace millrace::csv
