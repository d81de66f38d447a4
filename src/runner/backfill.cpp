#include "runner/backfill.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <map>

#include "base/clock.h"
#include "base/text.h"
#include "flow/documents.h"
#include "sdk/incremental.h"

namespace millrace {
namespace {

constexpr Micros kMicrosPerHour = 3600 * kMicrosPerSecond;
constexpr std::size_t kMostPeriods = 100'000;

// A day begins at midnight, or where the clocks skip that, at its first time that exists.
Micros FirstInstantOf(Days date, const TimeZone& zone) {
  for (Micros local = date * kMicrosPerDay;; local += kMicrosPerHour / 4) {
    if (const auto instant = zone.ToInstant(local)) return *instant;
  }
}

// The first instant that the text stands for, or with `is_end` the last.
Micros BoundOf(const std::string& text, bool is_end, const TimeZone& zone) {
  const auto moment = ScanMoment(text);
  const bool is_known = moment && moment->date > kYear1 && moment->date < kYear10000;
  if (is_known && !moment->time)
    return is_end ? FirstInstantOf(moment->date + 1, zone) - 1 : FirstInstantOf(moment->date, zone);
  if (const auto instant = is_known ? ParseInstant(text, zone) : std::nullopt) return *instant;
  throw Error::Invalid("backfill.bad_date",
                       "A backfill goes from and to a date such as 2026-03-01, or a time such as 2026-03-01T08:00, and "
                       "{text} is neither.",
                       Excerpt(text));
}

Days FirstOfMonth(Days date, int months_later) {
  namespace chrono = std::chrono;
  const chrono::year_month_day day{chrono::sys_days(chrono::days(date))};
  return static_cast<Days>(
      chrono::sys_days((day.year() / day.month() + chrono::months(months_later)) / 1).time_since_epoch().count());
}

// The start of the period that lies `count` periods after the one that holds `first`. A week starts on the weekday of
// `first`.
Micros StartAfter(Micros first, PeriodLength length, int count, const TimeZone& zone) {
  constexpr int kDaysPerWeek = 7;
  const Micros local = zone.ToLocal(first);
  const Days date = DateOf(local);
  if (length == PeriodLength::kHour)
    return first - ((local - (date * kMicrosPerDay)) % kMicrosPerHour) + (count * kMicrosPerHour);
  if (length == PeriodLength::kMonth) return FirstInstantOf(FirstOfMonth(date, count), zone);
  return FirstInstantOf(date + (length == PeriodLength::kWeek ? kDaysPerWeek * count : count), zone);
}

int WeightOf(const RunRecord& run) {
  if (!run.HasEnded()) return 2;
  return run.Outcome() == Status::kSuccess ? 1 : 0;
}

// A script may name a parameter without the $, so any word of the clock counts.
bool NamesLogicalTime(const Document& value) {
  const auto names = [&](const char* name) { return value.text.find(name) != std::string::npos; };
  return std::ranges::any_of(std::array{"today", "yesterday", "$now", "${now}", "params.now"}, names) ||
         std::ranges::any_of(value.items, NamesLogicalTime);
}

// A node that only computes columns may stamp the rows with the time, and picks none of them.
bool PicksByLogicalTime(const FlowNode& node) {
  const bool only_computes = !node.traits.column_setting.empty();
  const Document* part = only_computes ? node.settings->Find("where") : node.settings;
  return part != nullptr && NamesLogicalTime(*part);
}

// Each period's run of such a write would remove the rows of all others.
void RefuseReplacing(const FlowNode& node) {
  const NodeTraits::Writes& writes = node.traits.writes;
  if (!writes.replaces_rows || writes.table.find('$') != std::string::npos || node.settings->Find("meta") != nullptr)
    return;
  throw Error::Invalid("backfill.would_replace",
                       "Node {node} replaces its table, so only the last period would stay. Use 'mode: window'.",
                       Excerpt(node.id));
}

}  // namespace

std::vector<Period> PeriodsOf(const Backfill& backfill, const TimeZone& zone, const RunStore& store) {
  const Micros first = BoundOf(backfill.from, false, zone);
  const Micros last = BoundOf(backfill.to, true, zone);
  if (last < first)
    throw Error::Invalid("backfill.reversed", "The backfill ends before it begins. Exchange the two dates.");
  std::map<Micros, Period> periods;
  for (int count = 0;; ++count) {
    const Micros start = StartAfter(first, backfill.every, count, zone);
    if (start > last) break;
    if (periods.size() == kMostPeriods)
      throw Error::Invalid("backfill.too_long", "A backfill has at most {most, number} periods. Take a shorter range.",
                           kMostPeriods);
    periods[start] = {.start = start, .is_future = start > Now()};
  }
  const Micros end = StartAfter(first, backfill.every, static_cast<int>(periods.size()), zone);
  std::vector<RunRecord> runs =
      store.Find({.flow = backfill.flow, .has_details = false, .logical_times = {{periods.begin()->first, end - 1}}});
  std::ranges::move(store.PurgedPeriods(backfill.flow), std::back_inserter(runs));
  for (RunRecord& run : runs) {
    // An ordinary run stands for its day, whatever its hour.
    const bool covers_day = backfill.every == PeriodLength::kDay && !run.trigger.is_backfill &&
                            run.logical_time >= periods.begin()->first && run.logical_time < end;
    const auto period = covers_day ? std::prev(periods.upper_bound(run.logical_time)) : periods.find(run.logical_time);
    if (period == periods.end() || !run.trigger.output.empty() || run.trigger.replayed_run != 0 ||
        !std::ranges::is_permutation(run.trigger.parameters, backfill.parameters))
      continue;
    // A run with a later --now has not seen the period's rows. Nothing is left of a purged run's start.
    if (run.HasEnded() && run.started != 0 && run.started < period->first) continue;
    if (std::optional<RunRecord>& known = period->second.run; !known || WeightOf(run) > WeightOf(*known))
      known = std::move(run);
  }
  std::vector<Period> ordered;
  for (auto& entry : periods) ordered.push_back(std::move(entry.second));
  return ordered;
}

Message PeriodInDoubt(const Period& period) {
  return Message("backfill.in_doubt",
                 "Run {run} of the period at {start} ended while it was committing, so its rows may be loaded. Look at "
                 "the target, and if they are not, backfill that period with --again.",
                 period.run.value_or(RunRecord()).id, InstantText(period.start));
}

void LeaveCursorsAlone(Flow& flow) {
  if (flow.has_changes())
    throw Error::Invalid("backfill.changes",
                         "A flow that follows changes has no periods. To load it anew, run it with --full-refresh.");
  for (const std::string& id : flow.Ids()) {
    const FlowNode& node = flow.Node(id);
    RefuseReplacing(node);
    if (!node.can_be_lowered || !node.Is(Role::kInput) || !Settings(*node.settings).Has(kIncremental)) continue;
    const auto appends = [](const FlowNode* write) { return write->settings->TextAt("mode", "insert") == "insert"; };
    if (std::ranges::none_of(flow.nodes(), PicksByLogicalTime) && std::ranges::any_of(flow.WritesFedBy(id), appends)) {
      throw Error::Invalid(
          "backfill.would_repeat",
          "A backfill ignores the cursor of node {node}, and the flow picks no rows by $today, $yesterday "
          "or $now, so each period would add all rows again. Filter by one of those.",
          Excerpt(id));
    }
    flow.Revise(id, documents::Without(*node.settings, {kIncremental.key}));
  }
}

}  // namespace millrace
