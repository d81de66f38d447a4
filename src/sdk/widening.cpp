#include "sdk/widening.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>

#include "base/text.h"

namespace millrace {
namespace {

// A type such as `decimal(9,2) unsigned`.
struct SpelledType {
  explicit SpelledType(std::string_view text) {
    const std::size_t open = text.find('(');
    const std::size_t close = text.find(')');
    name = text;
    if (open != std::string_view::npos && close != std::string_view::npos && open < close) {
      const std::string inside(text.substr(open + 1, close - open - 1));
      size = std::strtoll(inside.c_str(), nullptr, 10);
      if (const std::size_t comma = inside.find(','); comma != std::string::npos)
        scale = std::strtoll(&inside[comma + 1], nullptr, 10);
      name.erase(open, close - open + 1);
    }
    constexpr std::string_view kUnsigned = " unsigned";
    is_unsigned = name.ends_with(kUnsigned);
    if (is_unsigned) name.resize(name.size() - kUnsigned.size());
  }

  // The bytes of an integer, or 0. MySQL's tinyint(1) stands for a boolean.
  int IntegerBytes() const {
    static const std::map<std::string, int> kBytes{{"tinyint", 1}, {"smallint", 2}, {"mediumint", 3},
                                                   {"int", 4},     {"integer", 4},  {"bigint", 8}};
    const auto found = kBytes.find(name);
    return found == kBytes.end() || (name == "tinyint" && size == 1) ? 0 : found->second;
  }

  bool IsDecimal() const { return IsOneOf(name, {"decimal", "numeric"}); }

  // Orders the types of one family by what they hold. `large` is "text" or "blob", and `sized` has the others.
  std::optional<std::int64_t> Capacity(const std::string& large, std::initializer_list<std::string_view> sized) const {
    constexpr std::int64_t kLarge = std::int64_t{1} << 40;
    if (IsOneOf(name, sized)) return size.value_or(kLarge);
    if (name == "tiny" + large) return kLarge - 1;
    if (name == large) return kLarge;
    if (name == "medium" + large) return kLarge + 1;
    return name == "long" + large ? std::optional(kLarge + 2) : std::nullopt;
  }

  std::string name;
  std::optional<std::int64_t> size;
  std::int64_t scale = 0;
  bool is_unsigned = false;
};

Widening PlainIf(bool holds) { return holds ? Widening::kPlain : Widening::kNone; }

Widening OfNumbers(const SpelledType& from, const SpelledType& to) {
  const int bytes = from.IntegerBytes();
  if (to.is_unsigned && !from.is_unsigned) return Widening::kNone;
  if (bytes > 0 && to.IntegerBytes() > 0) {
    if (from.is_unsigned == to.is_unsigned) return PlainIf(to.IntegerBytes() >= bytes);
    return to.IntegerBytes() > bytes ? Widening::kConverted : Widening::kNone;
  }
  if (!to.IsDecimal()) return Widening::kNone;
  if (!to.size) return Widening::kConverted;
  const std::int64_t digits = bytes > 0 ? ((5 * bytes) + 1) / 2 : from.size.value_or(INT32_MAX) - from.scale;
  if (*to.size - to.scale < digits || to.scale < from.scale) return Widening::kNone;
  return bytes > 0 ? Widening::kConverted : Widening::kPlain;
}

// MySQL's tinytext holds 255 bytes, and a character may take four.
Widening OfStrings(const SpelledType& from, const SpelledType& to, const std::string& large,
                   std::initializer_list<std::string_view> sized) {
  const auto before = from.Capacity(large, sized);
  const auto after = to.Capacity(large, sized);
  if (!before || !after || to.name.starts_with("tiny") || (to.name == "char" && from.name != "char"))
    return Widening::kNone;
  return PlainIf(*after >= *before);
}

}  // namespace

int IntegerBytesOf(std::string_view type) { return SpelledType(type).IntegerBytes(); }

Widening WideningOf(std::string_view from, std::string_view to) {
  if (from == to) return Widening::kPlain;
  if (from.ends_with("[]") && to.ends_with("[]"))
    return WideningOf(from.substr(0, from.size() - 2), to.substr(0, to.size() - 2));
  if (IsOneOf(from, {"real", "float"}) && IsOneOf(to, {"double precision", "double"})) return Widening::kInexact;
  const SpelledType before(from);
  const SpelledType after(to);
  if (before.IntegerBytes() > 0 || before.IsDecimal()) return OfNumbers(before, after);
  if (before.name == after.name && (before.name.starts_with("time") || before.name == "datetime")) {
    const std::int64_t usual = before.name.ends_with("zone") ? 6 : 0;
    return PlainIf(after.size.value_or(usual) >= before.size.value_or(usual));
  }
  return std::max(OfStrings(before, after, "text", {"char", "varchar", "character varying"}),
                  OfStrings(before, after, "blob", {"varbinary"}));
}

}  // namespace millrace
