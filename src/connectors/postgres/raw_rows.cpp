#include "connectors/postgres/raw_rows.h"

namespace millrace::postgres {

std::string_view FieldSplitter::Split(ByteReader& rows) {
  ByteReader start = rows;
  fields_.resize(rows.Take<std::uint16_t>());
  for (std::string_view& field : fields_) {
    const auto length = ByteReader(rows).Take<std::int32_t>();
    field = rows.Take(sizeof length + std::max(length, 0));
  }
  return start.Take(start.size() - rows.size());
}

void FieldSplitter::Pick(const std::vector<std::size_t>& fields, ByteWriter& out) const {
  out.Put(static_cast<std::int16_t>(fields.size()));
  for (const std::size_t field : fields) out.PutBytes(fields_.at(field));
}

}  // namespace millrace::postgres
