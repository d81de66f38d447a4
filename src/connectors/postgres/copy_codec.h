#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/batch.h"
#include "base/calendar.h"
#include "base/message.h"
#include "connectors/postgres/bytes.h"
#include "connectors/postgres/type_map.h"

// PostgreSQL's binary COPY format, to and from vectors. Nothing here touches the network.
namespace millrace::postgres {

inline constexpr std::string_view kCopySignature{"PGCOPY\n\377\r\n\0", 11};

// PostgreSQL counts dates and timestamps from the start of the year 2000.
inline constexpr Days kEpochDays = 10'957;
inline constexpr Micros kEpochMicros = kEpochDays * kMicrosPerDay;

struct WireColumn {
  std::string name;
  WireType type;
};

// Decodes the messages of a binary COPY TO into batches.
class CopyDecoder {
 public:
  explicit CopyDecoder(std::vector<WireColumn> columns) : columns_(std::move(columns)) {}

  // Takes one message of COPY TO, which is one row, and lends its texts to the batch. False for the message that ends
  // the data. Throws GuessFailed for a decimal that is NaN, or an array that is not a plain list.
  bool Decode(std::string_view message, Batch& batch, std::size_t row);
  // Like Decode, but takes the next of several rows off `in`, which has no header.
  bool DecodeRow(ByteReader& in, Batch& batch, std::size_t row);
  // Prepares for the messages of another COPY. If its rows do not follow on from those so far, `first_block` is the
  // table's disk block from which errors count them.
  void Restart(std::optional<std::int64_t> first_block = std::nullopt);

 private:
  void NoteTooLate(Batch& batch, std::size_t column, std::size_t row) const;

  std::vector<WireColumn> columns_;
  std::optional<std::int64_t> first_block_;
  std::int64_t row_count_ = 0;
  bool has_header_ = false;
};

// Tells why a value that is not NULL would not arrive as it is. The message is empty if it would.
Message ObjectionTo(const WireType& wire, const Vector& values, std::size_t row);

// Encodes rows for a binary COPY FROM. Each vector has its column's type, except that any number may go to a numeric.
// Encode throws for a value that the column would change.
class CopyEncoder {
 public:
  // The output starts with the header.
  explicit CopyEncoder(std::vector<WireColumn> columns);

  void Encode(const Batch& batch, std::size_t row);
  void Finish() { out_.Put<std::int16_t>(-1); }

  ByteWriter& output() { return out_; }
  std::int64_t row_count() const { return row_count_; }

 private:
  [[noreturn]] void Refuse(const WireColumn& column, const Vector& values, std::size_t row) const;
  void PutField(const WireColumn& column, const Vector& values, std::size_t row);
  void PutArray(const WireColumn& column, const Vector& lists, std::size_t row);

  std::vector<WireColumn> columns_;
  ByteWriter out_;
  std::int64_t row_count_ = 0;
};

}  // namespace millrace::postgres
