#include "base/json_text.h"
#include "base/text.h"
#include "scripts/built_in_errors.h"
#include "scripts/child_process.h"
#include "scripts/embedded.h"
#include "scripts/python_wire.h"

#include <ranges>

namespace millrace::scripts {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kStartTimeout{60};
// Starts a line of the worker's own among those that the script prints. A level and a JSON string follow.
constexpr std::string_view kLogMark = "\x1Emillrace ";

bool KeepsState(const Script& script) { return Mentions(script.body.text, "global"); }

std::string InterpreterOf(const Environment& environment) {
  const std::string& chosen = environment.scripts.python;
  if (!chosen.empty()) return chosen;
  std::error_code error;
  return std::filesystem::exists(MILLRACE_PYTHON, error) ? MILLRACE_PYTHON : "python3";
}

std::string PrintableLines(std::string_view text) {
  std::vector<std::string> lines;
  for (const auto line : std::views::split(Trim(text), '\n')) lines.push_back(Printable({line.begin(), line.end()}));
  return Join(lines, "\n");
}

// Reads a Said of worker.py, which is a text, or a list of a BuiltInError's name and its values.
Message ReadSaid(Packed said) {
  if (said.tag() != Tag::kList) return ScriptText(said.Text());
  std::vector<Message> parts;
  for (const Packed part : said.Items()) parts.push_back(ReadSaid(part));
  parts.resize(3);
  return BuiltInError((*said.Items()).Text(), parts[1], parts[2]);
}

class PythonInterpreter final : public Interpreter {
 public:
  explicit PythonInterpreter(const Script& script)
      : script_(script),
        child_({InterpreterOf(script.environment), "-B", "-u", "-X", "utf8", "-c", std::string(Embedded("worker.py"))},
               script.environment.workspace,
               {"TZ=" + script.environment.zone.name(), "LC_ALL=C.UTF-8", "PYTHONHASHSEED=0"},
               [this](std::string_view line) { TakeLine(line); }) {
    const auto deadline = Clock::now() + kStartTimeout;
    const auto answer = child_.Ask(Setup(), [&] {
      ThrowIfStopped(script.environment.stop);
      return Clock::now() < deadline;
    });
    Packer packed;
    if (!answer || !PackJson(*answer, packed)) {
      const Message ending = child_.End();
      const Message failure("python.no_start",
                            "Python did not start: {program} ended with {ending}. Set 'scripts.python' in "
                            "millrace.yaml to Python 3.9 or later.",
                            Excerpt(InterpreterOf(script.environment)), ending);
      throw Error(ErrorKind::kInvalid, last_line_.empty()
                                           ? failure
                                           : failure.Then(Message("python.last_line", "It said: {line}", last_line_)));
    }
    for (const Packed mistake : packed.At().Items()) throw Error(ErrorKind::kInvalid, ReadFailure(mistake).Summary());
  }

  Answers Process(std::span<const Packed> rows, std::span<const Packed> events, const std::stop_token& stop) override {
    std::string request = "[" + python_wire::Columns(script_.Given(), rows);
    for (const Packed event : events) python_wire::AppendValue(event, request += ',');
    std::int64_t row = -1;
    Clock::time_point since = Clock::now();
    bool has_timed_out = false;
    const auto answer = child_.Ask(request + "]", [&] {
      ThrowIfStopped(stop);
      const Clock::time_point now = Clock::now();
      if (const std::int64_t current = child_.progress(); current < 0 || current != row)
        std::tie(row, since) = std::pair(current, now);
      has_timed_out = std::chrono::duration_cast<std::chrono::microseconds>(now - since).count() > script_.timeout;
      return !has_timed_out;
    });
    Answers answers;
    Packer packed;
    if (!answer || !PackJson(*answer, packed)) {
      answers.failures.push_back(FailureAtExit(has_timed_out, rows.size()));
      return answers;
    }
    const Packed runs = *packed.At().Items();
    python_wire::ReadRuns(runs, script_.Given(), answers);
    for (const Packed failure : runs.Next().Items()) answers.failures.push_back(ReadFailure(failure));
    answers.keeps_state = runs.Next().Next().As<bool>();
    return answers;
  }

 private:
  std::string Setup() const {
    Packer setup;
    const std::size_t opened = setup.Open(Tag::kList);
    setup.Text(script_.body.name);
    setup.Text(script_.body.text);
    const std::size_t names = setup.Open(Tag::kList);
    for (const Column& column : script_.Given()) setup.Text(column.name);
    setup.Close(names);
    script_.PackContext(setup);
    setup.Integer(static_cast<int>(script_.reach));
    setup.Put(Tag::kBoolean, KeepsState(script_));
    setup.Put(Tag::kBoolean, script_.goes_past_failures);
    const std::size_t errors = setup.Open(Tag::kStruct);
    for (const std::string_view name : BuiltInErrorNames()) {
      setup.Text(name);
      setup.Text(BuiltInError(name, Message::Verbatim("{0}"), Message::Verbatim("{1}")).English());
    }
    setup.Close(errors);
    setup.Close(opened);
    std::string json;
    python_wire::AppendValue(setup.At(), json);
    return json;
  }

  void TakeLine(std::string_view line) {
    if (!crash_report_.empty() || line.find("Fatal Python error: ") != std::string_view::npos) {
      (crash_report_ += line) += '\n';
      return;
    }
    const std::size_t mark = std::min(line.find(kLogMark), line.size());
    if (mark > 0) {
      script_.log->Write("print", line.substr(0, mark));
      last_line_ = Printable(line.substr(0, mark));
    }
    if (mark == line.size()) return;
    line.remove_prefix(mark + kLogMark.size());
    const std::string level(line.substr(0, line.find(' ')));
    const std::string_view text = Trim(line.substr(level.size()));
    level == "skipped" ? script_.log->CountSkippedCall()
                       : script_.log->Write(level, ReadJsonString(text).value_or(std::string(text)));
  }

  // Reads a list of [row, line, type, reason, traceback].
  Failure ReadFailure(Packed failure) const {
    const Packed row = *failure.Items();
    const Packed type = row.Next().Next();
    return {static_cast<std::size_t>(row.As<std::int64_t>()),
            DescribeLine(script_.body.name, row.Next().As<std::int64_t>()),
            DescribeException(type.Text(), ReadSaid(type.Next())), PrintableLines(type.Next().Next().Text())};
  }

  // Ends the child, which has died or timed out, and describes the row that it was working on.
  Failure FailureAtExit(bool has_timed_out, std::size_t row_count) {
    const Message ending = child_.End();
    const Message reason =
        has_timed_out ? TimeoutReason(script_) : Message("python.ended", "Python ended with {ending}.", ending);
    const std::int64_t row = child_.progress();
    if (row < 0 || std::cmp_greater_equal(row, row_count))
      throw Error(ErrorKind::kFailed, reason.Then(Message::Verbatim(last_line_)));
    // The report lists the innermost call first, and ends with the worker's own.
    const std::string frame = fmt::format("File \"{}\", line ", script_.body.name);
    const std::size_t own = crash_report_.find(frame);
    const std::int64_t line =
        own == std::string::npos ? 0 : std::strtoll(&crash_report_[own + frame.size()], nullptr, 10);
    std::string traceback = crash_report_.substr(0, crash_report_.find("  File \"<string>\""));
    if (has_timed_out) traceback.erase(0, traceback.find('\n'));
    return {static_cast<std::size_t>(row), DescribeLine(script_.body.name, line), reason, PrintableLines(traceback),
            true};
  }

  const Script& script_;
  std::string last_line_;
  std::string crash_report_;
  ChildProcess child_;
};

}  // namespace

Language Python() {
  return {.start = [](const Script& script) { return std::make_unique<PythonInterpreter>(script); },
          .keeps_state = KeepsState};
}

}  // namespace millrace::scripts
