#include "server/run_feed.h"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <thread>

#include "base/clock.h"
#include "base/text.h"
#include "server/views.h"
#include "store/run_log.h"
#include "store/run_store.h"

namespace millrace::server {
namespace {

// The whole lines that are new in a file, from at most its last megabyte.
class Tail {
 public:
  Tail(const Path& folder, const char* pattern, std::int64_t run)
      : path_(folder / fmt::format(fmt::runtime(pattern), run)) {}

  std::vector<std::string> Take() {
    constexpr std::int64_t kMostBytes = 1'000'000;
    std::ifstream file(path_, std::ios::ate);
    const std::int64_t size = file.tellg();
    std::string line;
    file.seekg(std::max(offset_, size - kMostBytes));
    has_skipped_ = size - kMostBytes > offset_;
    if (has_skipped_) std::getline(file, line);
    std::vector<std::string> lines;
    while (std::getline(file, line) && !file.eof()) {
      lines.push_back(line);
      offset_ = file.tellg();
    }
    return lines;
  }

  bool has_skipped() const { return has_skipped_; }

 private:
  Path path_;
  std::int64_t offset_ = 0;
  bool has_skipped_ = false;
};

Json LogLine(Micros time, const Message& message) {  // A script may log an empty line.
  return {{"time", TimeJson(time)},
          {"message", message.Localized()},
          {"code", message.empty() ? Message::kVerbatimCode : message.code()}};
}

Json ScriptLine(const std::string& line, Micros otherwise) {
  const std::size_t space = line.find(' ');
  const auto time = ParseInstant(line.substr(0, space), {});
  return time ? LogLine(*time, LoggedMessage(line.substr(space + 1))) : LogLine(otherwise, LoggedMessage(line));
}

// Whether the caller's session or token still holds. Also brings the call's user and workspace up to date.
bool IsStillSignedIn(Call& call) {
  call.contents = call.shared.catalog.contents();
  try {
    Authenticate(call, Need::kViewer);
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

// The run's details are read only when its status is not the one that has been told.
std::optional<RunRecord> RunToTell(const RunStore& store, std::int64_t run, std::optional<Status> told) {
  auto record = store.Get(run, false);
  if (record && record->status != told) record = store.Get(run);
  return record;
}

}  // namespace

Json LogOf(const RunRecord& run, const Path& state_folder) {
  const RunTrigger& trigger = run.trigger;
  Json lines = Json::array({LogLine(trigger.queued, Message("log.queued", "Queued: {cause}, attempt {attempt}.",
                                                            CauseName(trigger.cause), trigger.attempt))});
  if (trigger.missed > 0) {
    lines.push_back(LogLine(trigger.queued, Message("log.missed",
                                                    "It stands for {count, plural, one {# earlier tick} other {# "
                                                    "earlier ticks}} from {time} on, which had no run.",
                                                    trigger.missed, InstantText(trigger.missed_from))));
  }
  if (run.has_started) lines.push_back(LogLine(run.started, Message("log.started", "Started.")));
  Tail log(state_folder, "logs/{}.log", run.id);
  const std::vector<std::string> written = log.Take();
  if (log.has_skipped())
    lines.push_back(LogLine(
        run.started, Message("log.earlier_lines", "The earlier lines are in .millrace/logs/{run}.log.", run.id)));
  for (const std::string& line : written) lines.push_back(ScriptLine(line, run.started));
  const Micros end = run.finished.value_or(run.started);
  for (const NodeMessage& warning : run.warnings)
    lines.push_back(LogLine(end, Message("log.warning", "warning: {message}",
                                         Problem{.message = warning.message, .node = warning.node}.Describe())));
  if (run.error) lines.push_back(LogLine(end, Message("log.error", "error: {message}", run.error->message)));
  if (run.HasEnded())
    lines.push_back(LogLine(end, Message("log.ended", "Ended: {status}, with {rows} written.",
                                         DescribeStatus(run.status), CountOfRows(run.RowsWritten()))));
  return lines;
}

Json ProgressOf(std::int64_t run, const Path& state_folder) {
  return ListOf(Tail(state_folder, "progress/{}.jsonl", run).Take(),
                [](const std::string& line) { return Json::parse(line); });
}

void SendEvents(Call& call, std::int64_t run, const http::Receiver& send) {
  const LocaleScope language(call.request.WantedLocale());
  const RunStore& store = call.runs();
  const Path state_folder = call.workspace().StateFolder();
  Tail log(state_folder, "logs/{}.log", run);
  Tail progress(state_folder, "progress/{}.jsonl", run);
  std::optional<Status> told;
  bool has_log = false;
  const auto start = std::chrono::steady_clock::now();
  for (auto beat = start; !call.shared.stop.stop_requested();) {
    const auto now = std::chrono::steady_clock::now();
    const bool is_beat = now - beat >= std::chrono::seconds(1);
    if (is_beat) beat = now;
    const auto record = RunToTell(store, run, told);
    if (!record) return;
    // A followed run never ends, so the caller's rights may end first.
    if (record->status != told || is_beat) {
      if (!IsStillSignedIn(call)) return;
      has_log = call.MaySeeData(*record);
    }
    std::string text = is_beat ? ":\n\n" : "";  // So that a proxy does not take the stream for dead.
    const auto add = [&](std::string_view event, const std::string& json) {
      text += fmt::format("event: {}\ndata: {}\n\n", event, json);
    };
    for (const std::string& line : progress.Take()) add("progress", line);
    for (const std::string& line : has_log ? log.Take() : std::vector<std::string>())
      add("log", Dump(ScriptLine(line, Now())));
    if (std::exchange(told, record->status) != record->status) add("status", Dump(call.ReportOf(*record)));
    if (!send(text) || record->HasEnded()) return;
    // The end of a short run is told at once.
    std::this_thread::sleep_for(std::clamp<std::chrono::nanoseconds>((now - start) / 30, std::chrono::milliseconds(4),
                                                                     std::chrono::milliseconds(100)));
  }
}

}  // namespace millrace::server
