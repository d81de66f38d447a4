#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/batch.h"

// How values become labels and shards. Both are stored, so neither ever changes.
namespace millrace::mart {

// One spelling for equal values, also after their column has been widened. `text` is as AppendText gives it.
std::string KeyText(Kind kind, std::string text);
// `kind` is that of the table's column, which `values` may hold as text.
std::optional<std::string> KeyText(Kind kind, const Vector& values, std::size_t row);

// The shard of a key, whose parts are added in turn.
class ShardHash {
 public:
  void Add(const std::optional<std::string>& key_text);
  int Among(int shard_count) const;

 private:
  std::uint64_t state_ = 0xCBF29CE484222325;
};

}  // namespace millrace::mart
