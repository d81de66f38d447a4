#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace millrace {

// Dates count days, and timestamps microseconds, from the start of 1970. Times count microseconds from midnight.
// The greatest value and its negation stand for the infinities.
using Days = std::int32_t;
using Micros = std::int64_t;

inline constexpr Micros kMicrosPerSecond = 1'000'000;
inline constexpr Micros kMicrosPerDay = 86'400 * kMicrosPerSecond;
// The first days of the years 1 and 10000, between which most systems' dates lie.
inline constexpr Days kYear1 = -719'162;
inline constexpr Days kYear10000 = 2'932'897;
inline constexpr Days kInfiniteDate = INT32_MAX;
inline constexpr Micros kInfiniteTimestamp = INT64_MAX;

inline bool IsFiniteDate(Days date) { return date != kInfiniteDate && date != -kInfiniteDate; }
inline bool IsFiniteTimestamp(Micros time) { return time != kInfiniteTimestamp && time != -kInfiniteTimestamp; }

// The day that a finite timestamp lies in.
Days DateOf(Micros timestamp);

// A time zone of the IANA database. The machine's own is never consulted.
class TimeZone {
 public:
  TimeZone() = default;  // UTC
  static std::optional<TimeZone> Find(std::string_view name);

  const std::string& name() const { return name_; }
  Micros ToLocal(Micros instant) const;
  // Gives nothing for a local time that a clock change skips. A repeated time gives the later instant, as in SQL.
  std::optional<Micros> ToInstant(Micros local) const;

 private:
  std::string name_ = "UTC";
  const void* rules_ = nullptr;  // Kept opaque so that <chrono> stays out of this header.
};

// The parts of an ISO 8601 date or timestamp.
struct Moment {
  Days date = 0;
  std::optional<Micros> time;
  std::optional<Micros> offset;  // The offset is positive east of UTC.
};

// The readers below ignore surrounding spaces, and give nothing unless the text spells such a value exactly.

std::optional<Moment> ScanMoment(std::string_view text);
std::optional<Micros> ParseTime(std::string_view text);
// Reads a date, or a timestamp that is midnight in `zone`.
std::optional<Days> ParseDate(std::string_view text, const TimeZone& zone);
// Reads a local time. A text with an offset is converted to the local time in `zone`.
std::optional<Micros> ParseTimestamp(std::string_view text, const TimeZone& zone);
// Reads an instant. A text with no offset is a local time in `zone`.
std::optional<Micros> ParseInstant(std::string_view text, const TimeZone& zone);

// These need kLongestSpelling bytes of room, and return the end of what they wrote. A time has six fractional digits,
// or none if they are all zero.
char* WriteTime(Micros time, char* out);
char* WriteDate(Days date, char* out);
char* WriteTimestamp(Micros timestamp, char separator, std::string_view ending, char* out);

void AppendTime(Micros time, std::string& out);
void AppendDate(Days date, std::string& out);
void AppendTimestamp(Micros timestamp, char separator, std::string_view ending, std::string& out);

// Formats an instant as in 2026-03-01T08:00:00Z.
std::string InstantText(Micros instant);

}  // namespace millrace
