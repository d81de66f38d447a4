#include "runner/backfill.h"
#include "server/call.h"
#include "server/run_start.h"
#include "store/run_queue.h"
#include "store/statements.h"

namespace millrace::server {
namespace {

std::vector<Period> PeriodsAsked(Call& call) {
  const auto every = Codec<PeriodLength>::Read({Document::Form::kText, call.body.value("every", "day")});
  return PeriodsOf({call.FlowInPath().name, call.Text("from"), call.Text("to"), every, Assignments(call)},
                   call.workspace().zone, call.runs());
}

Json PeriodsJson(Call& call) {
  const auto view = [&](const Period& period) {
    std::string local;
    AppendTimestamp(call.workspace().zone.ToLocal(period.start), 'T', "", local);
    const std::int64_t run = period.run.value_or(RunRecord()).id;
    return Json{{"now", TimeJson(period.start)},
                {"local", local},
                {"status", period.run ? Json(StatusName(period.run->Outcome())) : Json()},
                {"run", run == 0 ? Json() : Json(run)},
                {"in_doubt", period.IsInDoubt()},
                {"future", period.is_future}};
  };
  return {{"periods", ListOf(PeriodsAsked(call), view)}};
}

Json QueueBackfill(Call& call) {
  constexpr std::ptrdiff_t kMostQueued = 1000;
  RunTrigger trigger = TriggerFor(call, call.FlowInPath());
  trigger.is_backfill = true;
  trigger.priority = static_cast<std::int64_t>(Priority::kLow);
  const bool runs_again = call.body.value("again", false);
  Atomically(call.runs().database(), [&] {
    std::vector<Period> periods = PeriodsAsked(call);
    std::erase_if(periods, [&](const Period& period) {
      return period.is_future || (period.run && !period.run->HasEnded()) ||
             (!runs_again && (period.HasSucceeded() || period.IsInDoubt()));
    });
    if (std::ssize(periods) > kMostQueued) {
      throw Refusal(
          HttpStatus::kUnprocessable,
          Message("backfill.too_many_queued",
                  "The server queues at most {most, number} periods at a time. Take a shorter range.", kMostQueued));
    }
    for (const Period& period : periods) RunQueue(call.runs()).Enqueue(call.FlowInPath().name, trigger, period.start);
    call.audit_detail = fmt::format("{} periods", periods.size());
  });
  call.shared.scheduler.Wake();
  return PeriodsJson(call);
}

}  // namespace

Routes BackfillRoutes() {
  const std::string range = "from: string, to: string, every?: (hour|day|week|month), params?: <string>";
  return {
      {"POST /flows/{flow}/periods", Need::kViewer,
       "The periods from one date to another, each with the run that decides its state.", PeriodsJson,
       "{periods: [Period]}", "{" + range + "}", "{}", 200, false},
      {"POST /flows/{flow}/backfill", Need::kEditor,
       "Queues a run for each of those periods that has not succeeded, or with 'again' for all.", QueueBackfill,
       "{periods: [Period]}", "{" + range + ", again?: boolean}", "{}", 202},
  };
}

}  // namespace millrace::server
