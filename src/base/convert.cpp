#include "base/convert.h"

#include <fmt/format.h>
#include <array>

#include <algorithm>
#include <charconv>
#include <span>
#include <utility>

#include "base/json_text.h"
#include "base/plain_number.h"
#include "base/sparse.h"
#include "base/spelling.h"
#include "base/text.h"

namespace millrace {
namespace {

template <typename T>
bool SetIfAny(const std::optional<T>& value, Vector& out, std::size_t row) {
  if (value) out.Set(row, *value);
  return value.has_value();
}

int PrecisionOf(const Type& exact) { return exact.WholeDigits() + exact.scale; }

bool SetExactIfAny(const std::optional<Int128>& value, Vector& out, std::size_t row) {
  if (!value || (out.type().kind == Kind::kInteger && (*value > INT64_MAX || *value < INT64_MIN))) return false;
  out.SetExact(row, *value);
  return true;
}

bool SetTextIf(bool allowed, std::string_view text, Vector& out, std::size_t row) {
  if (allowed) out.SetText(row, text);
  return allowed;
}

bool HasRoomFor(const Type& type, std::string_view text) {
  return type.length == 0 || std::ssize(text) <= type.length || std::cmp_less_equal(CountCharacters(text), type.length);
}

bool SetPadded(std::string_view text, Vector& out, std::size_t row) {
  text = WithoutPadding(text);
  const std::int64_t missing = out.type().length - static_cast<std::int64_t>(CountCharacters(text));
  return missing >= 0 && SetTextIf(true, std::string(text).append(missing, ' '), out, row);
}

// Whether a time has a digit other than zero past the sixth after its point.
bool IsFinerThanMicros(std::string_view text) {
  constexpr std::size_t kPlaces = 6;
  const std::size_t point = text.rfind('.');
  if (point == std::string_view::npos || text.find(':') > point) return false;
  const std::string_view fraction = text.substr(point + 1, text.find_first_not_of("0123456789", point + 1) - point - 1);
  return fraction.find_first_not_of('0', kPlaces) != std::string_view::npos;
}

std::optional<bool> ParseBoolean(std::string_view text) {
  text = Trim(text);
  const auto is = [&](std::string_view word) { return EqualsIgnoringCase(text, word); };
  if (is("true") || is("t") || is("yes") || is("y") || is("1")) return true;
  if (is("false") || is("f") || is("no") || is("n") || is("0")) return false;
  return std::nullopt;
}

bool ParseUuid(std::string_view text, Vector& out, std::size_t row) {
  constexpr unsigned kNoDigit = 0x10;
  static constexpr auto kDigits = [] {
    std::array<std::uint8_t, 256> digits{};
    digits.fill(kNoDigit);
    for (std::uint8_t i = 0; i < 16; ++i) {
      for (const std::string_view all : {"0123456789abcdef", "0123456789ABCDEF"}) digits[all[i]] = i;
    }
    return digits;
  }();
  if (text.size() != 36 || text.front() <= ' ' || text.back() <= ' ') text = Trim(text);
  const bool has_dashes = text.size() == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-';
  if (!has_dashes && text.size() != 32) return false;
  Uint128 uuid = 0;
  unsigned seen = 0;
  for (std::size_t group = 0, at = 0; group < 8; ++group) {
    if (has_dashes && group >= 2 && group <= 5) ++at;
    unsigned bits = 0;
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const unsigned digit = kDigits[static_cast<unsigned char>(text[at++])];
      seen |= digit;
      bits = (bits << 4) | digit;
    }
    uuid = (uuid << 16) | bits;
  }
  if ((seen & kNoDigit) != 0) return false;
  out.SetUuid(row, uuid);
  return true;
}

// Numeric text is kept in a spelling that JSON and every database read.
bool ParseNumeric(std::string_view text, Vector& out, std::size_t row) {
  std::string spelled;
  if (const auto number = ScanNumber(text)) {
    const std::string_view whole =
        number->whole.substr(std::min(number->whole.find_first_not_of('0'), number->whole.size()));
    spelled = fmt::format("{}{}", number->sign == '-' ? "-" : "", whole.empty() ? "0" : whole);
    if (!number->fraction.empty()) (spelled += '.') += number->fraction;
    if (number->has_exponent) spelled += fmt::format("e{:+}", number->exponent);
  } else if (const auto special = ParseNonFinite(text)) {
    AppendDouble(*special, spelled);
  }
  return SetTextIf(!spelled.empty(), spelled, out, row);
}

bool ConvertList(const Vector& in, std::size_t in_row, Vector& out, std::size_t row, const TimeZone& zone) {
  const auto from = in.Get<Elements>(in_row);
  const Elements to = out.AddElements(row, from.count);
  bool exact = true;
  for (std::size_t i = 0; i < from.count; ++i) {
    if (ConvertInto(in.child(), from.first + i, out.child(), to.first + i, zone)) continue;
    out.child().SetNull(to.first + i);
    exact = false;
  }
  return exact;
}

bool ConvertStruct(const Vector& in, std::size_t in_row, Vector& out, std::size_t row, const TimeZone& zone) {
  const auto from = std::span(in.type().names).first(CountOwnFields(in.type()));
  const auto to = std::span(out.type().names).first(CountOwnFields(out.type()));
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (!in.child(i).IsNull(in_row) && std::ranges::find(to, from[i]) == to.end()) return false;
  }
  NullKeys nulls(out.type());
  for (std::size_t i = 0; i < to.size(); ++i) {
    const std::size_t field = i < from.size() && from[i] == to[i] ? i : std::ranges::find(from, to[i]) - from.begin();
    if (field == from.size() || in.child(field).IsNull(in_row)) {
      out.child(i).SetNull(row);
      if (field < from.size() && HasKey(in, field, in_row)) nulls.Add(to[i]);
    } else if (!ConvertInto(in.child(field), in_row, out.child(i), row, zone)) {
      return false;
    }
  }
  nulls.Store(out, row);
  return true;
}

// Whether a timestamp lies within a thousand years of 1970, where none needs a check of its range.
bool IsEverydayTime(Micros time) {
  constexpr Micros kThousandYears = Micros{1000} * 365 * 24 * 3600 * kMicrosPerSecond;
  return time > -kThousandYears && time < kThousandYears;
}

}  // namespace

bool ParseInto(std::string_view text, Vector& out, std::size_t row, const TimeZone& zone) {
  const Type& type = out.type();
  switch (type.kind) {
    case Kind::kText:
      if (type.IsPadded() && type.length > 0) return SetPadded(text, out, row);
      return SetTextIf(HasRoomFor(type, text), text, out, row);
    case Kind::kBinary: return SetTextIf(true, text, out, row);
    case Kind::kJson: return SetTextIf(IsJson(text), text, out, row);
    case Kind::kNumeric: return ParseNumeric(text, out, row);
    case Kind::kInteger:
    case Kind::kDecimal: return SetExactIfAny(ParseDecimal(text, PrecisionOf(type), type.scale), out, row);
    case Kind::kDouble: return SetIfAny(ParseDouble(text), out, row);
    case Kind::kBoolean: return SetIfAny(ParseBoolean(text), out, row);
    case Kind::kDate: return SetIfAny(ParseDate(text, zone), out, row);
    case Kind::kTime: return SetIfAny(ParseTime(text), out, row);
    case Kind::kTimestamp: return SetIfAny(ParseTimestamp(text, zone), out, row);
    case Kind::kTimestampTz: return SetIfAny(ParseInstant(text, zone), out, row);
    case Kind::kUuid: return ParseUuid(text, out, row);
    case Kind::kList:
    case Kind::kStruct:
    case Kind::kNull: break;
  }
  return false;
}

bool ConvertInto(const Vector& in, std::size_t in_row, Vector& out, std::size_t row, const TimeZone& zone) {
  const Type& from = in.type();
  const Type& to = out.type();
  if (in.IsNull(in_row)) {
    out.SetNull(row);
    return true;
  }
  if (from.IsExactNumber() && to.IsExactNumber()) {
    return SetExactIfAny(Rescale(in.Exact(in_row), from.scale, PrecisionOf(to), to.scale), out, row);
  }
  if (from.kind == Kind::kText) return ParseInto(in.Text(in_row), out, row, zone);
  if (from.kind == to.kind) {
    if (to.kind == Kind::kList) return ConvertList(in, in_row, out, row, zone);
    if (to.kind == Kind::kStruct) return ConvertStruct(in, in_row, out, row, zone);
    out.CopyFrom(in, in_row, row);
    return true;
  }
  if (from.kind == Kind::kTimestamp && to.kind == Kind::kTimestampTz && IsEverydayTime(in.Get<Micros>(in_row)))
    return SetIfAny(zone.ToInstant(in.Get<Micros>(in_row)), out, row);
  if (double value = 0;
      from.IsExactNumber() && to.kind == Kind::kDouble && DecimalToDouble(in.Exact(in_row), from.scale, value)) {
    out.Set(row, value);
    return true;
  }
  std::string text;
  if (to.kind == Kind::kJson) {
    AppendJson(in, in_row, text);
    return SetTextIf(true, text, out, row);
  }
  if (from.kind == Kind::kBinary) {
    return to.kind == Kind::kText && IsUtf8(in.Text(in_row)) && ParseInto(in.Text(in_row), out, row, zone);
  }
  if (from.kind == Kind::kBoolean && to.IsNumber()) return ParseInto(in.Get<bool>(in_row) ? "1" : "0", out, row, zone);

  // Everything else goes by its spelling, which loses nothing.
  AppendText(in, in_row, text);
  if (from.kind == Kind::kDouble && to.kind == Kind::kDecimal) {
    return SetExactIfAny(ParseDecimal(text, to.precision, to.scale, Rounding::kHalfAwayFromZero), out, row);
  }
  if (from.kind == Kind::kJson && to.kind != Kind::kText) text = ReadJsonString(text).value_or(text);
  return ParseInto(text, out, row, zone);
}

Message DoesNotConvert(std::string_view text, const Type& type) {
  if (type.length > 0)
    return Message("convert.too_long",
                   "{value} is longer than {length, plural, one {# character} other {# characters}}.", Excerpt(text),
                   type.length);
  if (type.IsNumber() && ScanNumber(text)) {
    return Message("convert.does_not_fit", "{value} does not fit {type} exactly.", Excerpt(text), DescribeType(type));
  }
  if ((type.HasDate() || type.kind == Kind::kTime) && IsFinerThanMicros(text)) {
    return Message("convert.too_fine",
                   "{value} is not a valid {type}: it is finer than a microsecond. Keep it as text, with 'types'.",
                   Excerpt(text), DescribeType(type));
  }
  return Message("convert.not_valid", "{value} is not a valid {type}.", Excerpt(text), DescribeType(type));
}

Value Value::At(const Vector& values, std::size_t row) {
  if (values.IsNull(row)) return {values.type()};
  return {values.type(), TextOf(values, row)};
}

std::optional<Value> Value::Parse(std::string_view text, const Type& type, const TimeZone& zone) {
  Vector parsed(type, 1);
  if (!ParseInto(text, parsed, 0, zone)) return std::nullopt;
  return At(parsed, 0);
}

std::optional<Value> Value::Number(std::string_view text) {
  const auto number = ScanNumber(text);
  const TimeZone utc;
  if (!number || number->has_exponent) return Parse(text, {Kind::kDouble}, utc);
  if (!number->has_point) {
    if (auto integer = Parse(text, {Kind::kInteger}, utc)) return integer;
  }
  const std::size_t digits = number->whole.size() + number->fraction.size();
  if (digits > kMaxPrecision) return Parse(text, {Kind::kDouble}, utc);
  return Parse(text, Type::Decimal(static_cast<int>(digits), static_cast<int>(number->fraction.size())), utc);
}

std::optional<Value> Value::ComparableWith(const Type& other, const TimeZone& zone) const {
  if (!text || other.kind == Kind::kNull) return *this;
  if (other.IsNumber()) return Number(*text);
  if (other.kind == Kind::kText) return Text(other.IsPadded() ? WithoutPadding(*text) : std::string_view(*text));
  if (auto same = Parse(*text, other, zone)) return same;
  return other.kind == Kind::kDate ? Parse(*text, {Kind::kTimestamp}, zone) : std::nullopt;
}

Value InstantValue(Micros instant) {
  std::string text;
  AppendTimestamp(instant, ' ', "+00:00", text);
  return {{Kind::kTimestampTz}, text};
}

Value StartOfDay(Days day, const Type& type, const TimeZone& zone) {
  // A clock change may skip midnight.
  for (Micros local = day * kMicrosPerDay; type.kind == Kind::kTimestampTz; local += 60 * kMicrosPerSecond) {
    if (const auto instant = zone.ToInstant(local)) return InstantValue(*instant);
  }
  std::string text;
  AppendDate(day, text);
  return {type, type.kind == Kind::kDate ? text : text + " 00:00:00"};
}

}  // namespace millrace
