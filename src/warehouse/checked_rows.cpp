#include "warehouse/checked_rows.h"

#include <utility>

namespace millrace::warehouse {
namespace {

// Whether `objection` takes the least and the greatest of the values, and with them all that lie between.
template <typename T>
bool TakesExtremes(const Objection& objection, const Vector& values, std::size_t count) {
  std::size_t first = 0;
  while (first < count && values.IsNull(first)) ++first;
  if (first == count) return true;
  std::pair least(values.Get<T>(first), first);
  std::pair greatest = least;
  for (std::size_t row = first; row < count; ++row) {
    if (values.IsNull(row)) continue;
    const auto value = values.Get<T>(row);
    if (value < least.first) least = {value, row};
    if (value > greatest.first) greatest = {value, row};
  }
  return objection(values, least.second).empty() && objection(values, greatest.second).empty();
}

}  // namespace

CheckedRows::CheckedRows(std::unique_ptr<RowStream> rows, const RemoteColumns& columns)
    : rows_(std::move(rows)), columns_(columns) {
  for (const RemoteColumn& column : columns) constraints_.push_back(column.AsConstraint());
}

bool CheckedRows::TakesAll(std::size_t column, const Vector& values, std::size_t count) const {
  const Objection& objection = constraints_[column].objection;
  for (std::size_t row = 0; constraints_[column].not_null && row < count; ++row) {
    if (values.IsNull(row)) return false;
  }
  if (!objection) return true;
  const Type& type = values.type();
  const Limits& limits = columns_[column].limits;
  if (type.kind == Kind::kInteger) return TakesExtremes<std::int64_t>(objection, values, count);
  if (type.kind == Kind::kDate) return TakesExtremes<Days>(objection, values, count);
  if (type.HasDate() && limits.second_digits >= 6 && !limits.time_objection)
    return TakesExtremes<Micros>(objection, values, count);
  for (std::size_t row = 0; row < count; ++row) {
    if (!values.IsNull(row) && !objection(values, row).empty()) return false;
  }
  return true;
}

const Batch* CheckedRows::Next() {
  const Batch* batch = rows_->Next();
  if (batch == nullptr) return nullptr;
  bool takes_all = true;
  for (std::size_t i = 0; takes_all && i < columns_.size(); ++i)
    takes_all = TakesAll(i, batch->columns[i], batch->row_count);
  for (std::size_t row = 0; !takes_all && row < batch->row_count; ++row) {
    const std::int64_t number = row_count_ + static_cast<std::int64_t>(row) + 1;
    for (std::size_t i = 0; i < columns_.size(); ++i)
      RequireTaken(constraints_[i], columns_[i].column.name, batch->columns[i], row, number);
  }
  row_count_ += static_cast<std::int64_t>(batch->row_count);
  return batch;
}

}  // namespace millrace::warehouse
