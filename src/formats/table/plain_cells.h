#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "base/calendar.h"

// The usual spellings of cells, which every convention for their kind of value reads alike. Both the guess of a type
// and the reading of values try these first.
namespace millrace {

// Reads `true` or `false`, in any letter case. No branch depends on which of them it is.
inline std::optional<bool> PlainBoolean(std::string_view text) {
  if (text.size() - 4 > 1) return std::nullopt;
  const auto lowered = [](const char* letters) {
    std::uint32_t word = 0;
    std::memcpy(&word, letters, sizeof word);
    return word | 0x20202020;
  };
  const std::uint32_t start = lowered(text.data()) ^ lowered(text.size() == 4 ? "true" : "fals");
  return start == 0 && (text.back() | 0x20) == 'e' ? std::optional(text.size() == 4) : std::nullopt;
}

// Reads a date or a timestamp of ISO 8601 whose year, month and day have their full width.
inline std::optional<Moment> ScanPlainMoment(std::string_view text) {
  constexpr std::size_t kLongest = 40;
  const bool is_plain = text.size() >= 10 && text.size() <= kLongest && text[0] >= '0' && text[4] == '-' &&
                        text[7] == '-' && text[9] >= '0';
  return is_plain ? ScanMoment(text) : std::nullopt;
}

}  // namespace millrace
