#include <algorithm>
#include <list>
#include <map>
#include <mutex>

#include "audit/audit.h"
#include "base/clock.h"
#include "base/text.h"
#include "load/write_plan.h"
#include "runner/load_job.h"
#include "runner/loader.h"
#include "runner/write_effect.h"

namespace millrace::audit {
namespace {

class FirstRejects final : public RejectLog {
 public:
  explicit FirstRejects(Json& list) : list_(list) {}

  void Add(const std::string& node, const Message& reason, const std::string& row) override {
    constexpr int kMostOfEach = 20;
    const std::scoped_lock lock(mutex_);
    if (!is_closed_ && ++counts_[node] <= kMostOfEach)
      list_.push_back(With({{"node", node}, {"row", row}}, MessageJson(reason, "reason")));
  }
  void Clear() override {
    list_.clear();
    counts_.clear();
    is_closed_ = false;
  }
  void Close() override { is_closed_ = true; }

 private:
  Json& list_;
  std::mutex mutex_;
  std::map<std::string, int> counts_;
  bool is_closed_ = false;
};

// A write's rows once the table's types and constraints have had their say.
struct TriedWrite {
  std::shared_ptr<BadRows> bad_rows;
  DryRunSteps steps;
  Rel rows;
  Message failure;
};

using TriedWrites = std::map<const Plan::Output*, TriedWrite>;

// Tries the writes of one connection together, since one may bring the rows that another's refer to.
void TryWrites(Evaluation& evaluation, const std::vector<const Plan::Output*>& outputs, TriedWrites& tried,
               DryRunResult& result) {
  std::list<WritePlan> plans;
  std::vector<PlannedWrite> writes;
  for (const Plan::Output* output : outputs) {
    const auto within = [output](const std::function<void()>& work) { AsNode(output->node, work); };
    within([&] {
      TableWrite write = output->write;
      std::shared_ptr<BadRows>& bad_rows = write.request.bad_rows;
      // A run stops at the first bad value. This finds them all.
      if (bad_rows->on_error() == OnError::kFail)
        bad_rows = std::make_shared<BadRows>(output->node, OnError::kReject, evaluation.environment().rejects);
      const Comparison comparison(*output, evaluation.plan().rows.at(output->node), bad_rows, evaluation.engine());
      tried.emplace(output, TriedWrite{bad_rows, comparison.steps(), comparison.admitted()});
      if (bad_rows->on_error() == OnError::kSetNull)
        bad_rows = std::make_shared<BadRows>(output->node, OnError::kReject, evaluation.environment().rejects);
      writes.push_back(
          {output->table.get(), &plans.emplace_back(*output->table, write, comparison.admitted()), within});
    });
  }
  try {
    const std::vector<ConstraintTrial> trials = outputs[0]->table->TryConstraints(writes, evaluation.engine());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      TriedWrite& write = tried.at(outputs[i]);
      write.rows = trials[i].taken.value_or(write.rows);
      write.failure = trials[i].failure;
      if (trials[i].taken && write.bad_rows->on_error() == OnError::kSetNull) {
        write.failure = Message("dry_run.refused_rows", "The table's constraints would refuse {rows}.",
                                CountOfRows(writes[i].plan->request().bad_rows->rejected()));
      }
    }
  } catch (const Error& error) {
    // A user who may only read has no temporary tables.
    if (error.kind() != ErrorKind::kFailed || error.message().code() != "database.server_error") throw;
    result.record.warnings.push_back(
        {outputs[0]->node,
         Message("dry_run.constraints_untried", "The table's constraints were not tried. {cause}", error.message())});
  }
}

// Returns the count of rows that the write would load.
std::int64_t DryRunWrite(Evaluation& evaluation, const Plan::Output& output, const TriedWrite& tried, bool forces,
                         DryRunResult& result) {
  const std::string& node = output.node;
  const bool stops = output.write.request.bad_rows->on_error() == OnError::kFail;
  const BadRows* bad_rows = tried.bad_rows.get();
  const Comparison comparison(output, tried.rows, std::make_shared<BadRows>(node, OnError::kReject),
                              evaluation.engine());
  const WriteEffect effect = WriteEffect::Of(comparison, evaluation.engine(), 5);
  const DryRunSteps& steps = tried.steps;
  result.writes[node].update({{"rows_before", effect.rows_before},
                              {"inserted", effect.inserted},
                              {"updated", effect.updated},
                              {"deleted", effect.deleted},
                              {"unchanged", effect.unchanged},
                              {"examples", effect.examples},
                              {"ddl", steps.ddl},
                              {"pre_sql", steps.pre_sql},
                              {"post_sql", steps.post_sql}});
  Message failure = forces ? Message() : effect.Breach(output);
  if (!failure.empty()) failure = failure.Then(Message("guard.force", "--force loads them anyway."));
  if (!tried.failure.empty()) failure = tried.failure;
  if (stops && bad_rows->rejected() > 0)
    failure = Message("dry_run.bad_rows", "{rows} would not arrive exactly, and 'on_error' is 'fail'.",
                      CountOfRows(bad_rows->rejected()));
  if (!failure.empty() && !result.record.error)
    result.record.error = NodeMessage{
        node, Message("dry_run.would_fail", "The run would fail at node '{node}'. {reason}", node, failure)};
  return effect.rows;
}

// Returns the count of rows that the file would hold.
std::int64_t DryRunExport(Engine& engine, const Plan::Output& output, const Rel& rows, DryRunResult& result) {
  Json& findings = result.exports[output.node];
  constexpr std::int64_t kMostExamples = 5;
  engine.Stage(rows);
  for (const auto& row : FetchAll(engine, rows.First(kMostExamples)))
    findings["examples"].push_back(RowJson(rows.schema(), row));
  const Load load = output.file->DryRun(rows, engine);
  for (const Message& warning : load.warnings) result.record.warnings.push_back({output.node, warning});
  findings["rows"] = load.row_count;
  return load.row_count;
}

Json NoChange(const Plan::Output& output) {
  Json json{{"target", output.Describe().Localized()}, {"rows_before", nullptr}};
  for (const char* count : {"inserted", "updated", "deleted", "unchanged"}) json[count] = 0;
  for (const char* list : {"examples", "ddl", "pre_sql", "post_sql"}) json[list] = Json::array();
  return json;
}

// The rows of a write of changes are all that its table should have, once the changes that are waiting are applied.
void CompareWhole(Evaluation& evaluation, const Plan::Output& output, bool refreshes) {
  TableWrite write = output.write;
  Table& table = *output.table;
  if (write.request.DeletesRange() && !table.request().Replaces()) return;
  write.deletes.unmatched = refreshes || table.request().Replaces() || !table.Inspect(true).cursors.empty();
  evaluation.Replace(output.node, std::move(write));
}

// Call it after a check that covers the request's targets. With Intent::kVerify those all take changes.
// Gives each output the entry that it keeps if it is skipped.
void EnterUnchanged(Evaluation& evaluation, const Plan& plan, const PlanRequest& request, bool refreshes,
                    DryRunResult& result) {
  for (const Plan::Output& output : plan.outputs) {
    if (output.table) {
      if (request.reads_all()) CompareWhole(evaluation, output, refreshes);
      result.writes[output.node] = NoChange(output);
    } else {
      result.exports[output.node] = {
          {"target", output.Describe().Localized()}, {"rows", nullptr}, {"examples", Json::array()}};
    }
  }
}

DryRunResult DryRunOf(Evaluation& evaluation, const PlanRequest& request, bool refreshes) {
  const bool forces = request.forces;
  DryRunResult result{{.flow = evaluation.flow().name(), .started = Now()}};
  RunRecord& record = result.record;
  FirstRejects rejects(result.bad_rows);
  evaluation.environment().rejects = &rejects;
  Loader loader(evaluation, record);
  evaluation.Run(request, [&](const Plan& plan) {
    record.nodes = NodesToRun(evaluation.flow(), request.targets);
    record.error.reset();
    record.warnings.clear();
    EnterUnchanged(evaluation, plan, request, refreshes, result);
    TriedWrites tried;
    const auto try_writes = [&](const std::vector<const Plan::Output*>& due) {
      for (const Plan::Output* output : due) {
        if (output->table && !tried.contains(output)) TryWrites(evaluation, WritesLike(*output, due), tried, result);
      }
    };
    loader.DryRun(plan, try_writes, [&](const Plan::Output& output, const Rel& rows) {
      return output.file ? DryRunExport(evaluation.engine(), output, rows, result)
                         : DryRunWrite(evaluation, output, tried.at(&output), forces, result);
    });
  });
  evaluation.environment().rejects = nullptr;
  const std::vector<NodeMessage> planned = evaluation.plan().AllWarnings();
  record.warnings.insert(record.warnings.begin(), planned.begin(), planned.end());
  if (const auto strict = evaluation.StrictProblems(record.warnings, ErrorKind::kFailed);
      !strict.empty() && !record.error)
    record.error = NodeMessageOf(Problems(strict));
  loader.Conclude(true);
  record.status = record.error ? Status::kFailed : Status::kSuccess;
  for (NodeRecord& node : record.nodes) {
    if (record.error && node.id == record.error->node) node.status = Status::kFailed;
  }
  record.finished = Now();
  return result;
}

void Append(DryRunResult& whole, const DryRunResult& part) {
  whole.writes.update(part.writes);
  whole.exports.update(part.exports);
  whole.bad_rows.insert(whole.bad_rows.end(), part.bad_rows.begin(), part.bad_rows.end());
  RunRecord& record = whole.record;
  for (const NodeRecord& node : part.record.nodes) {
    if (std::ranges::count(record.nodes, node.id, &NodeRecord::id) == 0) record.nodes.push_back(node);
  }
  record.warnings.insert(record.warnings.end(), part.record.warnings.begin(), part.record.warnings.end());
  record.finished = part.record.finished;
  if (record.error) return;
  record.error = part.record.error;
  record.status = part.record.status;
}

}  // namespace

DryRunResult DryRun(Evaluation& evaluation, const std::string& only_output, bool refreshes, bool forces) {
  const std::vector<std::string> targets = TargetsToRun(evaluation.flow(), only_output);
  PlanRequest plain{.intent = IntentOfRun(refreshes), .forces = forces};
  // A log cannot be read without moving on in it, so the inputs with `changes` are read whole.
  PlanRequest live{.intent = Intent::kVerify, .forces = forces};
  for (const std::string& id : targets)
    (evaluation.flow().ChangingInputs(id).empty() ? plain : live).targets.push_back(id);
  if (live.targets.empty()) {
    ThrowIfAny(evaluation.Check(plain).problems);
    return DryRunOf(evaluation, plain, refreshes);
  }
  ThrowIfAny(evaluation.Check({.targets = targets, .intent = Intent::kVerify}).problems);
  DryRunResult result = DryRunOf(evaluation, live, refreshes);
  if (!plain.targets.empty()) Append(result, DryRunOf(evaluation, plain, refreshes));
  return result;
}

}  // namespace millrace::audit
