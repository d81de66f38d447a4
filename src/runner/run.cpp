#include "runner/run.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/text.h"
#include "runner/loader.h"
#include "store/reject_file.h"
#include "store/run_log.h"
#include "store/run_store.h"

namespace millrace {
namespace {

File LockFlow(RunStore& store, const std::string& flow) {
  // `millrace runs` holds the lock for a moment, to see whether a run is alive.
  for (int attempt = 0; attempt < 10; ++attempt) {
    if (auto lock = store.TryLockFlow(flow)) return std::move(*lock);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  throw Error(ErrorKind::kUnavailable, "Flow '{}' is already running. Wait for that run to end, or cancel it.", flow);
}

class RunRejects final : public RejectLog {
 public:
  RunRejects(const Path& state_folder, std::int64_t run) : file_(state_folder, run) {}

  void Add(const std::string& node, const std::string& reason, const std::string& row) override {
    if (!is_closed_) file_.Add({node, reason, row});
  }
  void Clear() override { file_.Clear(); }
  void Close() override { is_closed_ = true; }
  void Sync() { file_.Sync(); }

 private:
  RejectFile file_;
  bool is_closed_ = false;
};

void NoteFailure(RunOutcome& outcome, const std::exception& failure) {
  if (outcome.failure) return;
  const auto* error = dynamic_cast<const Error*>(&failure);
  outcome.failure = error != nullptr ? error->kind() : ErrorKind::kFailed;
  outcome.record.status = outcome.failure == ErrorKind::kCancelled ? Status::kCancelled : Status::kFailed;
  outcome.record.error = {error != nullptr ? error->node() : "", failure.what()};
}

// Whether loading the same input again leaves each target as one load does.
bool CanBeRepeated(const Evaluation& evaluation) {
  return std::ranges::all_of(evaluation.plan().outputs, [&](const Plan::Output& output) {
    const auto* table = dynamic_cast<const TableSink*>(output.sink.get());
    if (table == nullptr) return true;
    const WriteRequest& write = table->request();
    const auto is_incremental = [&](std::size_t input) { return evaluation.plan().inputs[input].is_incremental; };
    return write.pre_sql.empty() && write.post_sql.empty() &&
           (table->Replaces() || write.mode != Mode::kInsert || std::ranges::all_of(output.inputs, is_incremental));
  });
}

// A script with calls of its own may read anything.
std::optional<std::set<std::pair<std::string, std::string>>> SourcesOf(const Flow& flow) {
  std::set<std::pair<std::string, std::string>> sources;
  for (const FlowNode& node : flow.nodes()) {
    if (PowerUsedBy(*node.settings).starts_with("Enhanced")) return std::nullopt;
    const Document* connection = node.settings->Find("connection");
    const Document* table = node.settings->Find("table");
    if (node.Is(Role::kInput) && connection != nullptr)
      sources.emplace(connection->text, table == nullptr ? "" : table->text);
  }
  return sources;
}

void Enter(RunStore& store, const RunRequest& request, RunRecord& record) {
  record.ticket = {.output = request.only_output, .refreshes = request.refreshes, .group_run = request.group_run};
  if (request.queued == 0) return store.Add(record);
  if (!store.Claim(request.queued, record)) throw Error(ErrorKind::kCancelled, "Cancelled.");
  record.id = request.queued;
}

void Execute(Evaluation& evaluation, const RunRequest& request, RunStore& store, RunRejects& rejects,
             RunOutcome& outcome) {
  const std::string& only_output = request.only_output;
  const Flow& flow = evaluation.flow();
  RunRecord& record = outcome.record;
  const std::vector<std::string> outputs = OutputsToRun(flow, only_output);
  const auto running = flow.Upstream(outputs);
  for (const FlowNode& node : flow.nodes()) {
    if (std::ranges::count(running, &node) == 0) continue;
    record.nodes.push_back({.id = node.id,
                            .row_count = node.Is(Role::kTransform) ? std::nullopt : std::optional<std::int64_t>(0),
                            .is_output = node.Is(Role::kOutput)});
  }
  Loader loader(evaluation, record);
  try {
    PlanRequest wanted{.targets = only_output.empty() ? flow.Ids() : outputs,
                       .writes = true,
                       .refreshes = request.refreshes,
                       .forces = request.forces};
    ThrowIfAny(evaluation.Check(wanted).problems);
    wanted.targets = outputs;
    evaluation.Run(wanted, [&](const Plan& plan) { loader.Write(plan); });
    record.warnings = evaluation.plan().AllWarnings();
    if (outputs.empty())
      record.warnings.push_back({"", "The flow has no write or export node, so there was nothing to run."});
    rejects.Sync();  // A row must be in the target or there, whatever happens next.
    loader.Commit([&] {
      if (request.queued != 0 && !CanBeRepeated(evaluation)) store.ForbidRetries(record.id);
    });
    record.status = Status::kSuccess;
  } catch (const std::exception& failure) {
    NoteFailure(outcome, failure);
  }
  loader.Conclude(!outcome.failure);
  if (outcome.failure) rejects.Sync();
}

}  // namespace

std::vector<std::string> OutputsToRun(const Flow& flow, const std::string& only_output) {
  std::vector<std::string> outputs = flow.Ids();
  std::erase_if(outputs, [&](const std::string& id) { return !flow.Node(id).Is(Role::kOutput); });
  if (only_output.empty()) return outputs;
  std::vector<std::string> copies = flow.Copies(only_output);
  if (const FlowNode& node = flow.Node(copies[0]); node.type != nullptr && !node.Is(Role::kOutput)) {
    throw Error(ErrorKind::kInvalid, "--node takes an output, and '{}' is not one.{}", only_output,
                Suggest("", outputs));
  }
  return copies;
}

RunOutcome RunFlow(const RunRequest& request, const Registry& registry, Meter& meter) {
  RunOutcome outcome{.record = {.flow = Path(request.flow).stem().string(), .started = Now()}};
  RunRecord& record = outcome.record;
  std::optional<RunStore> store;
  std::optional<File> lock;
  try {
    Workspace workspace = OpenWorkspace(request.workspace, request.actor);
    workspace.connections.insert(request.connections.begin(), request.connections.end());
    const Flow flow = request.document ? Flow(request.flow, "", *request.document, registry)
                                       : Flow::Load(request.flow, workspace.root, registry);
    record.flow = flow.name();
    store.emplace(workspace.MakeStateFolder());
    outcome.was_locked_out = true;
    lock.emplace(LockFlow(*store, flow.name()));
    outcome.was_locked_out = false;
    std::optional<RunRejects> rejects;
    Evaluation evaluation(flow, workspace, registry, request.invocation, meter);
    record.logical_time = evaluation.environment().now;
    record.sources = SourcesOf(evaluation.flow());
    Enter(*store, request, record);
    evaluation.environment().run = record.id;
    evaluation.environment().rejects = &rejects.emplace(workspace.StateFolder(), record.id);
    evaluation.environment().log = RunLog(workspace.StateFolder(), record.id, request.invocation.log);
    Execute(evaluation, request, *store, *rejects, outcome);
  } catch (const std::exception& failure) {
    NoteFailure(outcome, failure);
  }
  record.finished = Now();
  try {
    if (store && record.id != 0) store->Finish(record);
  } catch (const Error& error) {
    record.warnings.push_back({"", fmt::format("The end of the run is not in the history. {}", error.what())});
  }
  return outcome;
}

}  // namespace millrace
