#include "connectors/postgres/copy_codec.h"
#include "connectors/postgres/numeric.h"
#include "load/table_fit.h"
#include "sdk/source.h"

namespace millrace::postgres {
namespace {

// The last thirty of PostgreSQL's 294,276 years lie past our timestamps.
struct TooLate : std::exception {};

Days DateFrom(std::int32_t days) {
  if (days == INT32_MAX || days == INT32_MIN) return days > 0 ? kInfiniteDate : -kInfiniteDate;
  if (days >= kInfiniteDate - kEpochDays) FailOnBadBytes();
  return days + kEpochDays;
}

Micros TimestampFrom(std::int64_t micros) {
  if (micros == INT64_MAX || micros == INT64_MIN) return micros > 0 ? kInfiniteTimestamp : -kInfiniteTimestamp;
  if (micros >= kInfiniteTimestamp - kEpochMicros) throw TooLate();
  return micros + kEpochMicros;
}

[[gnu::always_inline]] inline void SetNumeric(ByteReader in, Vector& out, std::size_t row) {
  const Type& type = out.type();
  if (type.kind == Kind::kNumeric) return out.SetText(row, DecodeNumericText(in));
  const auto value = DecodeDecimal(in, type.precision, type.scale);
  if (!value) throw GuessFailed();
  out.SetExact(row, *value);
}

[[gnu::always_inline]] inline void SetScalar(Wire wire, ByteReader in, Vector& out, std::size_t row) {
  switch (wire) {
    case Wire::kBool: out.Set(row, in.Take<std::uint8_t>() != 0); break;
    case Wire::kInt2: out.Set<std::int64_t>(row, in.Take<std::int16_t>()); break;
    case Wire::kInt4: out.Set<std::int64_t>(row, in.Take<std::int32_t>()); break;
    case Wire::kOid: out.Set<std::int64_t>(row, in.Take<std::uint32_t>()); break;
    case Wire::kInt8:
    case Wire::kTime: out.Set(row, in.Take<std::int64_t>()); break;
    case Wire::kFloat4: out.Set(row, WidenFloat(in.Take<float>())); break;
    case Wire::kFloat8: out.Set(row, in.Take<double>()); break;
    case Wire::kNumeric: SetNumeric(in, out, row); break;
    case Wire::kDate: out.Set(row, DateFrom(in.Take<std::int32_t>())); break;
    case Wire::kTimestamp: out.Set(row, TimestampFrom(in.Take<std::int64_t>())); break;
    case Wire::kJsonb:
      if (in.Take<std::uint8_t>() != 1) FailOnBadBytes();  // The version of its format.
      [[fallthrough]];
    case Wire::kText:
    case Wire::kBytea: out.LendText(row, in.Take(in.size())); break;
    case Wire::kUuid: {
      const Uint128 high = in.Take<std::uint64_t>();
      out.SetUuid(row, (high << 64) | in.Take<std::uint64_t>());
    }
  }
}

void SetArray(Wire wire, ByteReader in, Vector& out, std::size_t row);

[[gnu::always_inline]] inline void SetField(Wire wire, ByteReader& in, Vector& out, std::size_t row) {
  const auto length = in.Take<std::int32_t>();
  if (length < 0) {
    out.SetNull(row);
  } else if (out.type().kind == Kind::kList) {
    SetArray(wire, ByteReader(in.Take(length)), out, row);
  } else {
    SetScalar(wire, ByteReader(in.Take(length)), out, row);
  }
}

void SetArray(Wire wire, ByteReader in, Vector& out, std::size_t row) {
  const auto dimensions = in.Take<std::int32_t>();
  in.Take(8);  // Whether there are NULLs, and the elements' type.
  const std::size_t count = dimensions == 0 ? 0 : in.Take<std::uint32_t>();
  if (dimensions > 1 || (dimensions == 1 && in.Take<std::int32_t>() != 1)) throw GuessFailed();
  if (count > in.size()) FailOnBadBytes();
  const Elements elements = out.AddElements(row, count);
  for (std::size_t i = 0; i < count; ++i) SetField(wire, in, out.child(), elements.first + i);
}

}  // namespace

void CopyDecoder::Restart(std::optional<std::int64_t> first_block) {
  has_header_ = false;
  first_block_ = first_block;
  if (first_block) row_count_ = 0;
}

void CopyDecoder::NoteTooLate(Batch& batch, std::size_t column, std::size_t row) const {
  Vector& values = batch.columns[column];
  if (values.type().IsNested()) values.AddElements(row, 0);
  values.SetNull(row);
  Message reason("postgres.timestamp_too_late",
                 "The timestamp lies past the year 294246. Read it as text with a sql node.");
  if (first_block_)
    reason =
        reason.Then(Message("postgres.rows_from_block", "Rows count from block {block} of the table.", *first_block_));
  batch.faults.push_back({row, column, "past the year 294246", BadValue(columns_[column].name, row_count_, reason)});
}

bool CopyDecoder::Decode(std::string_view message, Batch& batch, std::size_t row) {
  ByteReader in(message);
  if (!has_header_) {
    if (in.Take(kCopySignature.size()) != kCopySignature || in.Take<std::uint32_t>() >> 16 != 0) FailOnBadBytes();
    in.Take(in.Take<std::uint32_t>());  // Extensions, which a reader may skip.
    has_header_ = true;
    if (in.size() == 0) return false;
  }
  const bool is_row = DecodeRow(in, batch, row);
  if (is_row && in.size() > 0) FailOnBadBytes();
  return is_row;
}

bool CopyDecoder::DecodeRow(ByteReader& in, Batch& batch, std::size_t row) {
  const auto field_count = in.Take<std::int16_t>();
  if (field_count == -1) return false;
  if (field_count != std::ssize(columns_)) FailOnBadBytes();
  ++row_count_;
  auto values = batch.columns.begin();
  for (const WireColumn& column : columns_) {
    try {
      SetField(column.type.wire, in, *values++, row);
    } catch (const TooLate&) {
      NoteTooLate(batch, &column - columns_.data(), row);
    }
  }
  return true;
}

}  // namespace millrace::postgres
