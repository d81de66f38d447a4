#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace millrace {

// Exact reading, rescaling and printing of numbers.

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

// `exponent` is from 0 to 38.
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

// Reads NaN or an infinity, in any usual spelling.
std::optional<double> ParseNonFinite(std::string_view text);

enum class Rounding : std::uint8_t { kRefuse, kHalfAwayFromZero };

// Reads a decimal as its value times ten to the `scale`, which must have at most `precision` digits.
std::optional<Int128> ParseDecimal(std::string_view text, int precision, int scale,
                                   Rounding rounding = Rounding::kRefuse);

// Reads a double. Gives nothing if the nearest double would not print as the same digits.
std::optional<double> ParseDouble(std::string_view text);

// Converts a decimal to another scale, if no digit is lost and the result has at most `precision` digits.
std::optional<Int128> Rescale(Int128 value, int from_scale, int precision, int scale);

// The double that has the same shortest spelling as the float.
double WidenFloat(float value);
// The float that WidenFloat turns into `value`, or that equals `value`, if there is one.
std::optional<float> NarrowDouble(double value);

// No number, date, time or UUID is spelt with more bytes. A function named Write... needs so much room at `out`, and
// returns the end of what it wrote.
inline constexpr std::size_t kLongestSpelling = 48;

char* WriteDecimal(Int128 value, int scale, char* out);
// Writes the shortest spelling that reads back as the same double, or NaN, Infinity or -Infinity.
char* WriteDouble(double value, char* out);

void AppendDecimal(Int128 value, int scale, std::string& out);
void AppendDouble(double value, std::string& out);

}  // namespace millrace
