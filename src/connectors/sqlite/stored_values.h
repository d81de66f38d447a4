#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/batch.h"
#include "base/sqlite.h"
#include "connectors/sqlite/type_map.h"

namespace millrace::sqlite {

// Values in the forms in which SQLite is to store them, one row after another. They can be bound on another thread than
// the one that has made them.
class StoredValues {
 public:
  // Returns false for a value that a column with that affinity would change.
  bool Add(const Vector& values, std::size_t row, Affinity affinity);
  // Binds `count` values, from the one at `first` on, to the statement's parameters.
  void Bind(Statement& statement, std::size_t first, std::size_t count) const;
  void Clear();

  std::size_t size() const { return cells_.size(); }
  std::size_t bytes() const { return texts_.size() + (cells_.size() * sizeof(Cell)); }

 private:
  struct Cell {
    Storage storage = Storage::kNull;
    std::uint32_t size = 0;  // The length of a text or a blob.
    std::int64_t bits = 0;   // An integer, the bits of a double, or the offset of a text or a blob in `texts_`.
  };

  void AddInteger(std::int64_t value) { cells_.push_back({Storage::kInteger, 0, value}); }
  void AddReal(double value);
  // Adds the end of `texts_`, from `start` on, and returns it.
  std::string_view AddBytes(Storage storage, std::size_t start);
  bool AddShortDecimal(Int128 digits, int scale);
  bool AddNumber(std::string_view text, Affinity affinity);

  std::vector<Cell> cells_;
  std::string texts_;
};

}  // namespace millrace::sqlite
