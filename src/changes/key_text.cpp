#include "changes/key_text.h"

#include <fmt/format.h>

#include <map>

#include "base/number.h"
#include "base/packed.h"

namespace millrace::changes {
namespace {

std::string CanonicalNumber(std::string text) {
  const auto number = ScanNumber(text);
  if (!number) return text;
  const auto [digits, power] = number->significand();
  return digits.empty() ? "0" : fmt::format("{}{}e{}", number->sign == '-' ? "-" : "", digits, power);
}

void AppendPart(std::string_view text, std::string& out) {
  fmt::format_to(std::back_inserter(out), "{}:{}", text.size(), text);
}

// A struct's type may gain fields, in which its earlier values are NULL.
template <typename Spell>
void AppendValue(Packed value, const Spell& spell, std::string& out) {
  if (value.IsNull()) return static_cast<void>(out += '-');
  if (value.tag() < Tag::kList) return AppendPart(spell(value), out);
  out += '(';
  if (value.tag() == Tag::kList) {
    for (const Packed item : value.Items()) AppendValue(item, spell, out);
  } else {
    std::map<std::string_view, Packed> fields;
    for (const auto [name, field] : value.Fields()) {
      if (!field.IsNull()) fields.emplace(name, field);
    }
    for (const auto& [name, field] : fields) {
      AppendPart(name, out);
      AppendValue(field, spell, out);
    }
  }
  out += ')';
}

template <typename Spell>
std::string KeyText(const Batch& batch, std::span<const std::size_t> columns, std::size_t row, const Spell& spell) {
  std::string key;
  Packer packed;
  for (const std::size_t column : columns) {
    packed.Truncate();
    Pack(batch.columns[column], row, packed);
    AppendValue(packed.At(), spell, key);
  }
  return key;
}

}  // namespace

std::string ExactKey(const Batch& batch, std::span<const std::size_t> columns, std::size_t row) {
  return KeyText(batch, columns, row, [](Packed value) {
    const Tag tag = value.tag();
    const bool is_number = tag == Tag::kInteger || tag == Tag::kDouble || tag == Tag::kDecimal || tag == Tag::kNumeric;
    return is_number ? CanonicalNumber(TextOf(value)) : TextOf(value);
  });
}

std::optional<std::string> MatchingKey(const Batch& batch, std::span<const std::size_t> columns, std::size_t row,
                                       const TimeZone& zone) {
  for (const std::size_t column : columns) {
    if (batch.columns[column].IsNull(row)) return std::nullopt;
  }
  return KeyText(batch, columns, row, [&](Packed value) {
    std::string text = value.tag() == Tag::kBinary ? std::string(value.Text()) : TextOf(value);
    text.erase(text.find_last_not_of(' ') + 1);  // A join ignores the padding of a char(n).
    const auto time = ParseTimestamp(text, zone);
    return time ? std::to_string(*time) : CanonicalNumber(std::move(text));
  });
}

}  // namespace millrace::changes
