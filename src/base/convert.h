#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/batch.h"
#include "base/calendar.h"

// The one implementation of the conversion rules in docs/values.md. A function that returns false has met a value
// that cannot arrive exactly, and the row that it was to set must be set again or made NULL.
namespace millrace {

// `text` is valid UTF-8.
bool ParseInto(std::string_view text, Vector& out, std::size_t row, const TimeZone& zone);

bool ConvertInto(const Vector& in, std::size_t in_row, Vector& out, std::size_t row, const TimeZone& zone);

// Without the spaces at its end.
inline std::string_view WithoutPadding(std::string_view text) { return text.substr(0, text.find_last_not_of(' ') + 1); }

// "'K9' is not an integer."
std::string DoesNotConvert(std::string_view text, const Type& type);

// One value that is not nested: a literal or a parameter.
struct Value {
  Type type{Kind::kNull};
  std::optional<std::string> text;  // As AppendText spells it; nothing for NULL.

  static Value Text(std::string_view text) { return {{Kind::kText}, std::string(text)}; }
  static Value At(const Vector& values, std::size_t row);
  static std::optional<Value> Parse(std::string_view text, const Type& type, const TimeZone& zone);
  // Typed as in a JSON file, with no more precision than it needs. Nothing if it is not a number.
  static std::optional<Value> Number(std::string_view text);

  // This value in a form that compares exactly with values of `other`, if there is one.
  std::optional<Value> ComparableWith(const Type& other, const TimeZone& zone) const;

  bool operator==(const Value&) const = default;
};

Value InstantValue(Micros instant);
// When that day begins in `zone`, as a date, a timestamp or a timestamptz.
Value StartOfDay(Days day, const Type& type, const TimeZone& zone);

}  // namespace millrace
