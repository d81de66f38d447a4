#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/number.h"

namespace millrace {

// A number as programs write it: perhaps a minus, digits with no zero in front, and perhaps a mark and more digits.
// Every reader of numbers tries this spelling first.
struct PlainNumber {
  static constexpr int kMostDigits = 19;  // Zeros in front do not count.

  // Returns false for any other spelling.
  [[gnu::always_inline]] bool Scan(std::string_view text, char mark = '.') {
    return !text.empty() && ScanStart(text, mark) == text.data() + text.size();
  }

  // Reads the number with which the text starts, and returns its end. Gives null if there is no such number.
  [[gnu::always_inline]] const char* ScanStart(std::string_view text, char mark = '.') {
    is_negative = text.starts_with('-');
    const char* const first = text.data() + (is_negative ? 1 : 0);
    const char* const end = text.data() + text.size();
    std::uint64_t value = 0;
    const char* next = TakeDigits(first, end, value);
    if (next == first || next - first > kMostDigits || (*first == '0' && next - first > 1)) return nullptr;
    whole_digits = *first == '0' ? 0 : static_cast<int>(next - first);
    places = 0;
    if (next != end && *next == mark) {
      const char* const fraction = next + 1;
      next = TakeDigits(fraction, end, value);
      if (next == fraction || next - fraction > std::ptrdiff_t{2} * kMostDigits) return nullptr;
      places = static_cast<int>(next - fraction);
      const auto is_zero = [](char c) { return c == '0'; };
      if (whole_digits + places > kMostDigits &&
          (whole_digits > 0 || !std::all_of(fraction, next - kMostDigits, is_zero)))
        return nullptr;
    }
    digits = value;
    return next;
  }

  // The number times ten to `scale`, which is at least `places`.
  Int128 Scaled(int scale) const {
    const Int128 value = scale == places ? Int128{digits} : digits * PowerOfTen(scale - places);
    return is_negative ? -value : value;
  }

  // Gives the nearest double, and returns true, if that prints as these digits. False may also mean that it is
  // not quick to tell.
  bool ToDouble(double& value) const;

  std::uint64_t digits = 0;  // The number times ten to `places`, without its sign.
  int whole_digits = 0;      // A lone zero is none.
  int places = 0;
  bool is_negative = false;

 private:
  [[gnu::always_inline]] static const char* TakeDigits(const char* next, const char* end, std::uint64_t& value) {
    static_assert(std::endian::native == std::endian::little);
    constexpr std::uint64_t kOnes = 0x0101010101010101;
    for (std::uint64_t word = 0; end - next >= 8; next += 8) {
      std::memcpy(&word, next, sizeof word);
      word ^= kOnes * '0';
      if ((((word + (kOnes * 0x76)) | word) & (kOnes * 0x80)) != 0) break;
      // Neighbours join into numbers of two digits, then of four, then of eight.
      word = ((word * 10) + (word >> 8)) & 0x00FF00FF00FF00FF;
      word = ((word * 100) + (word >> 16)) & 0x0000FFFF0000FFFF;
      value = (value * 100'000'000) + (((word * 10'000) + (word >> 32)) & 0xFFFFFFFF);
    }
    for (; next != end && *next >= '0' && *next <= '9'; ++next) value = (value * 10) + (*next - '0');
    return next;
  }
};

// As PlainNumber::ToDouble, for a decimal whose zeros at the end do not count.
bool DecimalToDouble(Int128 digits, int scale, double& value);

}  // namespace millrace
