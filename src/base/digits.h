#pragma once

#include <array>
#include <cstdint>
#include <cstring>

namespace millrace {

// Writes the last `width` digits of the number, with zeros in front, and returns their end.
[[gnu::always_inline]] inline char* WriteDigits(std::uint64_t number, int width, char* out) {
  static constexpr auto kPairs = [] {
    std::array<char, 200> pairs{};
    for (std::size_t i = 0; i < pairs.size(); ++i)
      pairs[i] = static_cast<char>('0' + (i % 2 == 0 ? i / 20 : i / 2 % 10));
    return pairs;
  }();
  int left = width;
#pragma GCC unroll 3
  for (; left >= 2; left -= 2, number /= 100) std::memcpy(out + left - 2, &kPairs[number % 100 * 2], 2);
  if (left == 1) *out = static_cast<char>('0' + (number % 10));
  return out + width;
}

}  // namespace millrace
