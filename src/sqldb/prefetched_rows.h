#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "sdk/spool.h"

namespace millrace::sqldb {

// The rows that a source has fetched ahead of its scans, in a form of its connector's.
struct PrefetchedRows {
  // Some whole rows.
  struct Chunk {
    Spool::Extent extent;
    std::int64_t row_count = 0;
  };
  // A source adds a chunk once it has so many bytes.
  static constexpr std::size_t kChunkBytes = 256 << 10;

  void Add(std::string_view rows, std::int64_t count) {
    if (count > 0) chunks.push_back({spool->Append(rows), count});
    row_count += count;
  }
  // Whether these are all the rows that a scan with that condition needs.
  bool Serves(const std::string& wanted) const { return condition.empty() || condition == wanted; }

  std::shared_ptr<Spool> spool;
  std::string condition;  // The SQL by which the rows were chosen, or empty if they are all.
  std::vector<Chunk> chunks;
  std::int64_t row_count = 0;
};

}  // namespace millrace::sqldb
