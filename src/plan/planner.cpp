#include "plan/planner.h"

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>

#include "base/clock.h"
#include "datasets/outline.h"
#include "plan/expansion.h"
#include "plan/preparation.h"
#include "plan/table_copies.h"
#include "plan/uploaded_scripts.h"

namespace millrace {
namespace {

// Returns the flow with all the nodes that it stands for, each with its rights and its final settings.
Flow Expanded(const Flow& written, Resources& resources, const Substitution& substitution) {
  const Parameters& parameters = resources.parameters;
  Flow flow = WithInnerFlows(written, resources.workspace, resources.registry);
  if (substitution.before_connecting) substitution.before_connecting(flow);
  flow = Prepared(CopyBranches(flow, resources.connections, parameters), resources.environment, parameters);
  if (substitution.after_copying) substitution.after_copying(flow);
  return WithScriptAuthors(std::move(flow), resources.workspace, parameters);
}

// All that the variants of a node, and of those that feed it, take from a target: the cursors, and the target if it is
// a write that has some.
using Route = std::tuple<const FlowNode*, std::vector<const cursors::Cursor*>, const FlowNode*>;

Route RouteOf(const Pass& pass, const FlowNode& node, const FlowNode& target) {
  std::vector<const cursors::Cursor*> guides;
  for (const FlowNode* input : pass.flow.IncrementalInputs(node.id)) {
    const auto cursors = pass.feeds.CursorsFor(input->id, target.id);
    guides.push_back(cursors.empty() ? nullptr : cursors[0]);
  }
  return {&node, guides, !guides.empty() && target.LoadsTable() ? &target : nullptr};
}

}  // namespace

Planner::Planner(const Flow& flow, const Workspace& workspace, const Registry& registry, const Environment& environment,
                 const Parameters& parameters, const Substitution& substitution)
    : resources_{workspace, registry, environment, parameters, {workspace, registry, environment}},
      flow_(Expanded(flow, resources_, substitution)) {}

void Planner::EnterMistakes(const PlanRequest& request, Plan& plan) const {
  std::set<std::string_view> needed{""};
  for (const FlowNode* node : flow_.Upstream(request.targets)) needed.insert(node->origin);
  for (const Problem& problem : flow_.problems()) {
    if (needed.contains(problem.node)) plan.problems.push_back(problem);
  }
  for (const NodeMessage& warning : flow_.warnings()) {
    if (needed.contains(warning.node)) plan.warnings.push_back(warning);
  }
  if (request.intent == Intent::kCheck) {
    for (const Problem& problem : LinkProblems(flow_, resources_.workspace.root, resources_.registry))
      plan.Add(problem);
    if (const auto& schedule = flow_.schedule()) {
      const Message warning = WhyUnmailed(schedule->alert, resources_.workspace.smtp);
      if (!warning.empty()) plan.warnings.push_back({"", warning});
    }
  }
}

void Planner::Lower(const PlanRequest& request, TreeBuilder& trees, DataProvider* data, Plan& plan) {
  EnterMistakes(request, plan);
  plan.folders.insert(resources_.environment.DownloadFolder());

  Pass pass{flow_, resources_, request, trees, data, plan};
  pass.feeds.Open();
  plan.captures = request.intent == Intent::kApplyChanges;

  std::vector<std::pair<const FlowNode*, const FlowNode*>> order;
  std::map<Variant, int> consumer_counts;
  std::set<Route> visited;
  const std::function<void(const FlowNode&, const FlowNode&)> visit = [&](const FlowNode& node,
                                                                          const FlowNode& target) {
    if (!visited.insert(RouteOf(pass, node, target)).second) return;
    for (const NodeName& input : node.inputs) visit(flow_.Node(input.text), target);
    if (!consumer_counts.emplace(pass.VariantOf(node.id, target), 0).second) return;
    for (const NodeName& input : node.inputs) ++consumer_counts[pass.VariantOf(input.text, target)];
    order.emplace_back(&node, &target);
  };
  for (const std::string& id : request.targets) visit(flow_.Node(id), flow_.Node(id));
  for (const auto& [node, target] : order) {
    // The runner charges the time of a stage to the node that declared it.
    const Micros start = Now() - plan.stage_time;
    LowerNode(pass, *node, *target, consumer_counts[pass.VariantOf(node->id, *target)]);
    plan.times[node->id] += Now() - plan.stage_time - start;
  }
  pass.feeds.Finish();
}

const ConnectionConfig& Planner::EngineConfig(const std::string& connection) {
  if (flow_.has_changes())
    throw Error::Invalid("plan.changes_on_cluster",
                         "Captured changes are applied on this machine. Leave out the engine.");
  engine_rights_ = resources_.workspace.RightsOf(flow_.name(), flow_.digest(), false);
  return resources_.connections.ToRead(connection, engine_rights_).Require<EngineFacet>().ClusterConfig();
}

}  // namespace millrace
