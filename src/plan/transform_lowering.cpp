#include "plan/transform_lowering.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "base/text.h"
#include "plan/cursor_needs.h"

namespace millrace {

bool TransformLowering::IsOrderUsed() const {
  std::set<const FlowNode*> seen;
  // The nodes whose rows come in an order that follows from this node's.
  for (std::vector ordered{&node_}; !ordered.empty();) {
    const FlowNode* node = ordered.back();
    ordered.pop_back();
    for (const FlowNode* next : pass_.flow.Readers(node->id)) {
      if (next->traits.uses_row_order || next->IsScript()) return true;
      if (next->traits.row_use != RowUse::kSummarises && seen.insert(next).second) ordered.push_back(next);
    }
  }
  return false;
}

bool TransformLowering::IsIncremental(const NodeName& name) const {
  return !pass_.flow.IncrementalInputs(IdOf(name)).empty() &&
         (node_.Is(Role::kOutput) || !SeesDeliveredRows(pass_.flow, target_));
}

Rel TransformLowering::InputOfJoin(const NodeName& name) {
  const Rel rows = Input(name);
  const live::Delivery* delivery = pass_.feeds.DeliveryOf(node_.id);
  return delivery != nullptr && !delivery->keeps_all() && IsIncremental(name) ? delivery->FitForWaiting(node_.id, rows)
                                                                              : rows;
}

// Only an upsert takes a later row for the same one.
std::vector<std::size_t> TransformLowering::KeyOfWaiting(const Schema& schema) const {
  const FlowNode& write = pass_.flow.Node(pass_.feeds.KeeperOf(node_.id, target_));
  if (!write.traits.writes.upserts) return {};
  const std::vector<const FlowNode*> inputs = pass_.flow.IncrementalInputs(node_.id);
  std::vector<std::vector<std::string>> candidates{write.traits.keys};
  if (inputs.size() == 1)
    candidates.insert(candidates.begin(),
                      plan_.inputs[pass_.inputs.at(pass_.VariantOf(inputs[0]->id, target_))].key_names);
  for (const std::vector<std::string>& names : candidates) {
    std::vector<std::size_t> key;
    for (const std::string& name : names) {
      if (const auto ordinal = FindColumn(schema, name)) key.push_back(*ordinal);
    }
    if (!key.empty() && key.size() == names.size()) return key;
  }
  return {};
}

Rel TransformLowering::AwaitMatches(const Rel& join, const NodeName& left, const Duration& wait) {
  live::Delivery* delivery = pass_.feeds.DeliveryOf(node_.id);
  if (delivery == nullptr || !WaitsForMatches(pass_.flow, node_)) return join;
  const std::size_t side = pass_.flow.IncrementalInputs(IdOf(left)).empty() ? 1 : 0;
  AddStage(join->inputs[1 - side], Message("stage.waiting", "the rows that it does not match must wait"));
  if (!IsRunning()) return join;
  const auto warn = [&plan = plan_, id = node_.id](std::int64_t count) {
    plan.warnings.push_back(
        {id, Message("join.gave_up",
                     "Gave up {rows} of the incremental input that found no match within 'wait'. No later run loads "
                     "them.",
                     CountOfRows(count))});
  };
  const live::Wait rule{side, wait.Before(environment().now), delivery->step(), warn};
  if (!delivery->keeps_all())
    return delivery->JoinWithWaiting(node_.id, join, rule, KeyOfWaiting(join->inputs[side].schema()));
  delivery->tracking().Add(node_.id, join);
  delivery->tracking().AddWait(join, rule);
  return join;
}

void TransformLowering::CountMatches(const Rel& join, const Rel& left_counts, const Rel& right_counts, bool always) {
  const PlanRequest& request = pass_.request;
  const bool is_previewed = request.sampling && std::ranges::count(request.targets, node_.id) > 0;
  // Staging would take a join away from its shards or its cluster, so only the node's setting may cost that.
  const bool is_whole = !plan_.joins.at(node_.id).is_accelerated && !trees().IsCluster();
  if (pass_.feeds.TrackingOf(node_.id) != nullptr || (!is_previewed && !request.writes())) return;
  if (!is_previewed && !always && !(request.counts_matches && is_whole)) {
    if (IsRunning() && is_whole)
      trees().WatchJoin(join, [&plan = plan_, id = node_.id](const MatchCounts& counts) { plan.matches[id] = counts; });
    return;
  }
  for (const Rel& side : join->inputs) AddStage(side, Message("stage.matches", "its matches are counted"));
  if (!IsRunning()) return;
  const auto count = [&plan = plan_, id = node_.id, left_counts, right_counts](Evaluator& evaluator) {
    const auto fetch = [&](const Rel& counts) {
      const std::vector<Value> row = FetchAll(evaluator, counts).at(0);
      return std::pair(std::stoll(row.at(0).text.value_or("0")), std::stoll(row.at(1).text.value_or("0")));
    };
    const auto [left_unmatched, left_several] = fetch(left_counts);
    const auto [right_unmatched, right_several] = fetch(right_counts);
    plan.matches.try_emplace(id, left_unmatched, left_several, right_unmatched, right_several);
  };
  plan_.stages.push_back({.rows = Rel({}), .declared_by = node_.id, .update = count});
}

}  // namespace millrace
