#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace millrace {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

// For 0 to 38.
Int128 PowerOfTen(int exponent);

// The parts of a number in decimal notation, as views into its text.
struct NumberText {
  char sign = 0;  // '+', '-' or none.
  std::string_view whole;
  bool has_point = false;
  std::string_view fraction;
  bool has_exponent = false;
  int exponent = 0;

  // The digits from the first to the last that is not zero, and the power of ten that they are multiplied by.
  struct Significand {
    std::string digits;
    std::int64_t power = 0;
    bool operator==(const Significand&) const = default;
  };
  Significand significand() const;
};

// All the readers below ignore surrounding spaces, and give nothing unless the text spells such a value.

std::optional<NumberText> ScanNumber(std::string_view text);

// NaN or an infinity, in any usual spelling.
std::optional<double> ParseNonFinite(std::string_view text);

enum class Rounding : std::uint8_t { kRefuse, kHalfAwayFromZero };

// The value times ten to the `scale`, if that has at most `precision` digits.
std::optional<Int128> ParseDecimal(std::string_view text, int precision, int scale,
                                   Rounding rounding = Rounding::kRefuse);

// Nothing if the nearest double would not give the same digits back.
std::optional<double> ParseDouble(std::string_view text);

// The same value at another scale, if no digit is lost and it has at most `precision` digits.
std::optional<Int128> Rescale(Int128 value, int from_scale, int precision, int scale);

// The double with the same shortest spelling.
double WidenFloat(float value);
// The reverse, if there is such a float.
std::optional<float> NarrowDouble(double value);

void AppendDecimal(Int128 value, int scale, std::string& out);
// The shortest spelling that reads back the same, or NaN, Infinity, -Infinity.
void AppendDouble(double value, std::string& out);

}  // namespace millrace
