#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/number.h"
#include "connectors/postgres/bytes.h"
#include "connectors/postgres/type_map.h"

// The binary form of `numeric`: a count of groups, the power of 10,000 that the first stands for, a sign, the places
// to show, and the groups of four digits.
namespace millrace::postgres {

// Nothing for NaN, and for a value that does not fit.
std::optional<Int128> DecodeDecimal(ByteReader in, int precision, int scale);
std::string DecodeNumericText(ByteReader in);

void EncodeDecimal(Int128 value, int scale, ByteWriter& out);
// False if `text` is no number, or has more digits than PostgreSQL holds.
bool EncodeNumericText(std::string_view text, ByteWriter& out);

// Whether a numeric of those limits holds the number, which the server would round to its scale without a word. Only a
// double may be rounded.
bool FitsNumeric(std::string_view text, const NumericLimits& limits, bool may_round);

}  // namespace millrace::postgres
