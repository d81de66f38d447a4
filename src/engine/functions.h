#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "engine/meter.h"
#include "engine/session.h"
#include "sdk/source.h"

// The functions through which DuckDB calls us. All that they refer to must outlive the session's statements.
namespace millrace::duck {

// Every such function's name starts with this, and users' SQL may call none.
inline constexpr std::string_view kOwnPrefix = "millrace_";

// A source, as a table function.
struct ScanFunction {
  Session& session;
  ScannedSource& source;
  Meter& meter;
  std::string node;
  Schema schema;
  std::optional<std::int64_t> limit;

  std::atomic<std::int64_t> complete_row_count = -1;  // Set once a scan has been read to its end.

  void Register(const std::string& name);
};

// A kConvert expression, as a scalar function.
void RegisterConversion(Session& session, const std::string& name, const Expr& conversion, const TimeZone& zone);

// A function that says whether its argument is true, and counts how often it is.
void RegisterTally(Session& session, const std::string& name, std::atomic<std::int64_t>& count);

}  // namespace millrace::duck
