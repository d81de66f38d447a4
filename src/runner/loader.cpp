#include "runner/loader.h"

#include <algorithm>
#include <list>
#include <set>

#include "base/clock.h"
#include "base/text.h"
#include "load/write_plan.h"
#include "runner/write_effect.h"

namespace millrace {
namespace {

// Whether the write keeps the rows that it replaces, because the user has asked for that.
bool RecordsUndo(const Plan::Output& output) {
  return output.write.request.keeps_undo && output.table->capabilities().undo == Capabilities::Undo::kOnRequest;
}

// Whether an output can take its rows as they come. A guard looks at them before they are written, and so does the
// record for an undo. A write that a rollback might not undo must know first that its rows are good. A user's SQL may
// do anything, also to the flow's sources.
bool ReadsRowsOnce(const Plan::Output& output) {
  if (!output.table) return true;
  const WriteRequest& request = output.write.request;
  const bool runs_sql = request.HasOwnSql() && output.table->capabilities().own_sql == Capabilities::OwnSql::kWithRows;
  return !request.guard.IsSet() && !RecordsUndo(output) && !output.check.commits_ddl && !runs_sql;
}

// A sole output whose inputs are all staged reads no source, and need not be staged again.
bool ReadsOnlyStages(const Plan& plan) {
  return plan.outputs.size() == 1 && ReadsRowsOnce(plan.outputs[0]) &&
         std::ranges::all_of(plan.inputs, [](const Plan::Input& input) { return input.staged.has_value(); });
}

// What the sole output's target may do in the engine's place, if anything.
std::shared_ptr<Delegation> OfferOfStream(Evaluation& evaluation, const Plan& plan) {
  if (auto delegation = Delegate(evaluation, plan).delegation) return delegation;
  const bool may_pass = plan.stages.empty() && !evaluation.engine().IsCluster();
  return may_pass ? OfferToPass(evaluation, plan, plan.outputs[0]) : nullptr;
}

std::string MartTableOf(const Plan::Output& output) {
  return output.connection == kMartName ? output.write.request.table : "";
}

// Only a write of changes or of a corrected file has this count. Its deleted keys may include some that never reached
// the table.
std::optional<std::int64_t> DeletedCount(const TableWrite& write, const Load& load) {
  if (write.captured == Captured::kNothing && write.deletes.count == 0) return std::nullopt;
  const Deletes& deletes = write.deletes;
  return deletes.keys || deletes.unmatched ? load.deleted_count.value_or(deletes.count) : deletes.count;
}

LoadRecord RecordOf(const Plan& plan, const Plan::Output& output, const Load& load, const std::string& flow) {
  if (!output.table) return {.flow = flow, .target = output.Identity(), .description = output.Describe()};
  const WriteRequest& request = output.write.request;
  LoadRecord record{.flow = flow,
                    .connection = output.connection,
                    .target = request.table,
                    .has_changed = load.row_count > 0 || load.deleted_count > 0 || output.write.Empties(),
                    .rebuilds = request.Rebuilds()};
  if (plan.captures) {
    record.undo = UndoSupport::kCaptured;
  } else if (RecordsUndo(output) || output.table->capabilities().undo == Capabilities::Undo::kAlways) {
    record.undo = UndoSupport::kPossible;
    if (RecordsUndo(output)) record.undo_until = Now() + request.undo_for;
  }
  return record;
}

void NoteFile(NodeRecord& node, const Path& workspace, const std::string& file) {
  if (file.empty()) return;
  try {
    node.file_modified = File::OpenToRead(workspace / file).ModifiedTime();
    node.file = file;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): another program may have taken the file already.
  }
}

// Throws if a write that is skipped would leave rows that it was meant to replace.
void RefuseStaleTable(const Plan::Output& output) {
  const TableWrite& write = output.write;
  if (!output.table || !write.Empties() || write.request.may_stay_stale || !output.table->Inspect(true).has_rows)
    return;
  Error error =
      Error::Failed("run.stale_table",
                    "Every input upstream is empty, and {table} still has the rows that this write was to replace. Set "
                    "'on_empty: run' to empty it, or 'on_empty: skip' to keep them.",
                    output.Describe());
  throw Error(error.InNode(output.node).About("on_empty"));
}

}  // namespace

std::vector<const Plan::Output*> WritesLike(const Plan::Output& write, std::vector<const Plan::Output*> outputs) {
  std::erase_if(outputs, [&](const Plan::Output* other) {
    return !other->table || &other->table->config() != &write.table->config();
  });
  return outputs;
}

bool CanStream(const Plan& plan) {
  if (!plan.checks.empty() || std::ranges::any_of(plan.outputs, &Plan::Output::is_unchanged)) return false;
  if (plan.outputs.size() != 1 || !ReadsRowsOnce(plan.outputs[0]) || !plan.awaiting_data.empty()) return false;
  const std::vector<std::string>& written = plan.outputs[0].check.locks;
  return std::ranges::none_of(plan.inputs, [&](const Plan::Input& input) {
    if (input.staged) return true;  // It is known to be empty or not, before any target is touched.
    const std::vector<std::string> read = input.source->Locks();
    return std::ranges::find_first_of(read, written) != read.end();
  });
}

void Loader::RunChecks(const Plan& plan) {
  for (const std::string& node : plan.checks) AsOutput(node, [&] { CountRows(engine_, plan.rows.at(node)); });
}

void Loader::HeedWarnings() const {
  std::vector<NodeMessage> warnings = evaluation_.plan().AllWarnings();
  for (const Written& each : written_) {
    for (const Message& message : each.load.warnings) warnings.push_back({each.node, message});
  }
  ThrowIfAny(evaluation_.StrictProblems(warnings, ErrorKind::kFailed));
}

void Loader::ForgetCounts() {
  counts_.clear();
  most_rows_.clear();
  unstaged_counts_.clear();
  delegations_.clear();
}

std::optional<std::int64_t> Loader::PrefetchedCount(const Plan& plan, const Plan::Output& output,
                                                    const Prefetch& prefetch) {
  if (output.inputs.size() != 1) return std::nullopt;
  const Plan::Input& input = plan.inputs[output.inputs[0]];
  if (PassedColumns(plan.rows.at(output.node), input.unfiltered).empty()) return std::nullopt;
  return prefetch.RowCount(input);
}

void Loader::StageOutputs(const Plan& plan, Prefetch& prefetch) {
  prefetch.Run(evaluation_, plan);
  // A value that cannot be decoded must show before any write takes a step that no rollback undoes.
  const bool may_stay_undecoded = std::ranges::all_of(plan.outputs, [](const Plan::Output& output) {
    // MySQL swaps such a table in, and so commits, before the later writes have read their rows.
    const bool may_commit_early =
        output.table && output.write.request.Rebuilds() && !output.write.cursors.after.empty();
    return ReadsRowsOnce(output) && !may_commit_early;
  });
  for (const Plan::Output& output : plan.outputs) {
    const auto rows = plan.rows.find(output.node);
    if (rows == plan.rows.end() || output.is_unchanged) continue;
    if (const auto row_count = may_stay_undecoded ? PrefetchedCount(plan, output, prefetch) : std::nullopt) {
      unstaged_counts_[&plan.inputs[output.inputs[0]]] = *row_count;
      delegations_[&output] = OfferToPass(evaluation_, plan, output);
    } else {
      AsOutput(output.node, [&] { engine_.Stage(rows->second); });
    }
  }
}

void Loader::HeedGuard(const Plan::Output& output, const Rel& rows) {
  const WriteRequest& request = output.write.request;
  if (!request.guard.IsSet()) return;
  // The write itself counts and keeps the bad rows.
  const Comparison comparison(output, rows, std::make_shared<BadRows>(output.node, request.bad_rows->on_error()),
                              engine_);
  const Message breach = WriteEffect::Of(comparison, engine_, 0).Breach(output);
  if (breach.empty()) return;
  const Message advice("guard.dry_run_or_force",
                       "'millrace run --dry-run' shows which, and --force loads them anyway.");
  throw Error(Error(ErrorKind::kFailed, breach.Then(advice)).About("guard"));
}

void Loader::DryRun(const Plan& plan, const std::function<void(const std::vector<const Plan::Output*>&)>& prepare,
                    const std::function<std::int64_t(const Plan::Output&, const Rel& rows)>& count) {
  ForgetCounts();
  RunChecks(plan);
  Prefetch prefetch;
  StageOutputs(plan, prefetch);
  CountInputs(plan);
  const std::vector<const Plan::Output*> due = DueOutputs(plan, false, true);
  prepare(due);
  for (const Plan::Output* output : due) {
    AsOutput(output->node, [&] {
      Record(output->node) = {output->node, Status::kSuccess, count(*output, plan.rows.at(output->node)), true};
    });
  }
}

std::vector<const Plan::Output*> Loader::DueOutputs(const Plan& plan, bool streams, bool forces) {
  std::vector<const Plan::Output*> due;
  for (const Plan::Output& output : plan.outputs) {
    if (streams || !IsSkipped(plan, output)) {
      due.push_back(&output);
    } else {
      AsNode(output.node, [&] { RefuseStaleTable(output); });
    }
  }
  for (const Plan::Output* output : due) {
    if (!forces) AsNode(output->node, [&] { HeedGuard(*output, plan.rows.at(output->node)); });
  }
  return due;
}

// Several outputs may share a transaction.
void Loader::PrepareOnce(const std::vector<Written>& written) {
  std::set<const Transaction*> prepared;
  for (const Written& each : written) {
    if (prepared.insert(each.load.transaction.get()).second)
      AsNode(each.node, [&] { each.load.transaction->Prepare(); });
  }
}

void Loader::Write(const Plan& plan, bool forces) {
  ForgetCounts();
  RunChecks(plan);
  const bool streams = CanStream(plan);
  Prefetch prefetch;
  if (streams) {
    AsNode(plan.outputs[0].node, [&] { delegations_[plan.outputs.data()] = OfferOfStream(evaluation_, plan); });
  } else {
    if (!ReadsOnlyStages(plan)) StageOutputs(plan, prefetch);
    CountInputs(plan);
  }

  const std::vector<const Plan::Output*> due = DueOutputs(plan, streams, forces);
  HeedWarnings();  // Before any change that a store cannot take back.
  if (std::ranges::any_of(due, [](const Plan::Output* output) { return !output->table; }))
    export_folders_.emplace(evaluation_.workspace().StateFolder(), plan.folders);
  const auto plan_of = [&](const Plan::Output& output) {
    return WritePlan(*output.table, output.write, plan.rows.at(output.node), delegations_[&output]);
  };
  for (const Plan::Output* output : due) {
    if (output->table) AsNode(output->node, [&] { output->table->Arrange(plan_of(*output), engine_); });
  }
  std::map<const Plan::Output*, Load> loads;
  std::vector<Written> written;
  for (const Plan::Output* output : due) {
    if (!output->table) {
      AsWriter(output->node, [&] { loads[output] = output->file->Write(plan.rows.at(output->node), engine_); });
    } else if (!loads.contains(output)) {
      loads.merge(ApplyWrites(WritesLike(*output, due), plan_of));
    }
    Load load = std::move(loads.at(output));
    AsOutput(output->node, [&] {
      // Only now is it known whether the inputs were empty. Dropping the load undoes it.
      if (streams) CountInputs(plan);
      if (streams && IsSkipped(plan, *output)) return;
      load.deleted_count = DeletedCount(output->write, load);
      LoadRecord record = RecordOf(plan, *output, load, evaluation_.flow().name());
      written.push_back({output->node, output->Describe(), std::move(load), MartTableOf(*output), std::move(record),
                         output->after_commit, false, output->file ? output->file->LocalFile() : ""});
    });
  }
  if (streams && written.empty()) AsNode(plan.outputs[0].node, [&] { RefuseStaleTable(plan.outputs[0]); });
  MoveIdleCursors(plan, written);
  PrepareOnce(written);
  written_ = std::move(written);
}

std::map<const Plan::Output*, Load> Loader::ApplyWrites(const std::vector<const Plan::Output*>& outputs,
                                                        const std::function<WritePlan(const Plan::Output&)>& plan_of) {
  std::list<WritePlan> plans;
  std::vector<PlannedWrite> writes;
  writes.reserve(outputs.size());
  for (const Plan::Output* output : outputs) {
    writes.push_back({output->table.get(), &plans.emplace_back(plan_of(*output)),
                      [this, output](const std::function<void()>& work) { AsWriter(output->node, work); }});
  }
  std::vector<Load> applied = outputs[0]->table->ApplyAll(writes, engine_);
  std::map<const Plan::Output*, Load> loads;
  for (std::size_t i = 0; i < outputs.size(); ++i) loads[outputs[i]] = std::move(applied[i]);
  return loads;
}

void Loader::AsWriter(const std::string& node, const std::function<void()>& work) {
  AsOutput(node, [&] {
    evaluation_.meter().SetWriter(node);
    work();
    evaluation_.meter().SetWriter("");
  });
}

void Loader::MoveIdleCursors(const Plan& plan, std::vector<Written>& written) const {
  for (const Plan::Output& output : plan.outputs) {
    const CursorUpdate& cursors = output.write.cursors;
    if (!cursors.is_due_without_rows || !IsSkipped(plan, output)) continue;
    AsNode(output.node, [&] {
      written.push_back({.node = output.node, .load = {output.table->MoveCursors(cursors)}, .is_skipped = true});
    });
  }
}

void Loader::AsOutput(const std::string& node, const std::function<void()>& work) {
  const Micros start = Now();
  AsNode(node, work);
  evaluation_.meter().Add(node, {.micros = Now() - start});
}

void Loader::Commit(const std::function<void()>& before) {
  ThrowIfStopped(evaluation_.environment().stop);
  HeedWarnings();
  before();
  for (const Plan::Output& output : evaluation_.plan().outputs) {
    if (output.before_commit && std::ranges::count(written_, output.node, &Written::node) > 0)
      AsNode(output.node, output.before_commit);
  }
  std::vector<Message> published;
  std::set<const Transaction*> committed;
  for (const Written& first : written_) {
    if (!committed.insert(first.load.transaction.get()).second) continue;
    try {
      AsOutput(first.node, [&] { first.load.transaction->Commit(); });
    } catch (const std::exception& error) {
      const Message others =
          published.empty() ? Message()
                            : Message("run.already_committed", "Already committed, and left as written: {targets}.",
                                      JoinClauses(published));
      throw Problems(
          {evaluation_.flow().Locate(Error(ErrorKind::kFailed, MessageOf(error).Then(others)).InNode(first.node))});
    }
    for (const Message& message : first.load.transaction->Warnings()) record_.warnings.push_back({first.node, message});
    for (const Written& each : written_) {
      if (each.load.transaction != first.load.transaction || each.is_skipped) continue;
      NoteCommitted(each);
      published.push_back(each.target);
    }
  }
}

void Loader::NoteCommitted(const Written& written) {
  NodeRecord& node = Record(written.node);
  node = {written.node, Status::kSuccess, written.load.row_count, true, 0, {}, written.mart_table};
  node.deleted = written.load.deleted_count;
  for (const Message& message : written.load.warnings) record_.warnings.push_back({written.node, message});
  record_.loads.push_back(written.record);
  NoteFile(node, evaluation_.workspace().root, written.file);
  AfterCommit(written);
}

void Loader::AfterCommit(const Written& written) {
  try {
    if (written.after_commit) written.after_commit();
  } catch (const Error& error) {
    record_.warnings.push_back(
        {written.node,
         Message("run.columns_not_recorded", "The load is committed, and its columns could not be recorded. {cause}",
                 error.message())});
  }
}

// A node has succeeded if all the inputs that feed it have been read, and none of its feeders is to blame.
void Loader::SetStatuses(bool succeeded) {
  std::vector<std::string> ids;
  ids.reserve(record_.nodes.size());
  for (const NodeRecord& node : record_.nodes) ids.push_back(node.id);
  const auto is_to_blame = [&](const std::string& id) { return record_.error && record_.error->node == id; };
  std::set<std::string> unfinished;
  for (const FlowNode* node : evaluation_.flow().Upstream(ids)) {
    const auto is_unfinished = [&](const NodeName& input) { return unfinished.contains(input.text); };
    if (is_to_blame(node->id) || (node->Is(Role::kInput) && !RowCount(node->id)) ||
        std::ranges::any_of(node->inputs, is_unfinished))
      unfinished.insert(node->id);
  }
  for (NodeRecord& node : record_.nodes) {
    if (node.is_output) {
      if (node.status != Status::kSuccess && !succeeded) node.status = Status::kFailed;
    } else if (is_to_blame(node.id)) {
      node.status = Status::kFailed;
    } else if (!unfinished.contains(node.id)) {
      node.status = Status::kSuccess;
    }
  }
}

void Loader::Conclude(bool succeeded) {
  const Flow& flow = evaluation_.flow();
  const auto counted = evaluation_.meter().Rows();
  SetStatuses(succeeded);
  for (NodeRecord& node : record_.nodes) {
    if (flow.Node(node.id).Is(Role::kInput)) node.row_count = RowCount(node.id).value_or(0);
    if (!node.row_count && evaluation_.meter().counts_every_node && counted.contains(node.id))
      node.row_count = counted.at(node.id);
    if (const auto bad = evaluation_.plan().bad_rows.find(node.id); bad != evaluation_.plan().bad_rows.end())
      node.rejected = bad->second->rejected();
    if (evaluation_.plan().matches.contains(node.id)) node.matches = evaluation_.plan().matches.at(node.id);
  }
  written_.clear();
  AddTimes();
  AddTotals();
}

// The engine computes a chain of other nodes as one, within the time of the stage or output that ends it.
void Loader::AddTimes() {
  const Plan& plan = evaluation_.plan();
  const auto metered = evaluation_.meter().Nodes();
  for (NodeRecord& node : record_.nodes) {
    const auto own = metered.find(node.id);
    const auto lowering = plan.times.find(node.id);
    const bool is_staged = std::ranges::count(plan.stages, node.id, &Plan::Stage::node) > 0;
    if (own != metered.end()) node.time = own->second.micros;
    if (lowering != plan.times.end() && (is_staged || evaluation_.flow().Node(node.id).IsScript()))
      node.time = std::max(node.time.value_or(0), lowering->second);
  }
}

// A node that ran once for each of several tables is also entered under its own id.
void Loader::AddTotals() {
  std::map<std::string, NodeRecord> totals;
  for (const NodeRecord& copy : record_.nodes) {
    const std::string& origin = evaluation_.flow().Node(copy.id).origin;
    if (origin == copy.id) continue;
    NodeRecord& total = totals.try_emplace(origin, NodeRecord{origin}).first->second;
    if (total.status != Status::kFailed && copy.status != Status::kSkipped) total.status = copy.status;
    if (copy.row_count) total.row_count = total.row_count.value_or(0) + *copy.row_count;
    total.rejected += copy.rejected;
    if (copy.deleted) total.deleted = total.deleted.value_or(0) + *copy.deleted;
    if (copy.matches) total.matches = total.matches.value_or(MatchCounts()) + *copy.matches;
  }
  for (const auto& entry : totals) record_.nodes.push_back(entry.second);
}

NodeRecord& Loader::Record(const std::string& node) {
  for (std::size_t i = record_indexes_.size(); !record_indexes_.contains(node); ++i)
    record_indexes_.emplace(record_.nodes.at(i).id, i);
  return record_.nodes[record_indexes_.at(node)];
}

// An input that feeds writes at different cursors counts the most rows that one of them got.
std::optional<std::int64_t> Loader::RowCount(const std::string& input) const {
  const auto most = most_rows_.find(input);
  return most != most_rows_.end() ? most->second : engine_.RowsScanned(input);
}

// The engine leaves a scan unfinished when the result cannot depend on the rest, and files count themselves.
Loader::InputCount Loader::Count(const Plan::Input& input) {
  const auto scanned = engine_.RowsScanned(input.node);
  InputCount count{input.node};
  if (evaluation_.plan().captures) return {input.node, scanned.value_or(0)};
  if (const auto fetched = unstaged_counts_.find(&input); fetched != unstaged_counts_.end())
    return {input.node, fetched->second, fetched->second == 0};
  if (input.staged) {
    count.row_count = CountRows(engine_, *input.staged);
  } else if (const Delegation::Input* delegated = DelegatedInput(input.node)) {
    count.row_count = delegated->row_count.value_or(0);
    if (delegated->counted->op == Rel::Op::kScan && delegated->filter.IsAlways())
      return {input.node, count.row_count, count.row_count == 0};
  } else if (scanned && (input.match_count || input.filtered.identity() == input.unfiltered.identity())) {
    count.row_count = input.match_count ? input.match_count->load() : *scanned;
  } else {
    count.row_count = CountRows(engine_, input.filtered);
  }
  count.is_empty = count.row_count == 0;
  if (!count.is_empty || input.is_incremental) return count;

  // Emptiness is judged before any filter, also one that the source applied.
  if (scanned && (*scanned > 0 || !engine_.WasFiltered(input.node))) {
    count.is_empty = *scanned == 0;
  } else if (input.source->IsComputed()) {
    count.is_empty = CountRows(engine_, input.unfiltered) == 0;
  } else {
    count.is_empty = !HasRows(engine_, *input.source);
  }
  return count;
}

// Returns null unless the target has read that input itself.
const Delegation::Input* Loader::DelegatedInput(const std::string& node) const {
  if (delegations_.size() != 1 || !delegations_.begin()->second) return nullptr;
  const std::vector<Delegation::Input>& inputs = delegations_.begin()->second->inputs;
  const auto input = std::ranges::find(inputs, node, &Delegation::Input::node);
  return input != inputs.end() && input->row_count ? &*input : nullptr;
}

void Loader::CountInputs(const Plan& plan) {
  for (const Plan::Input& input : plan.inputs) {
    AsNode(input.node, [&] { counts_.push_back(Count(input)); });
    most_rows_[input.node] = std::max(most_rows_[input.node], counts_.back().row_count);
  }
}

bool Loader::IsSkipped(const Plan& plan, const Plan::Output& output) const {
  if (output.is_unchanged) return true;
  const bool is_empty =
      std::ranges::all_of(output.inputs, [&](std::size_t input) { return counts_.at(input).is_empty; });
  if (is_empty && output.on_empty == OnEmpty::kFail)
    throw Error(
        Error::Failed("run.empty_inputs", "Every input upstream is empty.").InNode(output.node).About("on_empty"));
  return is_empty && (output.on_empty == OnEmpty::kSkip || !plan.rows.contains(output.node));
}

}  // namespace millrace
