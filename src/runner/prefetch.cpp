#include "runner/prefetch.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>
#include <set>
#include <system_error>
#include <thread>

#include "base/clock.h"
#include "runner/delegation.h"

namespace millrace {
namespace {

// A larger table is worth the round trips of a scan, which may read fewer columns, or ranges side by side.
constexpr std::int64_t kSmallRowCount = 100'000;
// Even on few cores, several sessions hide each other's round trips. A server has other clients.
constexpr std::size_t kLeastSessions = 4;
constexpr std::size_t kMostSessions = 8;

struct Fetch {
  const Plan::Input* input = nullptr;
  Prefetchable* source = nullptr;
  Predicate filter;
  std::optional<std::int64_t> row_count;
  std::exception_ptr failure;
};

// Whether `rows` come from `scan` alone, by steps that read all of it and have not been computed yet.
bool ReadsAllOf(const Rel& rows, const Rel& scan, const std::set<const Rel::Node*>& staged) {
  const Rel* step = &rows;
  while (!staged.contains(step->identity()) && (*step)->inputs.size() == 1 && (*step)->op != Rel::Op::kLimit)
    step = (*step)->inputs.data();
  return step->identity() == scan.identity() && !staged.contains(scan.identity());
}

std::vector<Fetch> FetchesFor(const Plan& plan, Engine& engine) {
  std::set<const Rel::Node*> staged;
  for (const Plan::Stage& stage : plan.stages) staged.insert(stage.rows.identity());
  std::map<const Source*, int> use_counts;
  for (const Plan::Output& output : plan.outputs) {
    for (const std::size_t input : output.inputs) ++use_counts[plan.inputs.at(input).source];
  }
  std::vector<Fetch> fetches;
  for (const Plan::Output& output : plan.outputs) {
    const auto rows = plan.rows.find(output.node);
    if (output.inputs.size() != 1 || output.is_unchanged || rows == plan.rows.end()) continue;
    const Plan::Input& input = plan.inputs[output.inputs[0]];
    auto* const source = dynamic_cast<Prefetchable*>(input.source);
    if (source == nullptr || input.staged || use_counts[input.source] > 1) continue;
    if (!ReadsAllOf(rows->second, input.unfiltered, staged)) continue;
    const auto& scanned = dynamic_cast<const ScannedSource&>(*input.source);
    const bool is_copied = PassedColumns(rows->second, input.unfiltered).size() >= scanned.schema().size();
    if (is_copied || scanned.EstimateRowCount() <= kSmallRowCount)
      fetches.push_back(
          {&input, source, is_copied ? Predicate() : engine.PushedFilter(rows->second, input.unfiltered)});
  }
  return fetches;
}

// A failure cancels the other fetches.
void FetchSideBySide(std::vector<Fetch>& fetches, const Environment& environment, Meter& meter) {
  const auto spool = std::make_shared<Spool>(environment);
  std::stop_source stop;
  const std::stop_callback on_cancel(environment.stop, [&] { stop.request_stop(); });
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < fetches.size() && !stop.stop_requested(); i = next++) {
      Fetch& fetch = fetches[i];
      try {
        const Micros start = Now();
        AsNode(fetch.input->node,
               [&] { fetch.row_count = fetch.source->Prefetch(fetch.filter, spool, stop.get_token()); });
        meter.Add(fetch.input->node, {.micros = Now() - start});
      } catch (...) {
        if (stop.request_stop()) fetch.failure = std::current_exception();
      }
    }
  };
  std::vector<std::jthread> helpers;
  const std::size_t count = std::min(fetches.size(), std::clamp(environment.threads, kLeastSessions, kMostSessions));
  try {
    while (helpers.size() + 1 < count) helpers.emplace_back(work);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads fetch the same rows.
  }
  work();
}

}  // namespace

Prefetch::~Prefetch() {
  for (Prefetchable* source : sources_) source->DropPrefetched();
}

void Prefetch::Run(Evaluation& evaluation, const Plan& plan) {
  if (plan.captures || evaluation.engine().IsCluster()) return;
  std::vector<Fetch> fetches = FetchesFor(plan, evaluation.engine());
  if (fetches.size() < 2) return;
  for (const Fetch& fetch : fetches) sources_.push_back(fetch.source);
  FetchSideBySide(fetches, evaluation.environment(), evaluation.meter());
  for (Prefetchable* source : sources_) source->EndPrefetch();
  ThrowIfStopped(evaluation.environment().stop);
  for (const Fetch& fetch : fetches) {
    if (fetch.failure) std::rethrow_exception(fetch.failure);
    if (fetch.row_count && fetch.filter.IsAlways()) row_counts_[fetch.input] = *fetch.row_count;
  }
}

std::optional<std::int64_t> Prefetch::RowCount(const Plan::Input& input) const {
  const auto count = row_counts_.find(&input);
  return count == row_counts_.end() ? std::nullopt : std::optional(count->second);
}

}  // namespace millrace
