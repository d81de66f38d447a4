#include "runner/run.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/text.h"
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

// Writes every output without committing, then commits them in turn.
class Loader {
 public:
  Loader(Evaluation& evaluation, RunRecord& record)
      : evaluation_(evaluation), engine_(evaluation.engine()), record_(record) {}

  void Write(const Plan& plan) {
    row_counts_.clear();
    std::vector<Written> written;
    const bool streams = CanStream(plan);
    if (!streams) {
      for (const Plan::Output& output : plan.outputs)
        InOutput(output.node, [&] { engine_.Stage(plan.rows.at(output.node)); });
      CountInputs(plan);
    }
    for (const Plan::Output& output : plan.outputs) {
      InOutput(output.node, [&] {
        if (!streams && IsSkipped(output)) return;
        Load load = output.sink->Write(plan.rows.at(output.node), engine_);
        // Only now is it known whether the inputs were empty. Dropping the load undoes it.
        if (streams) CountInputs(plan);
        if (!streams || !IsSkipped(output)) written.push_back({output.node, output.sink->Describe(), std::move(load)});
      });
    }
    for (const Written& each : written) InOutput(each.node, [&] { each.load.transaction->Prepare(); });
    written_ = std::move(written);
  }

  void Commit() {
    ThrowIfStopped(evaluation_.environment().stop);
    std::vector<std::string> published;
    for (const Written& first : written_) {
      if (Record(first.node).status == Status::kSuccess) continue;
      try {
        first.load.transaction->Commit();
      } catch (const Error& error) {
        const std::string others =
            published.empty() ? "" : fmt::format(" Already committed, and left as written: {}.", Join(published, "; "));
        throw Problems(
            {evaluation_.flow().Locate(Error(ErrorKind::kFailed, error.what() + others).InNode(first.node))});
      }
      for (const Written& each : written_) {
        if (each.load.transaction != first.load.transaction) continue;
        Record(each.node) = {each.node, Status::kSuccess, each.load.row_count, true};
        for (const std::string& message : each.load.warnings) record_.warnings.push_back({each.node, message});
        published.push_back(each.target);
      }
    }
  }

  // Enters what became of the nodes that are not outputs, or were not committed.
  void Conclude(bool succeeded) {
    const Flow& flow = evaluation_.flow();
    for (NodeRecord& node : record_.nodes) {
      const auto upstream = flow.Upstream({node.id});
      const auto is_unread = [&](const FlowNode* other) { return other->Is(Role::kInput) && !RowCount(other->id); };
      const bool is_to_blame = record_.error && record_.error->node == node.id;
      const bool follows_blame = record_.error && std::ranges::count(upstream, record_.error->node, &FlowNode::id) > 0;
      if (node.is_output) {
        if (node.status != Status::kSuccess && !succeeded) node.status = Status::kFailed;
      } else if (is_to_blame) {
        node.status = Status::kFailed;
      } else if (!follows_blame && std::ranges::none_of(upstream, is_unread)) {
        node.status = Status::kSuccess;
      }
      if (flow.Node(node.id).Is(Role::kInput)) node.row_count = RowCount(node.id).value_or(0);
    }
    written_.clear();
  }

 private:
  struct Written {
    std::string node;
    std::string target;
    Load load;
  };
  struct InputCounts {
    std::int64_t unfiltered = 0;
    std::int64_t filtered = 0;
  };

  template <typename Work>
  static void InOutput(const std::string& node, const Work& work) {
    try {
      work();
    } catch (const EvaluationError&) {
      throw;
    } catch (Error& error) {
      error.InNode(node);
      throw;
    }
  }

  NodeRecord& Record(const std::string& node) { return *std::ranges::find(record_.nodes, node, &NodeRecord::id); }

  std::optional<std::int64_t> RowCount(const std::string& input) const {
    const auto counts = row_counts_.find(input);
    return counts == row_counts_.end() ? engine_.RowsScanned(input) : counts->second.filtered;
  }

  // The engine leaves a scan unfinished when the result cannot depend on the rest, and files count themselves.
  void CountInputs(const Plan& plan) {
    for (const Plan::Input& input : plan.inputs) {
      const auto scanned = engine_.RowsScanned(input.node);
      InputCounts counts{.unfiltered = scanned ? *scanned : CountRows(engine_, input.unfiltered)};
      if (input.filtered.identity() == input.unfiltered.identity()) {
        counts.filtered = counts.unfiltered;
      } else {
        const bool is_tallied = scanned && input.match_count;
        counts.filtered = is_tallied ? input.match_count->load() : CountRows(engine_, input.filtered);
      }
      row_counts_[input.node] = counts;
    }
  }

  bool IsSkipped(const Plan::Output& output) {
    const auto has_rows = [&](const FlowNode* node) {
      return node->Is(Role::kInput) && row_counts_.at(node->id).unfiltered > 0;
    };
    if (output.on_empty == OnEmpty::kRun || std::ranges::any_of(evaluation_.flow().Upstream({output.node}), has_rows))
      return false;
    if (output.on_empty == OnEmpty::kFail)
      throw Error(Error(ErrorKind::kFailed, "Every input upstream is empty.").About("on_empty"));
    return true;
  }

  Evaluation& evaluation_;
  Engine& engine_;
  RunRecord& record_;
  std::map<std::string, InputCounts> row_counts_;
  std::vector<Written> written_;
};

void NoteFailure(RunOutcome& outcome, const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  outcome.failure = error != nullptr ? error->kind() : ErrorKind::kFailed;
  outcome.record.status = outcome.failure == ErrorKind::kCancelled ? Status::kCancelled : Status::kFailed;
  outcome.record.error = {error != nullptr ? error->node() : "", failure.what()};
}

void Execute(Evaluation& evaluation, const std::string& only_output, RunOutcome& outcome) {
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
    ThrowIfAny(evaluation.Check({.targets = only_output.empty() ? flow.Ids() : outputs, .writes = true}).problems);
    evaluation.Run({.targets = outputs, .writes = true}, [&](const Plan& plan) { loader.Write(plan); });
    record.warnings = evaluation.plan().AllWarnings();
    if (outputs.empty())
      record.warnings.push_back({"", "The flow has no write or export node, so there was nothing to run."});
    loader.Commit();
    record.status = Status::kSuccess;
  } catch (const std::exception& failure) {
    NoteFailure(outcome, failure);
  }
  loader.Conclude(!outcome.failure);
}

}  // namespace

std::vector<std::string> OutputsToRun(const Flow& flow, const std::string& only_output) {
  std::vector<std::string> outputs = flow.Ids();
  std::erase_if(outputs, [&](const std::string& id) { return !flow.Node(id).Is(Role::kOutput); });
  if (only_output.empty()) return outputs;
  if (const FlowNode& node = flow.Node(only_output); node.type != nullptr && !node.Is(Role::kOutput)) {
    throw Error(ErrorKind::kInvalid, "--node takes an output, and '{}' is not one.{}", only_output,
                Suggest("", outputs));
  }
  return {only_output};
}

bool CanStream(const Plan& plan) {
  if (plan.outputs.size() != 1) return false;
  const std::vector<std::string> written = plan.outputs[0].sink->Locks();
  return std::ranges::none_of(plan.inputs, [&](const Plan::Input& input) {
    const std::vector<std::string> read = input.source->Locks();
    return std::ranges::find_first_of(read, written) != read.end();
  });
}

RunOutcome RunFlow(const RunRequest& request, const Registry& registry, Meter& meter) {
  RunOutcome outcome{.record = {.flow = Path(request.flow).stem().string(), .started = Now()}};
  RunRecord& record = outcome.record;
  std::optional<RunStore> store;
  std::optional<File> lock;
  try {
    const Workspace workspace = Workspace::Load(request.workspace);
    const Flow flow = Flow::Load(request.flow, workspace.root, registry);
    record.flow = flow.name();
    store.emplace(workspace.MakeStateFolder());
    lock.emplace(LockFlow(*store, flow.name()));
    Evaluation evaluation(flow, workspace, registry, request.invocation, meter);
    record.logical_time = evaluation.environment().now;
    store->Start(record);
    evaluation.environment().run = record.id;
    Execute(evaluation, request.only_output, outcome);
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
