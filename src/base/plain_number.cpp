#include "base/plain_number.h"

#include <array>
#include <limits>

namespace millrace {
namespace {

constexpr auto kPowersOfFive = [] {
  std::array<std::uint64_t, 28> powers{1};  // The last one that 63 bits hold.
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 5;
  return powers;
}();

int BitCount(std::uint64_t number) { return std::numeric_limits<std::uint64_t>::digits - std::countl_zero(number); }

}  // namespace

// The number is digits / 5^places / 2^places. The first division is scaled to give a double's 53 bits, and its
// remainder is then the double's distance from the number.
bool PlainNumber::ToDouble(double& value) const {
  constexpr int kBits = std::numeric_limits<double>::digits;
  constexpr int kExponentBias = std::numeric_limits<double>::max_exponent - 1;
  if (places >= std::ssize(kPowersOfFive)) return false;
  value = is_negative ? -0.0 : 0.0;
  if (digits == 0) return true;
  const std::uint64_t divisor = kPowersOfFive[places];
  int shift = kBits - 1 + BitCount(divisor) - BitCount(digits);
  if (shift < 0) return false;
  if ((Uint128{digits} << shift) < (Uint128{divisor} << (kBits - 1))) ++shift;
  const Uint128 scaled = Uint128{digits} << shift;
  const auto below = static_cast<std::uint64_t>(scaled / divisor);
  const std::uint64_t rest = static_cast<std::uint64_t>(scaled) - (below * divisor);
  const bool rounds_up = 2 * rest > divisor;  // The divisor is odd, so there is no tie.
  const std::uint64_t distance = rounds_up ? divisor - rest : rest;
  if (2 * Uint128{distance} >= Uint128{1} << shift) return false;  // Half of the last digit, or more.
  const auto unit = std::bit_cast<double>(static_cast<std::uint64_t>(kExponentBias - shift - places) << (kBits - 1));
  value = static_cast<double>(static_cast<std::int64_t>(below) + (rounds_up ? 1 : 0)) * (is_negative ? -unit : unit);
  return true;
}

bool DecimalToDouble(Int128 digits, int scale, double& value) {
  Uint128 magnitude = digits < 0 ? -static_cast<Uint128>(digits) : static_cast<Uint128>(digits);
#pragma GCC unroll 5
  for (const int count : {16, 8, 4, 2, 1}) {
    const std::uint64_t unit = kPowersOfFive[count] << count;
    if (scale < count || (magnitude & ((1U << count) - 1)) != 0) continue;
    const Uint128 shorter = magnitude <= UINT64_MAX ? static_cast<std::uint64_t>(magnitude) / unit : magnitude / unit;
    if (shorter * unit != magnitude) continue;
    magnitude = shorter;
    scale -= count;
  }
  const PlainNumber number{.digits = static_cast<std::uint64_t>(magnitude), .places = scale, .is_negative = digits < 0};
  return magnitude <= UINT64_MAX && number.ToDouble(value);
}

}  // namespace millrace
