#pragma once

#include <cstdint>
#include <string_view>

#include "base/type.h"

namespace millrace {

struct Moment;
struct PlainNumber;

// Plain whole numbers of up to this many digits are integers, and fractions of up to this many take 8 bytes.
inline constexpr int kShortDigits = 18;

// Finds the type that holds every one of some texts exactly. Their order does not matter.
class TypeGuess {
 public:
  // Adds a text that may spell a number, a boolean, a date or a time.
  void Add(std::string_view text);
  // The same, for a text that spells `number`.
  void Add(const PlainNumber& number, std::string_view text);
  // Adds a date or a timestamp.
  void Add(const Moment& moment);
  // Adds a text that stays text whatever it spells.
  void AddText() { seen_ |= kText; }
  void AddBoolean() { seen_ |= kBoolean; }
  // Adds a number that came as a double, however it is spelt.
  void AddDouble() { seen_ |= kExponent; }
  void Merge(const TypeGuess& other);

  Type type() const;
  // Whether nothing seen so far says what kind of column this is.
  bool IsOpen() const { return seen_ == 0 || seen_ == kNonFinite; }
  // Whether the numbers look like doubles that a program has printed. Further ones are then likely to be longer.
  bool HasLongFractions() const;
  // Adds what decides the type of such a column, if the text is a number. It is not checked whether a double holds it.
  void AddLength(std::string_view text);
  void AddLength(const PlainNumber& number);

 private:
  enum Seen : std::uint16_t {
    kText = 1 << 0,
    kWhole = 1 << 1,
    kFraction = 1 << 2,
    kExponent = 1 << 3,
    kNonFinite = 1 << 4,
    kBoolean = 1 << 5,
    kTime = 1 << 6,
    kDate = 1 << 7,
    kTimestamp = 1 << 8,
    kInstant = 1 << 9,
  };

  bool AddNumber(std::string_view text);
  Type NumberType() const;

  unsigned seen_ = 0;
  std::size_t whole_digits_ = 0;
  std::size_t scale_ = 0;
  bool fits_double_ = true;
};

}  // namespace millrace
