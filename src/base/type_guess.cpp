#include "base/type_guess.h"

#include <algorithm>
#include <limits>

#include "base/calendar.h"
#include "base/number.h"
#include "base/plain_number.h"
#include "base/text.h"

namespace millrace {

void TypeGuess::Add(std::string_view text) {
  if ((seen_ & kText) != 0) return;
  if (PlainNumber number; number.Scan(text)) return Add(number, text);
  if (AddNumber(text)) return;
  text = Trim(text);
  // Longer years, and times without seconds, are more often codes and scores.
  const auto moment = text.size() >= 10 && text[4] == '-' && text[0] != '-' ? ScanMoment(text) : std::nullopt;
  if (moment) {
    Add(*moment);
  } else if (text.size() >= 8 && text[2] == ':' && ParseTime(text)) {
    seen_ |= kTime;
  } else if (EqualsIgnoringCase(text, "true") || EqualsIgnoringCase(text, "false")) {
    AddBoolean();
  } else {
    seen_ |= ParseNonFinite(text) ? kNonFinite : kText;
  }
}

void TypeGuess::Add(const PlainNumber& number, std::string_view text) {
  if (number.places == 0 && number.whole_digits > kShortDigits) return AddText();
  AddLength(number);
  if (number.whole_digits + number.places <= std::numeric_limits<double>::digits10 || !fits_double_) return;
  double value = 0;
  fits_double_ = number.ToDouble(value) || ParseDouble(text);
}

void TypeGuess::AddLength(const PlainNumber& number) {
  seen_ |= number.places > 0 ? kFraction : kWhole;
  whole_digits_ = std::max<std::size_t>(whole_digits_, number.whole_digits);
  scale_ = std::max<std::size_t>(scale_, number.places);
}

void TypeGuess::AddLength(std::string_view text) {
  if (PlainNumber number; number.Scan(text)) return AddLength(number);
  TypeGuess other;
  if (other.AddNumber(text) && (other.seen_ & kText) == 0) Merge(other);
}

bool TypeGuess::HasLongFractions() const {
  constexpr std::size_t kFewestPlaces = 11;
  return (seen_ & ~kWhole) == kFraction && scale_ >= kFewestPlaces && whole_digits_ + scale_ > kDoubleDigits &&
         whole_digits_ + scale_ <= kMaxPrecision;
}

void TypeGuess::Add(const Moment& moment) {
  const Seen local = moment.time ? kTimestamp : kDate;
  seen_ |= moment.offset ? kInstant : local;
}

bool TypeGuess::AddNumber(std::string_view text) {
  const auto number = ScanNumber(text);
  if (!number) return false;
  // A number would lose what makes these codes and telephone numbers: 007, +4930123, "1."
  const bool padded = number->whole.size() > 1 && number->whole.front() == '0';
  const bool is_whole = !number->has_point && !number->has_exponent;
  if (padded || (is_whole && (number->sign == '+' || number->whole.size() > kShortDigits)) ||
      (number->has_point && number->fraction.empty())) {
    seen_ |= kText;
    return true;
  }
  if (number->has_exponent) {
    seen_ |= kExponent;
  } else {
    seen_ |= number->has_point ? kFraction : kWhole;
    whole_digits_ = std::max(whole_digits_, number->whole == "0" ? 0 : number->whole.size());
    scale_ = std::max(scale_, number->fraction.size());
  }
  if (number->has_exponent || number->whole.size() + number->fraction.size() > std::numeric_limits<double>::digits10) {
    fits_double_ = fits_double_ && ParseDouble(text);
  }
  return true;
}

void TypeGuess::Merge(const TypeGuess& other) {
  seen_ |= other.seen_;
  whole_digits_ = std::max(whole_digits_, other.whole_digits_);
  scale_ = std::max(scale_, other.scale_);
  fits_double_ = fits_double_ && other.fits_double_;
}

Type TypeGuess::NumberType() const {
  if ((seen_ & (kExponent | kNonFinite)) != 0) return {fits_double_ ? Kind::kDouble : Kind::kText};
  const std::size_t digits = whole_digits_ + scale_;
  if (seen_ == kWhole) return {Kind::kInteger};
  if (digits > kMaxPrecision) return {Kind::kText};
  return Type::Decimal(digits <= kShortDigits ? kShortDigits : kMaxPrecision, static_cast<int>(scale_));
}

Type TypeGuess::type() const {
  switch (seen_) {
    case 0: return {Kind::kNull};
    case kNonFinite: return {Kind::kText};
    case kBoolean: return {Kind::kBoolean};
    case kTime: return {Kind::kTime};
    case kDate: return {Kind::kDate};
    case kTimestamp:
    case kTimestamp | kDate: return {Kind::kTimestamp};
    case kInstant: return {Kind::kTimestampTz};
    default: return (seen_ & ~(kWhole | kFraction | kExponent | kNonFinite)) == 0 ? NumberType() : Type{Kind::kText};
  }
}

}  // namespace millrace
