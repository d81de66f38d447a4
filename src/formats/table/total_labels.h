#pragma once

#include <cstdint>

#include "formats/table/grid.h"
#include "formats/table/options.h"

namespace millrace {

// How clearly a row calls itself a total, in English, German or Chinese.
enum class TotalLabel : std::uint8_t {
  kNone,
  kLater,   // It has such a word, but not as its first word.
  kPhrase,  // Its first word could also be a name, as "Total Recall" is.
  kPlain,
};

TotalLabel TotalLabelOf(const Row& row, const TableOptions& options);

}  // namespace millrace
