#pragma once

#include <compare>
#include <string>
#include <vector>

#include "base/batch.h"
#include "base/convert.h"
#include "sdk/evaluator.h"

namespace millrace::cursors {

// Values of a cursor's columns, or of the first few, which lie before all that start with them. None is the beginning.
using Position = std::vector<Value>;

std::weak_ordering Order(const Position& a, const Position& b);
const Position& Later(const Position& a, const Position& b);
std::string Describe(const Position& position);

// The batches below start with a cursor's columns.

// False if one of them is NULL, NaN or infinitely great, since no cursor could move past that.
bool HasPosition(const Batch& batch, std::size_t column_count, std::size_t row);
// Of a stream that has no other columns.
Position Greatest(RowStream& rows);

// A position, ready to be compared with many rows.
class Bound {
 public:
  // Throws if a column has changed between numbers and dates.
  Bound(const Position& position, const Schema& columns);

  // Of a row that has a position, by as many columns as the bound has.
  std::weak_ordering OrderOf(const Batch& batch, std::size_t row) const;

 private:
  std::vector<Vector> values_;
};

// Why `lookback` will not do for a first column of that type. Empty if it will.
std::string LookbackMistake(const std::string& lookback, const Type& type);
Position MoveBack(const Position& position, const std::string& lookback);

}  // namespace millrace::cursors
