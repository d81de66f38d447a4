#pragma once

#include <cstdint>

#include "formats/table/grid.h"
#include "formats/table/options.h"

namespace millrace {

// How clearly a row calls itself a total, in English, German or Chinese.
enum class TotalLabel : std::uint8_t {
  kNone,
  kLater,      // It has such a word, but as a later cell, where it may be a value.
  kLaterSure,  // The same, with a word such as "Summe", which is a value only in tables that have it often.
  kPhrase,     // Its first word could also be a name, as "Total Recall" is.
  kPlain,
};

TotalLabel TotalLabelOf(const Row& row, const TableOptions& options);

bool IsLabelledAsAverage(const Row& row);

}  // namespace millrace
