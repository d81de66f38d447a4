#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/packed.h"
#include "sdk/evaluator.h"

namespace millrace::scripts {

// A node's rows in memory, by key. Keys are equal when they are spelled alike, so 7, 7.0 and '7' are one key.
class LookupCache {
 public:
  // Throws for a repeated key. A row with a NULL key is never found.
  LookupCache(const Schema& schema, std::vector<std::size_t> keys, RowStream& rows, TimeZone zone);

  // A struct. Throws unless there is one value for each key.
  std::optional<Packed> Find(const std::vector<Packed>& values) const;
  // The same for the same rows, in any order.
  std::string Digest() const;

 private:
  // Nothing if a value is NULL.
  std::optional<std::string> KeyOf(const std::vector<Packed>& values) const;

  std::vector<std::size_t> keys_;
  TimeZone zone_;
  Packer rows_;
  std::unordered_map<std::string, std::size_t> offsets_;
};

}  // namespace millrace::scripts
