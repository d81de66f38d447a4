#include "runner/load_job.h"

#include <algorithm>

#include "base/clock.h"
#include "load/kept_deletes.h"
#include "load/write_plan.h"
#include "runner/loader.h"
#include "runner/provenance.h"

namespace millrace {
namespace {

// Whether a batch of changes leaves a table as it is. A write has `after_commit` while its columns are being settled.
bool HasNothingToWrite(const Plan::Output& output, const Rel& rows) {
  const TableWrite& write = output.write;
  return write.captured == Captured::kChanges && rows->op == Rel::Op::kEmpty && write.deletes.count == 0 &&
         !write.request.HasOwnSql() && !output.after_commit;
}

// Completes the record of a batch of changes that has committed.
void RecordChanges(const Plan& plan, RunRecord& record) {
  for (const Plan::Output& output : plan.outputs) {
    if (!output.table) continue;
    const WriteRequest& request = output.write.request;
    if (output.is_unchanged) {
      NodeRecord& node = *std::ranges::find(record.nodes, output.node, &NodeRecord::id);
      node.status = Status::kSuccess;
      node.deleted = 0;
    }
    for (LoadRecord& load : record.loads) {
      if (!request.keeps_undo || load.connection != output.connection || load.target != request.table) continue;
      load.undo = UndoSupport::kPossible;
      if (output.table->capabilities().undo == Capabilities::Undo::kOnRequest)
        load.undo_until = Now() + request.undo_for;
    }
  }
}

// Does what writes of changes must read their tables for, before any of them has a transaction.
void ReadyDeletes(Evaluation& evaluation, const Plan& plan) {
  for (const Plan::Output& output : plan.outputs) {
    const auto rows = plan.rows.find(output.node);
    TableWrite write = output.write;
    if (write.captured == Captured::kNothing || rows == plan.rows.end()) continue;
    if (HasNothingToWrite(output, rows->second)) {
      evaluation.OnlyMoveCursors(output.node);
      continue;
    }
    AsNode(output.node, [&] {
      Table& table = *output.table;
      if (write.request.KeepsDeleted()) {
        evaluation.Replace(output.node, KeepDeletedRows(table, write, rows->second, evaluation.engine()));
      } else if (write.deletes.unmatched && WritePlan(table, write, rows->second).Replaces()) {
        write.deletes.count = CountUnmatched(table, write, rows->second, evaluation.engine());
      }
    });
    evaluation.Replace(output.node, std::move(write));
  }
}

}  // namespace

std::vector<NodeRecord> NodesToRun(const Flow& flow, const std::vector<std::string>& outputs) {
  std::vector<const FlowNode*> running = flow.Upstream(outputs);
  std::ranges::sort(running);  // Into the file's order.
  std::vector<NodeRecord> nodes;
  for (const FlowNode* node : running) {
    nodes.push_back({.id = node->id,
                     .row_count = node->Is(Role::kTransform) ? std::nullopt : std::optional<std::int64_t>(0),
                     .is_output = node->Is(Role::kOutput)});
  }
  return nodes;
}

NodeMessage NodeMessageOf(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  return {error != nullptr ? error->node() : "", MessageOf(failure)};
}

void RunLoadJob(Evaluation& evaluation, const LoadJob& job, RunRecord& record) {
  record.nodes = NodesToRun(evaluation.flow(), job.request.targets);
  Loader loader(evaluation, record);
  std::vector<NodeMessage> advice;
  MartProvenance provenance(evaluation, record);
  try {
    if (job.check) {
      ThrowIfAny(evaluation.Check(*job.check).problems);
      LocateSources(evaluation);
    }
    evaluation.Run(job.request, [&](const Plan& plan) {
      if (job.before_write) job.before_write(plan);
      if (job.advise) advice = job.advise(plan);
      ReadyDeletes(evaluation, plan);
      loader.Write(plan, job.request.forces);
    });
    record.warnings = evaluation.plan().AllWarnings();
    provenance.BeforeCommit();
    loader.Commit(job.before_commit);
    provenance.AfterCommit();
    if (evaluation.plan().captures) RecordChanges(evaluation.plan(), record);
    record.warnings.insert(record.warnings.end(), advice.begin(), advice.end());
  } catch (const std::exception& failure) {
    record.error = NodeMessageOf(failure);
    loader.Conclude(false);
    throw;
  }
  loader.Conclude(true);
}

}  // namespace millrace
