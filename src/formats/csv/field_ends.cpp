#include "formats/csv/field_ends.h"

#include <algorithm>
#include <bit>

namespace millrace::csv {

void FieldEnds::Find(std::string_view text, std::size_t from, char delimiter, char quote, char newline) {
  constexpr std::size_t kMostEnds = 4096;
  constexpr std::size_t kAtOnce = 10;
  constexpr std::uint64_t kLastBit = std::uint64_t{1} << (kWindowBytes - 1);
  ends.resize(std::min(kMostEnds, text.size()) + kWindowBytes + kAtOnce);
  inner.clear();
  has_quotes = false;
  std::uint32_t* next = ends.data();
  const std::uint32_t* const full = next + std::min(kMostEnds, text.size() + 1);
  QuoteMarks marks;
  for (std::uint64_t strays = 0; strays == 0 && from <= text.size() && next < full; from += kWindowBytes) {
    const char* const window = text.data() + from;
    // Only the first of the newlines after the text ends a field.
    const std::uint64_t newlines =
        MarkWindow(window, newline) &
        (~std::uint64_t{0} >> (kWindowBytes - 1 - std::min(text.size() - from, kWindowBytes - 1)));
    std::uint64_t breaks = (delimiter == newline ? 0 : MarkWindow(window, delimiter)) | newlines;
    const std::uint64_t quotes = quote == newline ? 0 : MarkWindow(window, quote);
    has_quotes = has_quotes || quotes != 0;
    if (has_quotes) {
      strays = marks.Take(quotes, breaks);
      for (std::uint64_t rest = (newlines & marks.inside()) | marks.doubled(); rest != 0; rest &= rest - 1)
        inner.push_back(from + std::countr_zero(rest));
      breaks &= ~marks.inside() & (strays ^ (strays - 1));
    } else {
      marks.PassOver(breaks);
    }
    while (breaks != 0) {
      std::size_t taken = 0;
#pragma GCC unroll 10
      for (std::size_t i = 0; i < kAtOnce; ++i, breaks &= breaks - 1) {
        next[i] = from + std::countr_zero(breaks | kLastBit);
        taken += breaks != 0 ? 1 : 0;
      }
      next += taken;
    }
  }
  count = next - ends.data();
}

}  // namespace millrace::csv
