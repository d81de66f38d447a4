#include "base/number.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/digits.h"
#include "base/plain_number.h"
#include "base/text.h"
#include "base/type.h"

namespace millrace {
namespace {

constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMaxPrecision + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

inline std::string_view TakeDigits(std::string_view& text) {
  const char* const first = text.data();
  const char* const end = first + text.size();
  const char* next = first;
  while (next != end && *next >= '0' && *next <= '9') ++next;
  text = {next, end};
  return {first, next};
}

char TakeSign(std::string_view& text) {
  if (!text.starts_with('-') && !text.starts_with('+')) return 0;
  const char sign = text.front();
  text.remove_prefix(1);
  return sign;
}

constexpr int kWordDigits = 19;  // Any number of so many digits fits 64 bits.

// Writes `width` digits, or as many as the number has if `width` is 0.
char* WriteWhole(Uint128 number, int width, char* out) {
  if (number <= UINT64_MAX && width == 0)
    return std::to_chars(out, out + kWordDigits + 1, static_cast<std::uint64_t>(number)).ptr;
  if (width > 0 && width <= kWordDigits) return WriteDigits(static_cast<std::uint64_t>(number), width, out);
  const auto unit = static_cast<Uint128>(kPowersOfTen[kWordDigits]);
  const Uint128 high = number / unit;
  out = WriteWhole(high, std::max(width - kWordDigits, 0), out);
  return WriteDigits(static_cast<std::uint64_t>(number - (high * unit)), kWordDigits, out);
}

bool Spells(std::string_view text, const NumberText::Significand& significand) {
  const auto number = ScanNumber(text);
  return number && number->significand() == significand;
}

}  // namespace

Int128 PowerOfTen(int exponent) { return kPowersOfTen.at(exponent); }

NumberText::Significand NumberText::significand() const {
  std::string digits(whole);
  digits += fraction;
  const std::size_t last = digits.find_last_not_of('0');
  if (last == std::string::npos) return {};
  const auto power = exponent + std::ssize(whole) - static_cast<std::int64_t>(last) - 1;
  digits.resize(last + 1);
  digits.erase(0, digits.find_first_not_of('0'));
  return {std::move(digits), power};
}

std::optional<NumberText> ScanNumber(std::string_view text) {
  if (!text.empty() && (text.front() <= ' ' || text.back() <= ' ')) text = Trim(text);
  const char sign = TakeSign(text);
  const std::string_view whole = TakeDigits(text);
  const bool has_point = text.starts_with('.');
  if (has_point) text.remove_prefix(1);
  const std::string_view fraction = TakeDigits(text);
  if (whole.empty() && fraction.empty()) return std::nullopt;
  const bool has_exponent = text.starts_with('e') || text.starts_with('E');
  int exponent = 0;
  if (has_exponent) {
    text.remove_prefix(1);
    const bool is_negative = TakeSign(text) == '-';
    const std::string_view digits = TakeDigits(text);
    if (std::from_chars(digits.begin(), digits.end(), exponent).ec != std::errc()) return std::nullopt;
    if (is_negative) exponent = -exponent;
  }
  if (!text.empty()) return std::nullopt;
  return std::optional<NumberText>(std::in_place, sign, whole, has_point, fraction, has_exponent, exponent);
}

std::optional<double> ParseNonFinite(std::string_view text) {
  text = Trim(text);
  if (EqualsIgnoringCase(text, "nan")) return std::numeric_limits<double>::quiet_NaN();
  const char sign = TakeSign(text);
  if (!EqualsIgnoringCase(text, "inf") && !EqualsIgnoringCase(text, "infinity")) return std::nullopt;
  return sign == '-' ? -HUGE_VAL : HUGE_VAL;
}

std::optional<Int128> ParseDecimal(std::string_view text, int precision, int scale, Rounding rounding) {
  if (PlainNumber plain; plain.Scan(text) && plain.places <= scale && plain.whole_digits <= precision - scale)
    return plain.Scaled(scale);
  const auto number = ScanNumber(text);
  if (!number) return std::nullopt;
  if (!number->has_exponent && std::ssize(number->fraction) <= scale &&
      std::ssize(number->whole) <= precision - scale) {
    Int128 value = 0;
    for (const std::string_view part : {number->whole, number->fraction}) {
      for (const char digit : part) value = (value * 10) + (digit - '0');
    }
    return (number->sign == '-' ? -value : value) * PowerOfTen(scale - static_cast<int>(number->fraction.size()));
  }
  const auto [digits, power] = number->significand();
  if (digits.empty()) return 0;
  const std::int64_t kept = std::ssize(digits) + power + scale;
  if (kept > precision || (kept < std::ssize(digits) && rounding == Rounding::kRefuse)) return std::nullopt;
  Int128 value = 0;
  for (std::int64_t i = 0; i < kept; ++i) value = (value * 10) + (i < std::ssize(digits) ? digits[i] - '0' : 0);
  if (kept >= 0 && kept < std::ssize(digits) && digits[kept] >= '5') ++value;
  if (value >= PowerOfTen(precision)) return std::nullopt;
  return number->sign == '-' ? -value : value;
}

std::optional<double> ParseDouble(std::string_view text) {
  double value = 0;
  if (PlainNumber plain; plain.Scan(text) && plain.ToDouble(value)) return value;
  const auto number = ScanNumber(text);
  if (!number) return ParseNonFinite(text);
  text = Trim(text).substr(number->sign == '+' ? 1 : 0);
  if (std::from_chars(text.begin(), text.end(), value).ec != std::errc()) return std::nullopt;
  const bool is_short = number->whole.size() + number->fraction.size() <= std::numeric_limits<double>::digits10;
  if (is_short && std::fpclassify(value) != FP_SUBNORMAL) return value;
  // Programs print doubles either in the shortest spelling or to a fixed count of digits.
  if (std::array<char, 32> shortest{};
      text == std::string_view(shortest.data(), std::to_chars(shortest.begin(), shortest.end(), value).ptr))
    return value;
  const NumberText::Significand written = number->significand();
  if (Spells(fmt::to_string(value), written)) return value;
  const bool is_whole = !number->has_point && !number->has_exponent;
  const std::size_t digits = std::max<std::size_t>(1, is_whole ? number->whole.size() : written.digits.size());
  if (Spells(fmt::format("{:.{}e}", value, digits - 1), written)) return value;
  return std::nullopt;
}

std::optional<Int128> Rescale(Int128 value, int from_scale, int precision, int scale) {
  if (scale < from_scale) {
    const Int128 divisor = PowerOfTen(from_scale - scale);
    if (value % divisor != 0) return std::nullopt;
    value /= divisor;
  }
  const int added = std::max(0, scale - from_scale);
  const Int128 limit = PowerOfTen(precision - added);
  if (value >= limit || value <= -limit) return std::nullopt;
  return value * PowerOfTen(added);
}

double WidenFloat(float value) {
  if (!std::isfinite(value)) return value;
  // The fixed form would print a large float's exact digits, not its shortest.
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific).ptr;
  double wide = 0;
  std::from_chars(text.data(), end, wide);
  return wide;
}

std::optional<float> NarrowDouble(double value) {
  auto narrow = static_cast<float>(value);
  if (std::isnan(value) || narrow == value || WidenFloat(narrow) == value) return narrow;
  return std::nullopt;
}

char* WriteDecimal(Int128 value, int scale, char* out) {
  if (value < 0) *out++ = '-';
  const Uint128 magnitude = value < 0 ? -static_cast<Uint128>(value) : static_cast<Uint128>(value);
  if (scale == 0) return WriteWhole(magnitude, 0, out);
  const auto unit = static_cast<Uint128>(kPowersOfTen.at(scale));
  const Uint128 whole = (magnitude | unit) <= UINT64_MAX
                            ? static_cast<std::uint64_t>(magnitude) / static_cast<std::uint64_t>(unit)
                            : magnitude / unit;
  out = WriteWhole(whole, 0, out);
  *out++ = '.';
  return WriteWhole(magnitude - (whole * unit), scale, out);
}

char* WriteDouble(double value, char* out) {
  if (std::isfinite(value)) return fmt::format_to(out, "{}", value);
  const std::string_view infinity = value > 0 ? "Infinity" : "-Infinity";
  return std::ranges::copy(std::isnan(value) ? "NaN" : infinity, out).out;
}

void AppendDecimal(Int128 value, int scale, std::string& out) {
  std::array<char, kLongestSpelling> text{};
  out.append(text.data(), WriteDecimal(value, scale, text.data()) - text.data());
}

void AppendDouble(double value, std::string& out) {
  std::array<char, kLongestSpelling> text{};
  out.append(text.data(), WriteDouble(value, text.data()) - text.data());
}

}  // namespace millrace
