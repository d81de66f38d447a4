#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "flow/flow.h"
#include "store/run_store.h"

// Runs a flow for each of some past periods. docs/backfills.md has the rules.
namespace millrace {

enum class PeriodLength : std::uint8_t { kHour, kDay, kWeek, kMonth };
inline std::vector<std::string> Choices(PeriodLength /*tag*/) { return {"hour", "day", "week", "month"}; }

struct Backfill {
  std::string flow;
  std::string from;  // A date or a time, as the user has written it. `to` is included.
  std::string to;
  PeriodLength every = PeriodLength::kDay;
  std::vector<std::string> parameters;  // Each NAME=VALUE. Other values make other periods.
};

struct Period {
  Micros start = 0;
  // The run that decides the period's state: one that has not ended, or else a success, or else the latest.
  std::optional<RunRecord> run;
  bool is_future = false;  // True if the period has not begun. It then has no rows yet, and is never run.

  bool HasSucceeded() const { return run && run->Outcome() == Status::kSuccess; }
  // True if its run ended while it was committing rows that a second run would add again.
  bool IsInDoubt() const {
    return run && run->HasEnded() && !HasSucceeded() && !run->undone && run->is_final && run->has_started;
  }
};

// The periods in order, each with what the history knows of it. Throws for a range that is wrong or too long.
std::vector<Period> PeriodsOf(const Backfill& backfill, const TimeZone& zone, const RunStore& store);

// Why a period in doubt is not run.
Message PeriodInDoubt(const Period& period);

// Has the flow's inputs read as if they had no cursor. Throws where that would repeat rows, or for captured changes.
void LeaveCursorsAlone(Flow& flow);

}  // namespace millrace
