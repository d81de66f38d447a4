#pragma once

#include <cstdint>
#include <string_view>

namespace millrace {

enum class Widening : std::uint8_t {
  kNone,       // The new type may not hold every value of the old one.
  kInexact,    // It holds them all, and some read otherwise than before, as a float's do in a double.
  kConverted,  // It holds them all, and the log has them in another form than before.
  kPlain,      // It holds them all as they are, as does the same type.
};

// Compares two types of a column, as the catalog of PostgreSQL or of MySQL spells them.
Widening WideningOf(std::string_view from, std::string_view to);

// The bytes of an integer type that is spelled so, or 0 for any other type.
int IntegerBytesOf(std::string_view type);

}  // namespace millrace
