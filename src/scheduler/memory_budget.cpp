#include "scheduler/memory_budget.h"

#include <algorithm>

namespace millrace {

MemoryBudget BudgetOf(const Workspace& workspace, WorkerKind kind, std::int64_t machine_bytes) {
  constexpr std::int64_t kMegabyte = 1'000'000;
  // Readers, sinks and scripts work outside the engine, which also overshoots its own limit by up to a third.
  const std::int64_t outside = (384 + (64 * static_cast<std::int64_t>(workspace.threads))) * kMegabyte;
  const auto chosen = static_cast<std::int64_t>(std::min(BytesOf(workspace.memory_limit), 1e15));
  std::int64_t whole = workspace.server.worker_memory;
  if (whole == 0 && chosen > 0) return {.whole = outside + (chosen / 3 * 4), .engine = chosen};
  if (whole == 0) {
    whole = machine_bytes / 10 * 9;
    if (kind == WorkerKind::kQuestion) whole = std::min(whole, std::max(machine_bytes / 4, 1000 * kMegabyte));
  }
  const std::int64_t fitting = std::max(whole / 4, (whole - outside) / 4 * 3);
  return {.whole = whole, .engine = chosen > 0 ? std::min(chosen, fitting) : fitting};
}

}  // namespace millrace
