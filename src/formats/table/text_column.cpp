#include "formats/table/text_column.h"

#include <algorithm>

#include "base/convert.h"
#include "base/plain_number.h"
#include "base/text.h"
#include "formats/table/plain_cells.h"
#include "sdk/source.h"

namespace millrace {

TextColumn::TextColumn(Verdict verdict, bool is_settled, const Notation& notation, const TimeZone& zone)
    : verdict_(std::move(verdict)), is_settled_(is_settled), notation_(&notation), zone_(&zone) {
  const Type& type = verdict_.type;
  if (type == Type{Kind::kText}) {
    path_ = Path::kText;
  } else if (type.IsExactNumber() || type.kind == Kind::kDouble) {
    path_ = type.IsExactNumber() ? Path::kNumber : Path::kDouble;
    most_whole_digits_ = type.kind == Kind::kInteger ? kShortDigits : type.WholeDigits();
    if (verdict_.convention == Convention::kComma) mark_ = ',';
    if (verdict_.rival && !verdict_.trusts_point) mark_ = '0';  // No fraction takes the shortcut.
  } else if (type.HasDate() && verdict_.convention != Convention::kDateFormat) {
    path_ = Path::kMoment;
  } else if (type.kind == Kind::kBoolean) {
    path_ = Path::kBoolean;
  }
}

bool TextColumn::SetPlainNumber(std::string_view text, char mark, Vector& out, std::size_t row) const {
  PlainNumber number;
  if (!number.Scan(text, mark) || number.whole_digits > most_whole_digits_ || number.places > verdict_.type.scale)
    return false;
  if (number.places == 0 && number.whole_digits > kShortDigits) return false;  // It is a code.
  out.SetExact(row, number.Scaled(verdict_.type.scale));
  return true;
}

bool TextColumn::SetPlainDouble(const Cell& cell, Vector& out, std::size_t row) const {
  const char mark = cell.IsTypedValue() ? '.' : mark_;
  double value = 0;
  // A long whole number is a code, and would make the column text.
  if (PlainNumber plain; plain.Scan(cell.text, mark) && plain.whole_digits <= kShortDigits && plain.ToDouble(value)) {
    out.Set(row, value);
    return true;
  }
  const auto number = mark == '.' ? ScanNumber(cell.text) : std::nullopt;
  const bool is_plain = number && !number->fraction.empty() && (number->whole.size() <= 1 || number->whole[0] != '0');
  const auto parsed = is_plain ? ParseDouble(cell.text) : std::nullopt;
  if (parsed) out.Set(row, *parsed);
  return parsed.has_value();
}

bool TextColumn::SetPlainBoolean(std::string_view text, Vector& out, std::size_t row) {
  const std::optional<bool> value = PlainBoolean(text);
  out.Set(row, value.value_or(false));
  return value.has_value();
}

bool TextColumn::SetPlainMoment(std::string_view text, Vector& out, std::size_t row) const {
  const Kind kind = verdict_.type.kind;
  const auto moment = ScanPlainMoment(text);
  if (!moment || moment->offset.has_value() != (kind == Kind::kTimestampTz) || (moment->time && kind == Kind::kDate))
    return false;
  if (kind == Kind::kDate) {
    out.Set(row, moment->date);
  } else {
    out.Set(row, (moment->date * kMicrosPerDay) + moment->time.value_or(0) - moment->offset.value_or(0));
  }
  return true;
}

bool TextColumn::SetAnyValue(const Cell& cell, Vector& out, std::size_t row) {
  const Type& type = verdict_.type;
  const bool is_declared = !verdict_.guess;
  if (type.kind != Kind::kText && type.kind != Kind::kBinary && TrimAnySpace(cell.text).empty()) {
    out.SetNull(row);
    return true;
  }
  if (is_declared && verdict_.convention == Convention::kWord) {
    const auto time = type.kind == Kind::kTime ? RespellTime(cell.text, buffer_) : std::nullopt;
    return ParseInto(time.value_or(cell.text), out, row, *zone_);
  }
  const auto spelled = Respell(cell, verdict_.convention, *notation_, buffer_);
  if (spelled && !IsAmbiguous(cell, *spelled)) {
    if (SetSpelled(cell, *spelled, out, row)) return true;
    if (is_declared) return false;
  }
  if (!is_declared || (!is_settled_ && (spelled || FitsAnotherConvention(cell)))) throw GuessFailed();
  return !spelled && type.HasDate() && ParseInto(cell.text, out, row, *zone_);
}

bool TextColumn::SetSpelled(const Cell& cell, std::string_view spelled, Vector& out, std::size_t row) const {
  const Type& type = verdict_.type;
  if (!verdict_.allows_codes && type.IsNumber() && MayBeCode(cell.text)) return false;
  if (path_ == Path::kNumber && SetPlainNumber(spelled, '.', out, row)) return true;
  if (path_ == Path::kMoment && SetPlainMoment(spelled, out, row)) return true;
  if (verdict_.guess && !is_settled_) {
    TypeGuess with_text = *verdict_.guess;
    with_text.Add(spelled);
    if (with_text.type() != type) return false;
  }
  if (cell.kind != CellKind::kFloat || type.kind != Kind::kDecimal) return ParseInto(spelled, out, row, *zone_);
  const auto rounded = ParseDecimal(spelled, type.precision, type.scale, Rounding::kHalfAwayFromZero);
  if (rounded) out.SetExact(row, *rounded);
  return rounded.has_value();
}

bool TextColumn::IsAmbiguous(const Cell& cell, std::string_view spelled) {
  if (!verdict_.rival) return false;
  if (verdict_.trusts_point && verdict_.convention == Convention::kPoint &&
      cell.text.find(',') == std::string_view::npos)
    return false;
  const auto other = Respell(cell, *verdict_.rival, *notation_, other_buffer_);
  return other && other != spelled;
}

bool TextColumn::FitsAnotherConvention(const Cell& cell) {
  return std::ranges::any_of(
      verdict_.others, [&](Convention other) { return Respell(cell, other, *notation_, other_buffer_).has_value(); });
}

Message TextColumn::Explain(const Cell& cell) {
  const auto spelled = Respell(cell, verdict_.convention, *notation_, buffer_);
  if (spelled && IsAmbiguous(cell, *spelled)) return DescribeAmbiguity(cell.text, verdict_.convention);
  const Type& type = verdict_.type;
  if (spelled && type.IsNumber())
    return Message("convert.does_not_fit", "{value} does not fit {type} exactly.", Excerpt(cell.text),
                   DescribeType(type));
  if (spelled || (!type.HasDate() && !type.IsNumber())) return DoesNotConvert(cell.text, type);
  Message invalid =
      Message("convert.not_valid", "{value} is not a valid {type}.", Excerpt(cell.text), DescribeType(type));
  if (type.HasDate()) return invalid.Then(Message("notation.check_date_format", "Check 'date_format'."));
  if (!UsualUnitOf(cell.text).empty()) return invalid.Then(Message("notation.name_unit", "Name its unit in 'units'."));
  if (cell.text.find_first_of(".,") == std::string_view::npos) return invalid;
  return invalid.Then(Message("notation.check_marks", "Check 'decimal_mark' and 'thousands_mark'."));
}

}  // namespace millrace
