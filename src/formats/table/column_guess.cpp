#include "formats/table/column_guess.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <ranges>

#include <fmt/format.h>
#include "base/plain_number.h"
#include "base/text.h"
#include "formats/table/plain_cells.h"

namespace millrace {
namespace {

// A convention that misses this many more cells than it fits is not tried further.
constexpr std::int64_t kHopeless = 20;
constexpr std::size_t kLongestExample = 200;

bool IsForNumbers(Convention convention) {
  return convention == Convention::kPoint || convention == Convention::kComma;
}

std::optional<Convention> RivalOf(Convention convention) {
  if (convention == Convention::kPoint) return Convention::kComma;
  return convention == Convention::kDayFirst ? std::optional(Convention::kMonthFirst) : std::nullopt;
}

bool Suits(Convention convention, const Notation& notation, const std::optional<Type>& declared) {
  const bool may_be_date = !declared || declared->HasDate();
  const bool may_be_number = !declared || declared->IsNumber();
  switch (convention) {
    case Convention::kDateFormat: return may_be_date && !notation.date_format.empty();
    case Convention::kPoint: return may_be_number && notation.decimal_mark != ',';
    case Convention::kComma: return may_be_number && notation.decimal_mark != '.';
    case Convention::kDayFirst: return may_be_date;
    case Convention::kMonthFirst: return may_be_date && notation.date_format.empty();
    case Convention::kWord: break;
  }
  return !declared;
}

bool IsAddress(std::string_view text) {
  const auto is_byte = [](const auto& part) {
    std::uint8_t value = 0;
    const auto [end, error] = std::from_chars(part.begin(), part.end(), value);
    return error == std::errc() && end == part.end() && part[0] != '0';
  };
  return std::ranges::count(text, '.') == 3 && std::ranges::all_of(std::views::split(text, '.'), is_byte);
}

TypeGuess GuessOf(const Cell& cell, Convention convention, std::string_view spelled) {
  TypeGuess guess;
  const bool is_double = cell.kind == CellKind::kFloat && IsForNumbers(convention);
  is_double ? guess.AddDouble() : guess.Add(spelled);
  return guess;
}

void KeepFirst(std::string& kept, std::string_view example) {
  if (kept.empty()) kept = example.substr(0, kLongestExample);
}

}  // namespace

std::optional<std::string_view> Respell(const Cell& cell, Convention convention, const Notation& notation,
                                        std::string& buffer) {
  const auto if_so = [&](bool fits) { return fits ? std::optional(cell.text) : std::nullopt; };
  switch (convention) {
    case Convention::kDateFormat:
      if (cell.kind == CellKind::kMoment) return if_so(ScanMoment(cell.text).has_value());
      return RespellDateAs(cell.text, notation.date_format, buffer);
    case Convention::kPoint:
    case Convention::kComma:
      if (cell.IsTypedValue()) return if_so(cell.kind == CellKind::kNumber || cell.kind == CellKind::kFloat);
      return RespellNumber(cell.text, convention == Convention::kPoint ? '.' : ',', notation, buffer);
    case Convention::kDayFirst:
      return RespellDate(cell.text, notation.date_format.empty() ? DateOrder::kDayFirst : DateOrder::kNeither, buffer);
    case Convention::kMonthFirst: return RespellDate(cell.text, DateOrder::kMonthFirst, buffer);
    case Convention::kWord: break;
  }
  const std::string_view word = Trim(cell.text);
  return EqualsIgnoringCase(word, "true") || EqualsIgnoringCase(word, "false") ? word : RespellTime(word, buffer);
}

bool MayBeCode(std::string_view text) {
  text = TrimAnySpace(text);
  if (text.find_first_of(".,") != std::string_view::npos) return IsAddress(text);
  return text.ends_with(')') || text.ends_with('-') || text.find(' ') != std::string_view::npos;
}

Message ReadAsText(const std::string& column, const Message& advice) {
  return Message("notation.read_as_text", "Column {column} is read as text. {message}", Excerpt(column), advice);
}

Message DescribeAmbiguity(std::string_view text, Convention convention) {
  if (IsForNumbers(convention)) {
    return Message(
        "notation.ambiguous_mark",
        R"(The mark in {value} may stand before decimals or between thousands. Set 'decimal_mark' to "." or ",".)",
        Excerpt(text));
  }
  text = TrimAnySpace(text);
  const char mark = text.at(text.find_first_not_of("0123456789"));
  return Message(
      "notation.ambiguous_date",
      R"({value} may have the day or the month first. Set 'date_format' to "%d{mark}%m{mark}%Y" or "%m{mark}%d{mark}%Y".)",
      Excerpt(text), mark);
}

ColumnGuess::ColumnGuess(const Notation& notation, std::optional<Type> declared)
    : notation_(&notation), declared_(std::move(declared)) {
  for (const Convention convention : kConventions)
    allowed_ |= Suits(convention, notation, declared_) ? Bit(convention) : 0;
  live_ = allowed_;
}

// A fast path with the effect of AddAny, once the first cells have ruled out all but one kind of value. Returns false
// for a cell that needs a closer look.
inline bool ColumnGuess::AddUsual(const Cell& cell) {
  if (has_short_years_ || (is_stored_text_ && cell.kind != CellKind::kText) || cell.text.empty()) return false;
  // Every kind of space starts with one of these bytes.
  const auto first = static_cast<unsigned char>(cell.text[0]);
  if (live_ == 0) return first > ' ' && first != 0xC2 && first != 0xE2 && first != 0xE3 && first != 0xEF;
  if ((live_ & ~(Bit(Convention::kPoint) | Bit(Convention::kComma))) == 0) return AddUsualNumber(cell);
  if (live_ == Bit(Convention::kWord)) {
    Tally& words = TallyOf(Convention::kWord);
    if (!PlainBoolean(cell.text)) return false;
    words.guess.AddBoolean();
    ++words.fit_count;
    return true;
  }
  if ((live_ & ~(Bit(Convention::kDayFirst) | Bit(Convention::kMonthFirst))) != 0) return false;
  const auto moment = ScanPlainMoment(cell.text);
  if (!moment) return false;
  for (const Convention convention : {Convention::kDayFirst, Convention::kMonthFirst}) {
    if ((live_ & Bit(convention)) == 0) continue;
    TallyOf(convention).guess.Add(*moment);
    ++TallyOf(convention).fit_count;
  }
  return true;
}

inline bool ColumnGuess::AddUsualNumber(const Cell& cell) {
  const bool is_typed = cell.IsTypedValue();
  if ((is_typed && cell.kind != CellKind::kNumber) || !notation_->units.empty()) return false;
  PlainNumber number;
  const bool has_one_mark = std::has_single_bit(live_);
  if (!number.Scan(cell.text, live_ == Bit(Convention::kComma) && !is_typed ? ',' : '.')) return false;
  const bool is_marked = number.places > 0 && !is_typed;
  if (is_marked && (!has_one_mark || !has_marks_)) return false;
  // TypeGuess may have to read a long number again, and takes only a point.
  if (is_marked && live_ == Bit(Convention::kComma) &&
      (!has_comma_ || number.whole_digits + number.places > kDoubleDigits))
    return false;
  for (const Convention convention : {Convention::kPoint, Convention::kComma}) {
    if ((live_ & Bit(convention)) == 0) continue;
    TallyOf(convention).guess.Add(number, cell.text);
    ++TallyOf(convention).fit_count;
  }
  return true;
}

void ColumnGuess::Add(const Cell& cell) {
  if (AddUsual(cell)) {
    ++count_;
  } else {
    AddAny(cell);
  }
}

void ColumnGuess::AddAny(const Cell& cell) {
  if (TrimAnySpace(cell.text).empty()) {
    has_blank_ = true;
    return;
  }
  ++count_;
  KeepFirst(first_, cell.text);
  is_stored_text_ = is_stored_text_ && cell.kind == CellKind::kText;
  has_short_years_ = has_short_years_ && HasShortYear(cell.text);
  if (live_ != 0) TryConventions(cell);
}

void ColumnGuess::TryConventions(const Cell& cell) {
  std::optional<std::string_view> previous;
  TypeGuess value;
  for (const Convention convention : kConventions) {
    const bool is_second = convention == Convention::kComma || convention == Convention::kMonthFirst;
    if (!is_second) previous.reset();
    if ((live_ & Bit(convention)) == 0) continue;
    const auto spelled = Respell(cell, convention, *notation_, buffers_[is_second ? 1 : 0]);
    if (spelled && spelled != previous) {
      if (previous) KeepFirst(ambiguous_, cell.text);
      if (IsForNumbers(convention) && !cell.IsTypedValue()) NoteNumber(cell.text);
      value = GuessOf(cell, convention, *spelled);
    }
    Count(cell, convention, spelled ? &value : nullptr);
    previous = spelled;
  }
}

void ColumnGuess::Count(const Cell& cell, Convention convention, const TypeGuess* value) {
  Tally& tally = TallyOf(convention);
  if (value != nullptr) {
    ++tally.fit_count;
    tally.guess.Merge(*value);
    return;
  }
  KeepFirst(tally.first_miss, cell.text);
  if (!declared_ && count_ > (2 * tally.fit_count) + kHopeless) live_ &= ~Bit(convention);
}

void ColumnGuess::NoteNumber(std::string_view text) {
  for (const std::string& unit : notation_->units) has_units_ = has_units_ || text.find(unit) != std::string_view::npos;
  if (std::ranges::all_of(text, [](char c) { return c >= '0'; })) return;
  has_comma_ = has_comma_ || text.find(',') != std::string_view::npos;
  if (has_marks_) return;
  if (MayBeCode(text)) {
    KeepFirst(code_, text);
  } else {
    has_marks_ = text.find_first_of(".,") != std::string_view::npos;
  }
}

void ColumnGuess::Merge(const ColumnGuess& other) {
  for (const Convention convention : kConventions) {
    TallyOf(convention).guess.Merge(other.TallyOf(convention).guess);
    TallyOf(convention).fit_count += other.TallyOf(convention).fit_count;
    KeepFirst(TallyOf(convention).first_miss, other.TallyOf(convention).first_miss);
  }
  count_ += other.count_;
  KeepFirst(first_, other.first_);
  KeepFirst(ambiguous_, other.ambiguous_);
  KeepFirst(code_, other.code_);
  has_blank_ = has_blank_ || other.has_blank_;
  has_marks_ = has_marks_ || other.has_marks_;
  has_units_ = has_units_ || other.has_units_;
  has_comma_ = has_comma_ || other.has_comma_;
  is_stored_text_ = is_stored_text_ && other.is_stored_text_;
  has_short_years_ = has_short_years_ && other.has_short_years_;
}

std::optional<char> ColumnGuess::ProvenMark() const {
  const bool point_fits = TallyOf(Convention::kPoint).fit_count == count_;
  const bool comma_fits = TallyOf(Convention::kComma).fit_count == count_;
  if (point_fits == comma_fits || !has_marks_) return std::nullopt;
  return point_fits ? '.' : ',';
}

bool ColumnGuess::HasDottedDates() const {
  const bool are_dates =
      std::max(TallyOf(Convention::kDayFirst).fit_count, TallyOf(Convention::kDateFormat).fit_count) == count_;
  return are_dates && first_.find('.') <= 2;
}

Verdict ColumnGuess::Choose(unsigned among, bool trusts_point) const {
  Verdict verdict{.type = declared_.value_or(Type{}), .trusts_point = trusts_point && !has_comma_};
  std::int64_t most = -1;
  for (const Convention convention : kConventions) {
    if ((among & Bit(convention)) == 0) continue;
    if (declared_) verdict.others.push_back(convention);
    if (TallyOf(convention).fit_count <= most) continue;
    most = TallyOf(convention).fit_count;
    verdict.convention = convention;
  }
  std::erase(verdict.others, verdict.convention);
  const auto rival = RivalOf(verdict.convention);
  if (rival && (among & Bit(*rival)) != 0 && TallyOf(*rival).fit_count == most) verdict.rival = rival;
  verdict.is_ambiguous =
      verdict.rival && !ambiguous_.empty() && (verdict.convention != Convention::kPoint || !verdict.trusts_point);
  verdict.is_open = verdict.is_ambiguous;
  return verdict;
}

Verdict ColumnGuess::Judge(bool trusts_point) const {
  Verdict verdict = Choose(allowed_, trusts_point);
  if (!declared_) InferType(verdict);
  return verdict;
}

unsigned ColumnGuess::BestConventions() const {
  const std::int64_t most = std::ranges::max_element(tallies_, {}, &Tally::fit_count)->fit_count;
  unsigned best = most == count_ ? 1U << kConventions.size() : 0;
  for (const Convention convention : kConventions) best |= TallyOf(convention).fit_count == most ? Bit(convention) : 0;
  return best;
}

ColumnGuess ColumnGuess::Unified(bool trusts_point) const {
  ColumnGuess unified = *this;
  if (!Choose(allowed_, trusts_point).is_ambiguous) unified.ambiguous_.clear();
  for (const Convention convention : kConventions) {
    const auto rival = RivalOf(convention);
    if (!rival) continue;
    const bool is_outdone =
        (allowed_ & Bit(convention)) == 0 || TallyOf(*rival).fit_count > TallyOf(convention).fit_count;
    unified.TallyOf(convention) = unified.TallyOf(*rival) = TallyOf(is_outdone ? *rival : convention);
  }
  return unified;
}

Verdict ColumnGuess::JudgeAsPartOf(const Verdict& whole, bool trusts_point) const {
  const unsigned alike = Bit(whole.convention) | Bit(RivalOf(whole.convention).value_or(whole.convention));
  Verdict verdict = Choose(declared_ ? allowed_ : allowed_ & alike, trusts_point);
  verdict.type = whole.type;
  verdict.guess = whole.guess;
  verdict.allows_codes = whole.allows_codes;
  return verdict;
}

void ColumnGuess::InferType(Verdict& verdict) const {
  const TypeGuess& guess = TallyOf(verdict.convention).guess;
  verdict.guess = guess;
  verdict.allows_codes = has_marks_ || has_units_ || notation_->thousands_mark || notation_->decimal_mark;
  if (TallyOf(verdict.convention).fit_count < count_) {
    verdict.advice = WhyNoConventionFits(verdict.convention);
    return;
  }
  verdict.type = count_ == 0 && has_blank_ ? Type{} : guess.type();
  verdict.is_open = verdict.is_ambiguous || guess.IsOpen();
  if (count_ == 0 || (verdict.type.kind == Kind::kText && !verdict.is_ambiguous)) return;
  verdict.advice = WhyText(verdict);
  // Digits in a text cell are mostly codes, and stored so on purpose. Dates in one are not.
  const bool is_asked_for = IsForNumbers(verdict.convention) && ((has_marks_ && notation_->decimal_mark) || has_units_);
  const bool stays_text = is_stored_text_ && !is_asked_for && !verdict.type.HasDate();
  if (stays_text && verdict.advice.empty() && verdict.convention != Convention::kWord) {
    verdict.advice =
        Message("notation.stored_as_text",
                "Its cells are stored as text, such as {value}. Set 'types' to convert them, or to keep them.",
                Excerpt(first_));
  }
  if (stays_text || !verdict.advice.empty()) {
    verdict.type = {};
    verdict.is_open = true;
  }
}

Message ColumnGuess::WhyText(const Verdict& verdict) const {
  if (verdict.is_ambiguous) return DescribeAmbiguity(ambiguous_, verdict.convention);
  if (code_.empty() || verdict.allows_codes || !IsForNumbers(verdict.convention)) return {};
  return Message("notation.may_be_code",
                 "{value} may be a number or a code. Set 'types' to say which, or 'thousands_mark'.", Excerpt(code_));
}

Message ColumnGuess::WhyNoConventionFits(Convention best) const {
  if (has_short_years_) {
    return Message("notation.short_year", R"({value} has a year of two digits. Set 'date_format', as in "%d.%m.%y".)",
                   Excerpt(first_));
  }
  const std::string& miss = TallyOf(IsForNumbers(best) ? best : Convention::kPoint).first_miss;
  if (const std::string_view unit = UsualUnitOf(miss); !unit.empty())
    return Message("notation.has_unit", R"({value} has a unit. To read the number alone, set units: ["{unit}"].)",
                   Excerpt(miss), unit);
  const Tally& tally = TallyOf(best);
  if (tally.fit_count * 2 <= count_ || tally.guess.type().kind == Kind::kText) return {};
  const std::string_view setting = IsForNumbers(best) ? kDecimalMark.key : kDateFormat.key;
  return Message("notation.mostly_typed",
                 "Most of its values are of type {type}, but {value} is not. Check {has_notation, select, yes "
                 "{'{setting}', } other {}}'null_values' and 'rows', or set 'types'.",
                 TypeName(tally.guess.type()), Excerpt(tally.first_miss), best != Convention::kWord, setting);
}

}  // namespace millrace
