#pragma once

#include <cstddef>
#include <vector>

#include "formats/table/reader.h"

// A column of printed doubles nearly always has a longer fraction than its first rows show. Looking at those columns
// alone, before the read, is quicker than to fail half way and then settle every type.
namespace millrace {

// Whether one of the columns is of that kind, and its type still a guess.
bool HasLongFractions(const TableSet& set, const std::vector<std::size_t>& columns);

// Widens the guesses of all such columns to the numbers of every row. They stay guesses.
void MeasureLongFractions(TableSet& set, std::size_t thread_count);

}  // namespace millrace
