#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sql/predicate.h"
#include "sql/rel.h"

namespace millrace {

// How a table's rows lie, as far as a join can use that.
struct Distribution {
  bool is_dimension = false;
  int shard_count = 0;                 // 0 unless it is sharded.
  std::vector<std::size_t> shard_key;  // Places in its schema.
  std::string why_not;                 // If it is declared sharded and cannot be read so. Follows its name.
};

// One version of a table that is kept in files, among which each statement chooses its own.
class StoredTable {
 public:
  struct Choice {
    Rel rows;
    std::int64_t file_count = 0;
    std::int64_t left_out = 0;  // Files.
  };

  virtual ~StoredTable() = default;

  virtual std::string Name() const = 0;
  virtual Distribution Spread() = 0;
  // If it is known without opening a file.
  virtual std::optional<std::int64_t> RowCount() = 0;
  // At least the rows that match, of one shard or of all.
  virtual Choice Choose(const Predicate& filter, std::optional<int> shard) = 0;
};

// The table whose rows these are, one for one. Null if there is none.
StoredTable* TableBehind(const Rel& rows);

// How a join can use the way in which its inputs are stored.
struct JoinMethod {
  int shard_count = 0;  // 0 unless it goes shard by shard.
  bool is_accelerated = false;
  std::vector<Rel> shared;     // The dimensions that every shard meets.
  std::string description;     // Follows the join's name.
  std::int64_t row_count = 0;  // Of the largest sharded table.
};

JoinMethod MethodOf(const Rel& join, const std::function<bool(const Rel&)>& is_staged);

}  // namespace millrace
