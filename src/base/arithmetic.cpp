#include "base/arithmetic.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <compare>
#include <string>

namespace millrace {
namespace {

// The powers of ten that a double holds exactly.
constexpr auto kExactPowers = [] {
  std::array<double, 23> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

int BitWidth(Uint128 value) {
  const auto high = static_cast<std::uint64_t>(value >> 64);
  return high != 0 ? 128 - std::countl_zero(high) : 64 - std::countl_zero(static_cast<std::uint64_t>(value));
}

// An unsigned number of 256 bits, which holds the digits of any exact number at any scale.
struct Wide {
  Uint128 high = 0;
  Uint128 low = 0;

  auto operator<=>(const Wide&) const = default;

  int Width() const { return high != 0 ? 128 + BitWidth(high) : BitWidth(low); }
  Wide Shifted(int bits) const {
    if (bits == 0) return *this;
    if (bits >= 128) return {low << (bits - 128), 0};
    return {(high << bits) | (low >> (128 - bits)), low << bits};
  }
  Wide Plus(const Wide& other) const {
    const Uint128 sum = low + other.low;
    return {high + other.high + static_cast<Uint128>(sum < low), sum};
  }
  Wide Minus(const Wide& other) const {
    return {high - other.high - static_cast<Uint128>(low < other.low), low - other.low};
  }
};

Wide ScaledMagnitude(Int128 digits, int places) {
  Wide value{0, digits < 0 ? -static_cast<Uint128>(digits) : static_cast<Uint128>(digits)};
  for (int i = 0; i < places; ++i) value = value.Shifted(3).Plus(value.Shifted(1));
  return value;
}

// Both ways find at least 55 bits of the quotient and set the last if more would follow, so that the conversion to a
// double rounds as the whole quotient would.
double DivideWide(Wide dividend, Wide divisor) {
  constexpr int kQuotientBits = 56;
  if (dividend.high == 0 && divisor.Width() <= 128 - kQuotientBits) {
    const int shift = 128 - dividend.Width();
    const Uint128 raised = dividend.low << shift;
    const Uint128 quotient = raised / divisor.low;
    return std::ldexp(static_cast<double>(quotient | static_cast<Uint128>(quotient * divisor.low != raised)), -shift);
  }
  const int lead = dividend.Width() - divisor.Width();
  dividend = dividend.Shifted(std::max(-lead, 0));
  divisor = divisor.Shifted(std::max(lead, 0));
  std::uint64_t quotient = 0;
  for (int bit = 0; bit < kQuotientBits; ++bit) {
    const bool fits = dividend >= divisor;
    quotient = (quotient << 1) | static_cast<std::uint64_t>(fits);
    dividend = (fits ? dividend.Minus(divisor) : dividend).Shifted(1);
  }
  quotient |= static_cast<std::uint64_t>(dividend != Wide());
  return std::ldexp(static_cast<double>(quotient), lead - kQuotientBits + 1);
}

double RoundDigits(double magnitude, int places, RoundingRule rule) {
  std::string spelling;
  AppendDouble(magnitude, spelling);
  const auto [digits, power] = ScanNumber(spelling).value_or(NumberText()).significand();
  const std::int64_t kept = std::ssize(digits) + power + places;
  if (kept >= std::ssize(digits)) return magnitude;
  if (kept < 0) return 0;
  std::int64_t units = 0;
  std::from_chars(digits.data(), digits.data() + kept, units);
  const bool is_half = digits[kept] == '5' && kept + 1 == std::ssize(digits);
  const bool stays =
      rule == RoundingRule::kTowardZero || (rule == RoundingRule::kHalfToEven && is_half && units % 2 == 0);
  if (digits[kept] >= '5' && !stays) ++units;
  const std::string rounded = std::to_string(units) + "e" + std::to_string(-std::int64_t{places});
  double result = magnitude;  // It stays if rounding up passes the greatest double.
  std::from_chars(rounded.data(), rounded.data() + rounded.size(), result);
  return result;
}

// A number of at most 15 digits is the shortest spelling of its nearest double. So comparing `magnitude` with that
// double compares the two spellings.
double RoundShort(double magnitude, double unit_count, RoundingRule rule) {
  const double scaled = magnitude * unit_count;
  if (rule == RoundingRule::kTowardZero) {
    const auto nearest = static_cast<double>(std::llround(scaled));
    return (magnitude < nearest / unit_count ? nearest - 1 : nearest) / unit_count;
  }
  const auto below = static_cast<std::int64_t>(scaled);
  const double half = (static_cast<double>(below) + 0.5) / unit_count;
  const bool stays = magnitude < half || (rule == RoundingRule::kHalfToEven && magnitude == half && below % 2 == 0);
  return static_cast<double>(stays ? below : below + 1) / unit_count;
}

}  // namespace

double NearestQuotient(Int128 dividend, int dividend_scale, Int128 divisor, int divisor_scale) {
  constexpr std::int64_t kExactInDouble = std::int64_t{1} << 53;
  const int dividend_places = std::max(divisor_scale - dividend_scale, 0);
  const int divisor_places = std::max(dividend_scale - divisor_scale, 0);
  const auto is_short = [](Int128 digits) { return digits < kExactInDouble && digits > -kExactInDouble; };
  if (is_short(dividend) && is_short(divisor) && dividend_places + divisor_places < std::ssize(kExactPowers)) {
    // While both sides are exact, the processor's own division rounds once.
    const double a = static_cast<double>(static_cast<std::int64_t>(dividend)) * kExactPowers[dividend_places];
    const double b = static_cast<double>(static_cast<std::int64_t>(divisor)) * kExactPowers[divisor_places];
    if (std::max(std::abs(a), std::abs(b)) < static_cast<double>(kExactInDouble)) return a / b;
  }
  const double magnitude =
      dividend == 0 ? 0
                    : DivideWide(ScaledMagnitude(dividend, dividend_places), ScaledMagnitude(divisor, divisor_places));
  return (dividend < 0) == (divisor < 0) ? magnitude : -magnitude;
}

double RoundSpelling(double value, int places, RoundingRule rule) {
  constexpr double kShortBelow = 1e14;
  if (!std::isfinite(value) || value == 0) return value;
  const double magnitude = std::abs(value);
  const bool is_short =
      places >= 0 && places < std::ssize(kExactPowers) && magnitude * kExactPowers[places] < kShortBelow;
  return std::copysign(
      is_short ? RoundShort(magnitude, kExactPowers[places], rule) : RoundDigits(magnitude, places, rule), value);
}

}  // namespace millrace
