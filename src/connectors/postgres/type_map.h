#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/type.h"

// PostgreSQL's types and ours. docs/types.md has the same map as a table.
namespace millrace::postgres {

inline constexpr const char* kSystem = "postgres";

inline constexpr std::uint32_t kCharOid = 18;
inline constexpr std::uint32_t kBigintOid = 20;
inline constexpr std::uint32_t kTextOid = 25;
inline constexpr std::uint32_t kJsonOid = 114;
inline constexpr std::uint32_t kMoneyOid = 790;
inline constexpr std::uint32_t kTextArrayOid = 1009;
inline constexpr std::uint32_t kPaddedOid = 1042;  // character(n)
inline constexpr std::uint32_t kVarcharOid = 1043;
inline constexpr std::uint32_t kNumericOid = 1700;

// The binary forms that the codec knows.
enum class Wire : std::uint8_t {
  kBool,
  kInt2,
  kInt4,
  kInt8,
  kOid,
  kFloat4,
  kFloat8,
  kNumeric,
  kText,
  kJsonb,
  kBytea,
  kDate,
  kTime,
  kTimestamp,
  kUuid
};

// A numeric's declared digits. Its scale may be negative, or greater than its precision.
struct NumericLimits {
  int precision = 0;
  int scale = 0;
};

// How one column's values are encoded in a binary COPY.
struct WireType {
  Wire wire = Wire::kText;
  Type type;                      // The Millrace type, which is a list for an array.
  std::uint32_t element_oid = 0;  // For an array, the type of its elements.
  std::optional<NumericLimits> limits;
  int second_digits = 6;  // For a time or timestamp, the decimal places of its seconds.
};

// Returns nothing for a type that must travel as its text form.
std::optional<WireType> MapType(std::uint32_t oid, int modifier = -1);

// The type to create for a column that does not come from PostgreSQL.
std::string TypeToCreate(const Type& type, bool inferred);

}  // namespace millrace::postgres
