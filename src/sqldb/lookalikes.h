#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sdk/evaluator.h"

namespace millrace::sqldb {

// Finds the rows whose key may equal another row's in a database. `rows` are staged, and have the key's parts and then
// their numbers. Texts look alike whatever their letter case and trailing spaces, and a key with a NULL is like no
// other. Gives nothing if so many of the `row_count` rows may look alike that their numbers are of no help.
std::optional<std::vector<std::int64_t>> FindLookalikes(const Rel& rows, std::int64_t row_count, Evaluator& evaluator);

}  // namespace millrace::sqldb
