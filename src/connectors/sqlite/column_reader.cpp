#include "connectors/sqlite/column_reader.h"

#include <algorithm>
#include <cmath>

#include "base/convert.h"
#include "base/text.h"
#include "sdk/source.h"

namespace millrace::sqlite {
namespace {

bool DiffersOnlyInDigits(std::string_view text, std::string_view other) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  return std::ranges::equal(text, other, [&](char a, char b) { return a == b || (is_digit(a) && is_digit(b)); });
}

// Sets a decimal whose nearest double is `real`, if there is one so short that it is the double's own spelling. Very
// small doubles are spelled with an exponent, which the survey must see.
bool ReadShortDecimal(double real, Vector& out, std::size_t row) {
  constexpr double kLeast = 0.001;
  const Type& type = out.type();
  if (type.scale > kExactDigits) return false;
  const auto unit = static_cast<double>(static_cast<std::int64_t>(PowerOfTen(type.scale)));
  const auto limit = static_cast<double>(static_cast<std::int64_t>(PowerOfTen(std::min(type.precision, kExactDigits))));
  const double digits = std::round(real * unit);
  if (std::abs(real) < kLeast || std::abs(digits) >= limit || digits / unit != real) return false;
  out.SetExact(row, static_cast<std::int64_t>(digits));
  return true;
}

bool ReadUsualInteger(std::int64_t value, Vector& out, std::size_t row) {
  const Kind kind = out.type().kind;
  if (kind == Kind::kDecimal) return ReadShortDecimal(static_cast<double>(value), out, row);
  if (kind == Kind::kInteger) out.Set(row, value);
  if (kind != Kind::kBoolean || (value != 0 && value != 1)) return kind == Kind::kInteger;
  out.Set(row, value == 1);
  return true;
}

bool ReadUsualReal(double value, Vector& out, std::size_t row) {
  const Kind kind = out.type().kind;
  if (kind != Kind::kDouble) return kind == Kind::kDecimal && ReadShortDecimal(value, out, row);
  out.Set(row, value);
  return true;
}

bool IsMoment(const Type& type) { return type.HasDate() || type.kind == Kind::kTime; }

}  // namespace

bool ColumnReader::ReadUsualText(std::string_view text, Vector& out, std::size_t row) const {
  const Type& type = out.type();
  const bool is_usual = IsMoment(type) ? text.size() < passed_.size() && DiffersOnlyInDigits(text, passed_[text.size()])
                                       : (type.kind == Kind::kUuid && IsUsualUuid(text)) ||
                                             ((type.kind == Kind::kText || type.kind == Kind::kJson) && IsUtf8(text));
  return is_usual && ParseInto(text, out, row, utc_);
}

// A usual value is one that plainly has the column's type, so the survey need not see it.
bool ColumnReader::Read(const Statement& from, int column, Vector& out, std::size_t row) {
  const Storage storage = from.StorageOf(column);
  if (storage == Storage::kNull) {
    out.SetNull(row);
    return true;
  }
  if (storage == Storage::kInteger && ReadUsualInteger(from.Integer(column), out, row)) return true;
  if (storage == Storage::kReal && ReadUsualReal(from.Real(column), out, row)) return true;
  if (storage == Storage::kText && ReadUsualText(from.Text(column), out, row)) return true;

  const Kind kind = out.type().kind;
  if (storage != Storage::kText || kind != Kind::kText) {
    ColumnSurvey survey = survey_;
    survey.Add(from, column);
    if (survey.type() != out.type()) throw GuessFailed();
  }
  const std::string_view text = Spell(from, column, buffer_);
  if ((kind != Kind::kBinary && !IsUtf8(text)) || !ParseInto(text, out, row, utc_)) return false;
  if (IsMoment(out.type()) && text.size() < passed_.size()) passed_[text.size()] = text;
  return true;
}

}  // namespace millrace::sqlite
