#pragma once

#include <cstdint>
#include <vector>

#include "base/batch.h"

namespace millrace::cursors {

// The hash by which a row is remembered, over the batch's columns from `first` on. They had the types of `basis` when
// other rows were hashed, and a value keeps its hash where its type has only been widened since. It is stored, so it
// never changes.
std::uint64_t RowHash(const Batch& batch, std::size_t first, const Schema& basis, std::size_t row);

}  // namespace millrace::cursors
