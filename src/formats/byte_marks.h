#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace millrace {

constexpr std::size_t kWindowBytes = 64;

// A bit for each byte of the window that is `wanted`.
inline std::uint64_t MarkWindow(const char* window, char wanted) {
  std::uint64_t marks = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
  for (std::size_t at = 0; at < kWindowBytes; at += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(window + at));
    marks |= static_cast<std::uint64_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)))) << at;
  }
#else
  for (std::size_t at = 0; at < kWindowBytes; ++at) marks |= static_cast<std::uint64_t>(window[at] == wanted) << at;
#endif
  return marks;
}

// A bit for each byte from an odd one of the `quotes` up to the next, which is left out.
inline std::uint64_t MarkQuoted(std::uint64_t quotes) {
#pragma GCC unroll 6
  for (std::size_t shift = 1; shift < kWindowBytes; shift *= 2) quotes ^= quotes << shift;
  return quotes;
}

}  // namespace millrace
