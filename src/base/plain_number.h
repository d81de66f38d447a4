#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace millrace {

// A number as programs write it: perhaps a minus, digits with no zero in front, and perhaps a mark and more digits.
// Every reader of numbers tries this spelling first.
struct PlainNumber {
  static constexpr int kMostDigits = 19;  // Zeros in front do not count.

  // Returns false for any other spelling.
  [[gnu::always_inline]] bool Scan(std::string_view text, char mark = '.') {
    is_negative = text.starts_with('-');
    const char* const first = text.data() + (is_negative ? 1 : 0);
    const char* const end = text.data() + text.size();
    digits = 0;
    const char* next = TakeDigits(first, end);
    if (next == first || next - first > kMostDigits || (*first == '0' && next - first > 1)) return false;
    whole_digits = *first == '0' ? 0 : static_cast<int>(next - first);
    places = 0;
    if (next == end) return true;
    const char* const fraction = next + 1;
    if (*next != mark || fraction == end || end - fraction > 2 * kMostDigits || TakeDigits(fraction, end) != end)
      return false;
    places = static_cast<int>(end - fraction);
    if (whole_digits + places <= kMostDigits) return true;
    return whole_digits == 0 && std::all_of(fraction, end - kMostDigits, [](char c) { return c == '0'; });
  }

  // Gives the nearest double, and returns true, if that prints as these digits. False may also mean that it is
  // not quick to tell.
  bool ToDouble(double& value) const;

  std::uint64_t digits = 0;  // The number times ten to `places`, without its sign.
  int whole_digits = 0;      // A lone zero is none.
  int places = 0;
  bool is_negative = false;

 private:
  [[gnu::always_inline]] const char* TakeDigits(const char* next, const char* end) {
    static_assert(std::endian::native == std::endian::little);
    constexpr std::uint64_t kOnes = 0x0101010101010101;
    for (std::uint64_t word = 0; end - next >= 8; next += 8) {
      std::memcpy(&word, next, sizeof word);
      word ^= kOnes * '0';
      if ((((word + (kOnes * 0x76)) | word) & (kOnes * 0x80)) != 0) break;
      // Neighbours join into numbers of two digits, then of four, then of eight.
      word = ((word * 10) + (word >> 8)) & 0x00FF00FF00FF00FF;
      word = ((word * 100) + (word >> 16)) & 0x0000FFFF0000FFFF;
      digits = (digits * 100'000'000) + (((word * 10'000) + (word >> 32)) & 0xFFFFFFFF);
    }
    for (; next != end && *next >= '0' && *next <= '9'; ++next) digits = (digits * 10) + (*next - '0');
    return next;
  }
};

}  // namespace millrace
