#include "base/calendar.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <stdexcept>

#include "base/digits.h"
#include "base/number.h"
#include "base/text.h"

namespace millrace {
namespace {

namespace chrono = std::chrono;

// The calendar repeats every 400 years. Working within one cycle reaches past the years that <chrono> holds.
constexpr int kCycleYears = 400;
constexpr int kCycleDays = 146'097;

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  bool AtEnd() const { return position_ == text_.size(); }

  bool Take(char wanted) {
    if (AtEnd() || text_[position_] != wanted) return false;
    ++position_;
    return true;
  }

  // Reads a number, or gives -1 unless at least `fewest` digits come next.
  int Digits(int fewest, int most) {
    int value = 0;
    int count = 0;
    for (; count < most && AtDigit(); ++count) value = (value * 10) + (text_[position_++] - '0');
    return count < fewest ? -1 : value;
  }

  // Reads the fraction of a second. Gives -1 if there is no digit, or one finer than a microsecond.
  Micros Fraction() {
    if (!AtDigit()) return -1;
    Micros value = 0;
#pragma GCC unroll 6
    for (int i = 0; i < 6; ++i) value = (value * 10) + (AtDigit() ? text_[position_++] - '0' : 0);
    while (Take('0')) {
    }
    return AtDigit() ? -1 : value;
  }

 private:
  bool AtDigit() const { return !AtEnd() && text_[position_] >= '0' && text_[position_] <= '9'; }

  std::string_view text_;
  std::size_t position_ = 0;
};

std::optional<Days> TakeDate(Scanner& in) {
  const bool negative = in.Take('-');
  int year = in.Digits(4, 7);
  const int month = in.Take('-') ? in.Digits(1, 2) : -1;
  const int day = in.Take('-') ? in.Digits(1, 2) : -1;
  if (year < 0 || month < 0 || day < 0) return std::nullopt;
  if (negative) year = -year;
  const chrono::year_month_day in_cycle = chrono::year(year % kCycleYears) / month / day;
  if (!in_cycle.ok()) return std::nullopt;
  const std::int64_t days =
      chrono::sys_days(in_cycle).time_since_epoch().count() + (std::int64_t{year / kCycleYears} * kCycleDays);
  if (days >= kInfiniteDate || days <= -kInfiniteDate) return std::nullopt;
  return static_cast<Days>(days);
}

std::optional<Micros> TakeTime(Scanner& in) {
  const Micros hour = in.Digits(1, 2);
  const Micros minute = in.Take(':') ? in.Digits(2, 2) : -1;
  const bool has_seconds = in.Take(':');
  const Micros second = has_seconds ? in.Digits(2, 2) : 0;
  const Micros fraction = has_seconds && in.Take('.') ? in.Fraction() : 0;
  if (hour < 0 || minute < 0 || minute > 59 || second < 0 || second > 59 || fraction < 0) return std::nullopt;
  const Micros time = (((hour * 3600) + (minute * 60) + second) * kMicrosPerSecond) + fraction;
  if (time > kMicrosPerDay) return std::nullopt;
  return time;
}

std::optional<Micros> TakeOffset(Scanner& in) {
  in.Take(' ');
  if (in.Take('Z') || in.Take('z')) return 0;
  if (in.Take('U')) return in.Take('T') && in.Take('C') ? std::optional<Micros>(0) : std::nullopt;
  const bool west = in.Take('-');
  if (!west && !in.Take('+')) return std::nullopt;
  const Micros hours = in.Digits(2, 2);
  const Micros minutes = in.Take(':') || !in.AtEnd() ? in.Digits(2, 2) : 0;
  const Micros seconds = in.Take(':') ? in.Digits(2, 2) : 0;
  if (hours < 0 || hours > 23 || minutes < 0 || minutes > 59 || seconds < 0 || seconds > 59) return std::nullopt;
  return ((hours * 3600) + (minutes * 60) + seconds) * kMicrosPerSecond * (west ? -1 : 1);
}

// Reads a number of `count` digits. The result is past 9,999,999 if any character is not a digit.
template <int count>
unsigned DigitsAt(const char* digits) {
  constexpr unsigned kSpoilt = 10'000'000;
  unsigned value = 0;
  bool is_number = true;
#pragma GCC unroll 6
  for (int i = 0; i < count; ++i) {
    const unsigned digit = static_cast<unsigned char>(digits[i]) - unsigned{'0'};
    is_number &= digit < 10;
    value = (value * 10) + digit;
  }
  return is_number ? value : kSpoilt;
}

// Reads what follows a time: nothing, or an offset.
bool TakeEnding(Scanner& in, Moment& moment) {
  if (in.AtEnd()) return true;
  moment.offset = TakeOffset(in);
  return moment.offset && in.AtEnd();
}

// A fast path for the spellings that databases write, whose parts have fixed places. Returns false for any other.
bool ScanUsualMoment(std::string_view text, Moment& moment) {
  constexpr std::size_t kDate = std::string_view("2026-01-31").size();
  constexpr std::size_t kSeconds = std::string_view("2026-01-31 10:00:00").size();
  if (text.size() != kDate && text.size() < kSeconds) return false;
  const unsigned year = DigitsAt<4>(text.data());
  const unsigned month = DigitsAt<2>(&text[5]);
  const unsigned day = DigitsAt<2>(&text[8]);
  if (text[4] != '-' || text[7] != '-' || year > 9999 || month - 1 >= 12) return false;
  const chrono::year_month_day date{chrono::year(static_cast<int>(year)), chrono::month(month), chrono::day(day)};
  // The full check branches by the month, which no processor can predict.
  if (day - 1 >= 28 && (day > 31 || !date.ok())) return false;
  moment.date = static_cast<Days>(chrono::sys_days(date).time_since_epoch().count());
  if (text.size() == kDate) return true;

  if ((text[10] != ' ' && text[10] != 'T') || text[13] != ':' || text[16] != ':') return false;
  const Micros hour = DigitsAt<2>(&text[11]);
  const Micros minute = DigitsAt<2>(&text[14]);
  const Micros second = DigitsAt<2>(&text[17]);
  Scanner in(text.substr(kSeconds));
  const Micros fraction = in.Take('.') ? in.Fraction() : 0;
  moment.time = (((hour * 3600) + (minute * 60) + second) * kMicrosPerSecond) + fraction;
  return hour < 24 && minute < 60 && second < 60 && fraction >= 0 && TakeEnding(in, moment);
}

[[gnu::noinline]] bool ScanAnyMoment(std::string_view text, Moment& moment) {
  Scanner in(Trim(text));
  const auto date = TakeDate(in);
  if (!date) return false;
  moment = {*date};
  if (in.AtEnd()) return true;
  if (!in.Take(' ') && !in.Take('T') && !in.Take('t')) return false;
  moment.time = TakeTime(in);
  return moment.time && TakeEnding(in, moment);
}

// Gives 1 for "infinity", -1 for "-infinity", and otherwise 0.
int InfinitySign(std::string_view text) {
  text = Trim(text);
  if (EqualsIgnoringCase(text, "infinity")) return 1;
  return EqualsIgnoringCase(text, "-infinity") ? -1 : 0;
}

// The moment's date and time without its offset. The range leaves room at both ends for any offset.
std::optional<Micros> ClockReading(const Moment& moment) {
  constexpr Days kLastDay = (kInfiniteTimestamp / kMicrosPerDay) - 3;
  if (moment.date > kLastDay || moment.date < -kLastDay) return std::nullopt;
  return (moment.date * kMicrosPerDay) + moment.time.value_or(0);
}

// Writes the number with zeros in front, up to `kWidth` digits.
template <int kWidth>
char* WritePadded(std::uint64_t number, char* out) {
  static_assert(kWidth == 2 || kWidth == 4);
  constexpr int kMostDigits = 20;
  return number < (kWidth == 2 ? 100U : 10'000U) ? WriteDigits(number, kWidth, out)
                                                 : std::to_chars(out, out + kMostDigits, number).ptr;
}

char* WritePart(char separator, std::uint64_t number, int width, char* out) {
  *out = separator;
  return WriteDigits(number, width, out + 1);
}

const chrono::time_zone& Rules(const void* rules) { return *static_cast<const chrono::time_zone*>(rules); }

}  // namespace

Days DateOf(Micros timestamp) {
  return static_cast<Days>(chrono::floor<chrono::days>(chrono::microseconds(timestamp)).count());
}

std::optional<TimeZone> TimeZone::Find(std::string_view name) {
  TimeZone zone;
  if (name == zone.name_) return zone;
  try {
    zone.rules_ = chrono::locate_zone(name);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  zone.name_ = name;
  return zone;
}

Micros TimeZone::ToLocal(Micros instant) const {
  if (rules_ == nullptr) return instant;
  const chrono::sys_time<chrono::microseconds> time{chrono::microseconds(instant)};
  return Rules(rules_).to_local(time).time_since_epoch().count();
}

std::optional<Micros> TimeZone::ToInstant(Micros local) const {
  if (rules_ == nullptr) return local;
  const auto info = Rules(rules_).get_info(chrono::local_time<chrono::microseconds>(chrono::microseconds(local)));
  if (info.result == chrono::local_info::nonexistent) return std::nullopt;
  const chrono::sys_info& period = info.result == chrono::local_info::ambiguous ? info.second : info.first;
  return local - (period.offset.count() * kMicrosPerSecond);
}

[[gnu::flatten]] std::optional<Moment> ScanMoment(std::string_view text) {
  std::optional<Moment> moment(std::in_place);  // It is filled in the caller's place.
  if (!ScanUsualMoment(text, *moment) && !ScanAnyMoment(text, *moment)) moment.reset();
  return moment;
}

std::optional<Micros> ParseTime(std::string_view text) {
  Scanner in(Trim(text));
  const auto time = TakeTime(in);
  return in.AtEnd() ? time : std::nullopt;
}

std::optional<Days> ParseDate(std::string_view text, const TimeZone& zone) {
  if (const auto moment = ScanMoment(text); moment && !moment->time) return moment->date;
  if (const int sign = InfinitySign(text); sign != 0) return sign * kInfiniteDate;
  const auto local = ParseTimestamp(text, zone);
  if (!local || *local % kMicrosPerDay != 0) return std::nullopt;
  return DateOf(*local);
}

std::optional<Micros> ParseTimestamp(std::string_view text, const TimeZone& zone) {
  const auto moment = ScanMoment(text);
  if (!moment) {
    const int sign = InfinitySign(text);
    return sign == 0 ? std::nullopt : std::optional(sign * kInfiniteTimestamp);
  }
  const auto reading = ClockReading(*moment);
  return reading && moment->offset ? zone.ToLocal(*reading - *moment->offset) : reading;
}

std::optional<Micros> ParseInstant(std::string_view text, const TimeZone& zone) {
  const auto moment = ScanMoment(text);
  if (!moment) return ParseTimestamp(text, zone);
  const auto reading = ClockReading(*moment);
  if (!reading) return std::nullopt;
  return moment->offset ? *reading - *moment->offset : zone.ToInstant(*reading);
}

[[gnu::flatten]] char* WriteTime(Micros time, char* out) {
  const std::uint64_t seconds = time / kMicrosPerSecond;
  out = WritePadded<2>(seconds / 3600, out);
  out = WritePart(':', seconds / 60 % 60, 2, out);
  out = WritePart(':', seconds % 60, 2, out);
  return time % kMicrosPerSecond == 0 ? out : WritePart('.', time % kMicrosPerSecond, 6, out);
}

[[gnu::flatten]] char* WriteDate(Days date, char* out) {
  if (!IsFiniteDate(date)) return std::ranges::copy(std::string_view(date > 0 ? "infinity" : "-infinity"), out).out;
  const chrono::year_month_day in_cycle{chrono::sys_days(chrono::days(date % kCycleDays))};
  const int year = static_cast<int>(in_cycle.year()) + (date / kCycleDays * kCycleYears);
  if (year < 0) *out++ = '-';
  out = WritePadded<4>(std::abs(year), out);
  out = WritePart('-', static_cast<unsigned>(in_cycle.month()), 2, out);
  return WritePart('-', static_cast<unsigned>(in_cycle.day()), 2, out);
}

char* WriteTimestamp(Micros timestamp, char separator, std::string_view ending, char* out) {
  if (!IsFiniteTimestamp(timestamp)) return WriteDate(timestamp > 0 ? kInfiniteDate : -kInfiniteDate, out);
  out = WriteDate(DateOf(timestamp), out);
  *out++ = separator;
  out = WriteTime(((timestamp % kMicrosPerDay) + kMicrosPerDay) % kMicrosPerDay, out);
  return std::ranges::copy(ending, out).out;
}

void AppendTime(Micros time, std::string& out) {
  std::array<char, kLongestSpelling> text{};
  out.append(text.data(), WriteTime(time, text.data()) - text.data());
}

void AppendDate(Days date, std::string& out) {
  std::array<char, kLongestSpelling> text{};
  out.append(text.data(), WriteDate(date, text.data()) - text.data());
}

void AppendTimestamp(Micros timestamp, char separator, std::string_view ending, std::string& out) {
  std::array<char, kLongestSpelling> text{};
  out.append(text.data(), WriteTimestamp(timestamp, separator, "", text.data()) - text.data());
  if (IsFiniteTimestamp(timestamp)) out += ending;
}

std::string InstantText(Micros instant) {
  std::string text;
  AppendTimestamp(instant, 'T', "Z", text);
  return text;
}

}  // namespace millrace
