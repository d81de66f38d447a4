#include <algorithm>

#include "base/clock.h"
#include "cli/loaded_flow.h"
#include "cli/reports.h"
#include "runner/backfill.h"

namespace millrace::cli {
namespace {

// Whether the flow is being run, or a living server has a run of it that is due.
bool IsWantedByOthers(RunStore& store, const std::string& flow) {
  const auto is_due = [](const RunRecord& run) { return run.trigger.not_before <= Now(); };
  const bool is_queued =
      std::ranges::any_of(store.Find({.flow = flow, .status = Status::kQueued, .has_details = false}), is_due);
  return (is_queued && !File::TryLock(store.folder() / "server.lock")) || !store.TryLockFlow(flow);
}

class BackfillRunner {
 public:
  explicit BackfillRunner(const Arguments& arguments)
      : arguments_(arguments),
        workspace_(Workspace::Load(arguments.workspace)),
        backfill_{Flow::Load(arguments.flow, workspace_.root, registry_).name(), arguments.from, arguments.to,
                  Codec<PeriodLength>::Read({Document::Form::kText, arguments.every}), arguments.parameters},
        store_(workspace_.MakeStateFolder()) {}

  int Run() {
    store_.TryLockFlow(backfill_.flow);  // This marks a period whose process has died.
    for (const Period& period : PeriodsOf(backfill_, workspace_.zone, store_))
      period.is_future ? Note(period, "future", future_) : RunPeriod(period.start);
    if (future_ > 0) {
      Say(Severity::kWarning,
          Message("backfill.future",
                  "{count, plural, one {# period has} other {# periods have}} not begun yet, and {count, plural, one "
                  "{was} other {were}} not run. The same command takes them later.",
                  future_));
    }
    const Json summary{
        {"flow", backfill_.flow}, {"status", failed_ == 0 ? "success" : "failed"}, {"periods", periods_}};
    Print(
        arguments_.json
            ? Dump(summary) + "\n"
            : Line(Message(
                  "backfill.summary",
                  "{succeeded, number} succeeded, {failed, number} failed, and {skipped, number} had succeeded before.",
                  succeeded_, failed_, skipped_)));
    return failed_ == 0 ? 0 : ExitStatus(ErrorKind::kFailed);
  }

 private:
  // Another backfill may have run the period since this one began.
  Period Latest(Micros start) const {
    Backfill one = backfill_;
    one.from = one.to = InstantText(start);
    return PeriodsOf(one, workspace_.zone, store_).at(0);
  }

  void RunPeriod(Micros start) {
    RunRequest request{.workspace = arguments_.workspace,
                       .flow = arguments_.flow,
                       .invocation = InvocationOf(arguments_),
                       .is_backfill = true};
    request.invocation.now = InstantText(start);
    RunOutcome outcome{.was_locked_out = true};
    while (outcome.was_locked_out) {
      while (IsWantedByOthers(store_, backfill_.flow)) Pause(kMicrosPerSecond / 10, arguments_.stop);
      const Period period = Latest(start);
      if (!arguments_.again && period.HasSucceeded()) return Note(period, "skipped", skipped_);
      if (!arguments_.again && period.IsInDoubt()) {
        Say(Severity::kError, PeriodInDoubt(period));
        return Note(period, "failed", failed_);
      }
      Meter meter;
      outcome = RunFlow(request, registry_, meter);
    }
    const RunRecord& run = outcome.record;
    // What keeps a run out of the history, such as a wrong parameter, is the same for every period.
    if (outcome.failure && (run.id == 0 || outcome.failure == ErrorKind::kCancelled))
      throw Error(*outcome.failure, run.error.value_or(NodeMessage()).message);
    SayWarnings(run.warnings);
    if (run.error)
      Say(Severity::kError, Message("backfill.period_failed", "The period at {start} failed in run {run}: {message}",
                                    InstantText(start), run.id, run.error->message));
    if (!run.error && !arguments_.json)
      Print(Line(Message("backfill.period_done", "{start}: run {run} wrote {rows}.", InstantText(start), run.id,
                         CountOfRows(run.RowsWritten()))));
    Note({start, run}, StatusName(run.status), run.error ? failed_ : succeeded_);
  }

  void Note(const Period& period, const std::string& status, std::size_t& count) {
    ++count;
    const std::int64_t run = period.run.value_or(RunRecord()).id;
    periods_.push_back(
        {{"now", InstantText(period.start)}, {"status", status}, {"run", run == 0 ? Json() : Json(run)}});
  }

  const Arguments& arguments_;
  Registry registry_ = Builtins();
  Workspace workspace_;
  Backfill backfill_;
  RunStore store_;
  Json periods_ = Json::array();
  std::size_t succeeded_ = 0;
  std::size_t failed_ = 0;
  std::size_t skipped_ = 0;
  std::size_t future_ = 0;
};

}  // namespace

int BackfillCommand(const Arguments& arguments) { return BackfillRunner(arguments).Run(); }

}  // namespace millrace::cli
