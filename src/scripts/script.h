#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/ordinals.h"
#include "base/packed.h"
#include "scripts/lookup_cache.h"
#include "scripts/script_log.h"
#include "sdk/executor.h"
#include "sdk/parameters.h"

namespace millrace::scripts {

// Which of a script's calls to other systems are really made.
enum class Reach : std::uint8_t {
  kNothing,  // None, since the row is an example that Millrace has made up.
  kReads,
  kWrites,
};

// The names of code that stands in a flow. Any other code is named by its file.
inline constexpr const char* kScriptName = "the script";
inline constexpr const char* kExpressionName = "the expression";

// Code, and the name by which messages call it.
struct Code {
  std::string name;
  std::string text;
};

// A user's script and its surroundings. Any number of interpreters share it.
struct Script {
  const Environment& environment;
  Parameters parameters;
  std::string node;
  Code body;
  Schema input;
  // If it is not empty, interpreters get only these columns of `input`, and the others stay as they are.
  std::vector<std::size_t> touched;
  Micros timeout = 30 * kMicrosPerSecond;
  bool is_enhanced = false;
  bool goes_past_failures = false;
  // The rows come with more columns than `input`: see ScriptContext::ChangedRows.
  bool has_events = false;
  bool has_origins = false;
  Reach reach = Reach::kReads;
  std::string table;
  std::string source;  // With `target`, the name of a connection. Each is empty unless there is just one.
  std::string target;
  std::function<std::unique_ptr<Executor>(const std::string& connection, bool to_write)> connect;
  std::map<std::string, LookupCache> caches;
  std::shared_ptr<ScriptLog> log;

  // The columns that interpreters get.
  Schema Given() const { return touched.empty() ? input : Pick(input, touched); }
  // Packs the part of `context` that is the same in both languages.
  void PackContext(Packer& out) const;
};

// A call of a script that gave no answer.
struct Failure {
  std::size_t row = 0;  // The row's index in the batch.
  Message location;     // A phrase such as "Line 3 of the script". It may be empty.
  Message reason;
  std::string traceback;
  bool ends_run = false;  // The failure ends the run, whatever `on_error` says.

  // The location and the reason, for a failure that concerns no row.
  Message Summary() const;
  // The whole message. The row's `number` counts from 1, and is 0 if it is not known. `values` is the row as given.
  Message Describe(std::int64_t number, const Schema& input, Packed values) const;
};

// What a script made of a batch.
struct Answers {
  std::vector<std::string> names;  // The names of the fields, of which the given columns come first.
  // A list for each record: the row that it came from, and then an index into `names` and a value for each field.
  Packer records;
  std::vector<Failure> failures;  // In the order of their rows.
  bool keeps_state = false;       // The script has been seen to keep state between rows.
};

// Runs one script. It is for one thread at a time.
class Interpreter {
 public:
  virtual ~Interpreter() = default;
  // Each row is a list of the given values. Stops at a failure, unless the script goes past those. There are no
  // `events` if all are inserts, and otherwise for each row a list of its `op` and `before`.
  virtual Answers Process(std::span<const Packed> rows, std::span<const Packed> events,
                          const std::stop_token& stop) = 0;
};

// How to run the scripts of JavaScript or of Python.
struct Language {
  // Throws kInvalid for a script that does not compile.
  std::function<std::unique_ptr<Interpreter>(const Script&)> start;
  std::function<bool(const Script&)> keeps_state;
  // Whether it is JavaScript, with one type for all numbers and one for all dates.
  bool has_few_types = false;
};

Language JavaScript();
Language Python();

// Whether `word` stands in `code` as a whole name.
bool Mentions(std::string_view code, std::string_view word);
// Returns a phrase such as "Line 3 of the script", or nothing if `line` is 0. With `may_be_later`, the cause may lie
// on a later line.
Message DescribeLine(const std::string& code_name, std::int64_t line, bool may_be_later = false);
// Text that a script or its interpreter gave, made printable and cut to a bounded length.
Message ScriptText(std::string_view text);
// An exception as its language prints it, such as "TypeError: ...".
Message DescribeException(std::string_view type, const Message& message);
Message TimeoutReason(const Script& script);
// Whether a date or time lies in the range of both languages. Scripts get the others as text.
bool IsOrdinaryTime(Packed value);

}  // namespace millrace::scripts
