#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "sdk/evaluator.h"
#include "warehouse/remote_column.h"

namespace millrace::warehouse {

// Passes on a stream's rows, and throws for the first that has a value which its column would not keep. Checking them
// here, and not in their tree, lets the columns that no node changes go past the engine.
class CheckedRows final : public RowStream {
 public:
  // `columns` must outlive this.
  CheckedRows(std::unique_ptr<RowStream> rows, const RemoteColumns& columns);

  const Batch* Next() override;
  // The count of the rows that have been passed on.
  std::int64_t row_count() const { return row_count_; }

 private:
  bool TakesAll(std::size_t column, const Vector& values, std::size_t count) const;

  std::unique_ptr<RowStream> rows_;
  const RemoteColumns& columns_;
  std::vector<ColumnConstraint> constraints_;
  std::int64_t row_count_ = 0;
};

}  // namespace millrace::warehouse
