#include "formats/text_column.h"

#include <algorithm>

#include "base/convert.h"

namespace millrace {

TextColumn::TextColumn(const Type& type, const TypeGuess* guess, const TimeZone& zone)
    : type_(type), guess_(guess), zone_(&zone) {
  if (type == Type{Kind::kText}) {
    path_ = Path::kText;
  } else if (type.IsExactNumber() && type.scale < kShortDigits) {
    path_ = Path::kNumber;
    most_whole_digits_ = std::min(type.WholeDigits(), kShortDigits - type.scale);
  } else if (type.kind == Kind::kDate || type.kind == Kind::kTimestamp) {
    path_ = Path::kMoment;
  }
}

bool TextColumn::SetPlainNumber(std::string_view text, Vector& out, std::size_t row) const {
  const bool is_negative = text.starts_with('-');
  const char* const first = text.data() + (is_negative ? 1 : 0);
  const char* const end = text.data() + text.size();
  const char* next = first;
  std::uint64_t value = 0;
  const auto take_digits = [&] {
    const char* start = next;
    for (; next < end && *next >= '0' && *next <= '9'; ++next) value = (value * 10) + (*next - '0');
    return next - start;
  };
  const std::ptrdiff_t whole_digits = take_digits();
  if (whole_digits == 0 || whole_digits > most_whole_digits_ || (whole_digits > 1 && *first == '0')) return false;
  std::ptrdiff_t places = 0;
  if (next < end) {
    if (*next++ != '.') return false;
    places = take_digits();
    if (places == 0 || places > type_.scale || next < end) return false;
  }
  for (; places < type_.scale; ++places) value *= 10;
  out.SetExact(row, is_negative ? -static_cast<std::int64_t>(value) : static_cast<std::int64_t>(value));
  return true;
}

bool TextColumn::SetPlainMoment(std::string_view text, Vector& out, std::size_t row) const {
  const bool starts_plainly = text.size() >= 10 && text[0] >= '0' && text[4] == '-' && text[7] == '-' && text[9] >= '0';
  const auto moment = starts_plainly ? ScanMoment(text) : std::nullopt;
  if (!moment || moment->offset || (moment->time && type_.kind == Kind::kDate)) return false;
  if (type_.kind == Kind::kDate) {
    out.Set(row, moment->date);
  } else {
    out.Set(row, (moment->date * kMicrosPerDay) + moment->time.value_or(0));
  }
  return true;
}

bool TextColumn::SetAnyValue(std::string_view text, Vector& out, std::size_t row) const {
  if (guess_ != nullptr) {
    TypeGuess with_text = *guess_;
    with_text.Add(text);
    if (with_text.type() != type_) return false;
  }
  return ParseInto(text, out, row, *zone_);
}

}  // namespace millrace
