#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "connectors/postgres/bytes.h"
#include "connectors/postgres/copy_codec.h"

// Rows as a binary COPY has them, one after another, without its header and trailer. Nothing here decodes a value.
namespace millrace::postgres {

// The header that has no flags and no extensions, and the trailer.
inline constexpr std::string_view kCopyHeader{"PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19};
inline constexpr std::string_view kCopyTrailer{"\377\377", 2};

// Takes some whole rows.
using TakeRawRows = std::function<void(std::string_view rows, std::int64_t count)>;

// Cuts rows into their fields.
class FieldSplitter {
 public:
  // Takes the next row off `rows`, and returns all of its bytes.
  std::string_view Split(ByteReader& rows);
  bool IsNull(std::size_t field) const { return ByteReader(fields_.at(field)).Take<std::int32_t>() < 0; }
  // Writes a row with those fields of the latest one.
  void Pick(const std::vector<std::size_t>& fields, ByteWriter& out) const;

 private:
  std::vector<std::string_view> fields_;  // Each starts with its length.
};

}  // namespace millrace::postgres
