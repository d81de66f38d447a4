#pragma once

#include <cstdint>
#include <string>

namespace millrace {

enum class LetterCase : std::uint8_t { kUpper, kLower, kSnake, kCamel };

// In any script and for no locale. For snake and camel, a word ends at anything but a letter, mark or digit, and
// before a capital that starts one, as in `orderID` and `HTTPCode`. Leading underscores stay.
std::string InCase(const std::string& name, LetterCase style);

}  // namespace millrace
