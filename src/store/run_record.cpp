#include "store/run_record.h"

#include <algorithm>
#include <array>

namespace millrace {
namespace {

constexpr std::array<std::string_view, 7> kNames{"running",   "success", "skipped", "failed",
                                                 "cancelled", "queued",  "undone"};
constexpr std::array<std::string_view, 7> kCauses{"command", "manual",   "schedule", "catch_up",
                                                  "after",   "upstream", "follow"};

}  // namespace

std::string StatusName(Status status) { return std::string(kNames.at(static_cast<std::size_t>(status))); }

Status StatusNamed(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  return found == kNames.end() ? Status::kFailed : static_cast<Status>(found - kNames.begin());
}

std::string CauseName(Cause cause) { return std::string(kCauses.at(static_cast<std::size_t>(cause))); }

Cause CauseNamed(std::string_view name) {
  const auto* found = std::ranges::find(kCauses, name);
  return found == kCauses.end() ? Cause::kCommand : static_cast<Cause>(found - kCauses.begin());
}

std::int64_t RunRecord::RowsWritten() const {
  std::int64_t total = 0;
  for (const NodeRecord& node : nodes) total += node.is_output ? node.row_count.value_or(0) : 0;
  return total;
}

}  // namespace millrace
