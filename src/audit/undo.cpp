#include <algorithm>
#include <ranges>
#include <set>

#include "audit/audit.h"
#include "base/clock.h"
#include "base/text.h"
#include "flow/flow_files.h"
#include "load/table_fit.h"
#include "runner/provenance.h"
#include "store/run_log.h"
#include "store/run_store.h"

namespace millrace::audit {
namespace {

// The history of the first release names the tables of the mart alone, so the flow has to tell the others.
std::vector<LoadRecord> UnrecordedLoads(const RunRecord& run, const Workspace& workspace, const Registry& registry,
                                        Invocation invocation) {
  std::vector<LoadRecord> loads;
  std::vector<std::string> others;
  for (const NodeRecord& node : run.nodes) {
    if (!node.is_output || node.status != Status::kSuccess) continue;
    if (node.mart_table.empty()) {
      others.push_back(node.id);
    } else {
      loads.push_back(
          {.flow = run.flow, .connection = kMartName, .target = node.mart_table, .undo = UndoSupport::kPossible});
    }
  }
  if (others.empty() && (run.is_of_deleted_flow || !FlowFileNamed(workspace.root, run.flow))) return loads;
  if (run.is_of_deleted_flow)
    throw Error::Invalid("undo.flow_deleted",
                         "The flow of run {run} has been deleted, and only it knew the run's tables.", run.id);
  const Flow flow = Flow::Load(run.flow, workspace.root, registry);
  if (flow.has_changes()) return {{.flow = run.flow, .connection = kMartName, .undo = UndoSupport::kCaptured}};
  if (others.empty()) return loads;
  if (invocation.parameters.empty()) invocation.parameters = run.trigger.parameters;
  invocation.now = InstantText(run.logical_time);
  Meter meter;
  Evaluation evaluation(flow, workspace, registry, invocation, meter);
  for (const std::string& node : others) {
    if (evaluation.flow().HasNode(node)) continue;
    throw Error::Invalid("undo.node_removed",
                         "Run {run} wrote through node {node}, which the flow no longer has. Put it back first.",
                         run.id, Excerpt(node));
  }
  const Plan& plan = evaluation.Check({.targets = others, .intent = Intent::kVerify});
  if (plan.outputs.size() < others.size()) ThrowIfAny(plan.problems);
  for (const Plan::Output& output : plan.outputs) {
    loads.push_back({.flow = run.flow,
                     .connection = output.connection,
                     .target = output.table ? output.write.request.table : output.Identity(),
                     .rebuilds = output.write.request.Rebuilds(),
                     .description = output.Describe()});
  }
  return loads;
}

// One for each table, the last written first, since it may refer to the others.
std::vector<LoadRecord> TablesToUndo(const std::vector<LoadRecord>& loads, std::int64_t run,
                                     std::vector<Message>& warnings) {
  if (loads.empty())
    throw Error::Invalid("undo.nothing_written", "Run {run} wrote nothing, so there is nothing to undo.", run);
  std::vector<LoadRecord> tables;
  for (const LoadRecord& load : loads | std::views::reverse) {
    if (load.undo == UndoSupport::kCaptured)
      throw Error::Invalid("undo.captured",
                           "Captured changes cannot be undone unless each of their writes had 'undo: true'.");
    if (load.undo == UndoSupport::kManyBatches) {
      throw Error::Invalid(
          "undo.many_batches",
          "Run {run} was followed, and loaded table {table} of the mart in many batches. Drop those one by one, the "
          "latest first.",
          run, Excerpt(load.target));
    }
    const auto is_same = [&](const LoadRecord& other) {
      return other.connection == load.connection && other.target == load.target;
    };
    if (load.IsExport()) {
      warnings.push_back(
          Message("undo.export_stays", "An export cannot be undone, so {file} stays as it is.", load.description));
    } else if (std::ranges::none_of(tables, is_same)) {
      tables.push_back(load);
    }
  }
  if (tables.empty())
    throw Error::Invalid("undo.only_exports", "That run only exported files, which cannot be undone.");
  // In MySQL, making a table commits what came before.
  std::ranges::stable_partition(tables, &LoadRecord::rebuilds);
  return tables;
}

// The tables' indexes, in their order but for a table that another of them refers to, which waits for that one.
std::vector<std::size_t> ChildrenFirst(const std::vector<std::unique_ptr<Table>>& tables) {
  std::vector<TableLinks> links(tables.size());
  for (std::size_t i = 0; tables.size() > 1 && i < tables.size(); ++i) links[i] = tables[i]->Links();
  std::vector<std::size_t> order;
  std::vector<bool> is_seen(tables.size(), false);
  const std::function<void(std::size_t)> add = [&](std::size_t parent) {
    if (is_seen[parent]) return;
    is_seen[parent] = true;
    for (std::size_t child = 0; child < tables.size(); ++child) {
      if (std::ranges::count(links[child].parents, links[parent].name) > 0) add(child);
    }
    order.push_back(parent);
  };
  for (std::size_t i = 0; i < tables.size(); ++i) add(i);
  return order;
}

}  // namespace

Json Undo(const Workspace& workspace, const Registry& registry, const Invocation& invocation, std::int64_t run) {
  RunStore store(workspace.MakeStateFolder());
  const auto record = store.Get(run);
  if (!record) throw Error::Invalid("undo.no_run", "There is no run {run}. 'millrace runs' lists them.", run);
  const File lock = LockFlow(store, record->flow);
  Json findings{{"run", run}, {"flow", record->flow}, {"tables", Json::array()}};
  std::vector<Message> warnings;
  const std::vector<LoadRecord> tables = TablesToUndo(
      record->loads.empty() ? UnrecordedLoads(*record, workspace, registry, invocation) : record->loads, run, warnings);

  // A flow with no nodes supplies the engine, under the name that the targets know the loads by.
  const Flow bare = Flow::Parse(tables[0].flow, "", "nodes: {}", registry);
  Meter meter;
  Evaluation evaluation(bare, workspace, registry, {.stop = invocation.stop}, meter);
  const Rights rights = workspace.RightsOf(record->flow, bare.digest(), false);
  Connections connections(workspace, registry, evaluation.environment());
  std::vector<std::unique_ptr<Table>> opened;
  std::vector<std::pair<Message, std::shared_ptr<Transaction>>> undone;
  for (const LoadRecord& load : tables)
    opened.push_back(
        connections.ToWrite(load.connection, rights).Require<WriteFacet>().OpenTable({.table = load.target}));
  for (const std::size_t i : ChildrenFirst(opened)) {
    const LoadRecord& load = tables[i];
    Table& table = *opened[i];
    undone.emplace_back(table.Describe(), table.Undo(run));
    if (load.connection == kMartName) RestoreMartSources(workspace, load.target);
  }
  for (const auto& entry : undone) entry.second->Prepare();
  ThrowIfStopped(invocation.stop);
  std::set<const Transaction*> committed;
  std::vector<Message> done;
  const LineWriter log = RunLog(workspace.StateFolder(), run, nullptr);
  for (const auto& [table, transaction] : undone) {
    try {
      if (committed.insert(transaction.get()).second) transaction->Commit();
    } catch (const Error& error) {
      if (done.empty()) throw;
      throw Error(ErrorKind::kFailed,
                  error.message().Then(Message("undo.partly_done", "Already undone: {tables}.", JoinClauses(done))));
    }
    done.push_back(table);
    findings["tables"].push_back(table.Localized());
    log(Message("undo.done", "Undone in {table}.", table));
  }
  store.MarkUndone(run, Now());
  return With(findings, WarningsJson(warnings));
}

}  // namespace millrace::audit
