#include "runner/follower.h"

#include <algorithm>
#include <optional>

#include "base/clock.h"
#include "base/text.h"
#include "plan/dependencies.h"
#include "plan/fingerprint.h"
#include "plan/loose_checks.h"
#include "runner/follow_monitor.h"
#include "runner/periodic_task.h"
#include "runner/rights_watch.h"
#include "runner/slots.h"
#include "sdk/incremental.h"
#include "storage/stores.h"
#include "store/run_store.h"

namespace millrace {
namespace {

constexpr Micros kMillisecond = 1000;
constexpr Micros kFirstBackOff = 250 * kMillisecond;
constexpr Micros kLongestBackOff = 30 * kMicrosPerSecond;
constexpr Micros kPollInterval = 5 * kMicrosPerSecond;
constexpr Micros kRereadInterval = 60 * kMicrosPerSecond;
constexpr Micros kBatchInterval = 50 * kMillisecond;
constexpr Micros kSessionLength = 3600 * kMicrosPerSecond;  // So that the workspace's settings are read again.

bool IsCompared(const FlowNode& node) {
  return node.Is(Role::kInput) && Settings(*node.settings).Get(kChanges) == Changes::kByComparing;
}

// Whether an input must be read to tell if it has changed, which a file on this machine shows by its time.
bool ComparesBlindly(const Flow& flow) {
  return std::ranges::any_of(flow.nodes(), [](const FlowNode& node) {
    const std::string& path = node.traits.reads.path;
    return IsCompared(node) && (path.empty() || IsRemotePath(path));
  });
}

// Returns a text that changes with the files that are compared, are joined with changes, or fill scripts' caches.
std::string StateOfPlainFiles(Evaluation& evaluation) {
  const Flow& flow = evaluation.flow();
  const auto is_plain = [&](const std::string& id) { return flow.ChangingInputs(id).empty(); };
  std::vector<std::string> writes = OutputsToRun(flow, "");
  std::erase_if(writes, is_plain);
  std::vector<const FlowNode*> nodes = flow.Upstream(writes);
  std::erase_if(nodes, [&](const FlowNode* node) { return !is_plain(node->id) && !IsCompared(*node); });
  return StateOfFiles(nodes, evaluation.parameters(), evaluation.environment());
}

// What of millrace.yaml decides a flow's rows.
std::string MeaningOf(const Workspace& workspace) {
  std::string meaning = workspace.zone.name();
  for (const Entry<Value>& entry : workspace.parameters)
    meaning += Enclose(entry.key, '"') + Enclose(entry.value.text.value_or(""), '"');
  return meaning;
}

// Whether the latest run of the flow that loaded anything has been undone.
bool WasLatestLoadUndone(const Workspace& workspace, const std::string& flow) {
  constexpr std::int64_t kRunsAtOnce = 4;
  const RunStore store(workspace.StateFolder());
  for (RunFilter filter{.flow = flow, .count = kRunsAtOnce};; filter.count *= 2) {
    const std::vector<RunRecord> runs = store.Find(filter);
    const auto latest = std::ranges::find_if(runs, [](const RunRecord& run) { return !run.loads.empty(); });
    if (latest != runs.end()) return static_cast<bool>(latest->undone);
    if (std::ssize(runs) < filter.count) return false;
  }
}

// The least time between two batches. A target that makes a file or a table for each should get few.
Micros DefaultPace(const changes::Capture& capture) {
  if (capture.HasTargetWith(&Capabilities::file_layout)) return kPollInterval;
  return capture.HasTargetWith(&Capabilities::stages_in_tables) ? kMicrosPerSecond : kBatchInterval;
}

class Follower {
 public:
  Follower(const RunRequest& request, const Flow& flow, const Registry& registry, Evaluation& first,
           RunRejects& rejects, RunRecord& record)
      : request_(request),
        flow_(flow),
        registry_(registry),
        first_(first),
        rejects_(rejects),
        record_(record),
        invocation_(request.invocation),
        interval_(flow.schedule().value_or(Schedule()).interval),
        polls_(interval_.value_or(kPollInterval), 2, 0),
        refreshes_changes_(request.refreshes || request.repair) {}

  void Run() {
    record_.nodes = NodesToRun(first_.flow(), TargetsToRun(first_.flow(), request_.only_output));
    if (request_.follows) monitor_.emplace(first_.workspace().StateFolder(), flow_.name(), record_.id, request_.watch);
    constexpr int kMostReopenings = 10;
    for (int reopenings = 0;;) {
      try {
        if (request_.follows ? WatchedSession() : Session()) return;
      } catch (const TablesChanged& failure) {
        if (const auto* outdated = dynamic_cast<const changes::Outdated*>(&failure)) outdated_ = *outdated;
        reopenings = std::exchange(has_advanced_, false) ? 0 : reopenings + 1;
        if (reopenings > kMostReopenings) throw Error(ErrorKind::kUnavailable, TablesChanged::message());
      } catch (const Error& error) {
        const bool may_pass =
            error.kind() == ErrorKind::kUnavailable || (is_committing_ && error.kind() == ErrorKind::kFailed);
        if (!request_.follows || !may_pass) throw;
        BackOff(error);
      }
    }
  }

 private:
  // The flow as the workspace has it now.
  struct Opened {
    explicit Opened(const Follower& run)
        : workspace(OpenWorkspace(run.request_)),
          evaluation(run.flow_, workspace, run.registry_, run.invocation_, run.first_.meter()) {
      Environment& environment = evaluation.environment();
      environment.run = run.record_.id;
      environment.rejects = &run.rejects_;
      environment.log = run.first_.environment().log;
      environment.commits_often = true;
    }

    Workspace workspace;
    Evaluation evaluation;
  };

  // What one session of following does between its batches.
  struct Upkeep {
    Upkeep(Opened& opened, Micros pace, Micros poll_interval)
        : rereads(ComparesBlindly(opened.evaluation.flow()) ? PeriodicTask(poll_interval, 2, poll_interval)
                                                            : PeriodicTask(kRereadInterval, 10, kRereadInterval)),
          clocks(ClockInterval(pace), 10, ClockInterval(pace)),
          plain_files(StateOfPlainFiles(opened.evaluation)),
          settings(MeaningOf(opened.workspace)) {}

    // How often a flow that computes with the time of day takes a snapshot.
    static Micros ClockInterval(Micros pace) {
      return std::max(pace, std::clamp(200 * pace, kMicrosPerSecond, 900 * kMicrosPerSecond));
    }

    PeriodicTask looks{5 * kMicrosPerSecond, 20, 0};
    PeriodicTask saves{10 * kMicrosPerSecond, 20, 2 * kMicrosPerSecond};
    PeriodicTask rereads;
    PeriodicTask watches{kMicrosPerSecond / 2, 50, 0};
    PeriodicTask clocks;
    SettledChange plain_files;
    SettledChange settings;
  };

  void Log(const Message& line) const { first_.environment().log(line); }

  Intent IntentOf(bool restarts) const { return restarts && request_.repair ? Intent::kRepair : IntentOfRun(restarts); }
  Intent IntentOfPlainOutputs() const {
    return IntentOf((request_.refreshes || request_.repair) && !has_loaded_plain_);
  }

  void BackOff(const Error& error) {
    is_committing_ = false;
    if (std::exchange(has_advanced_, false)) back_off_ = kFirstBackOff;
    if (monitor_) monitor_->Enter(FollowPhase::kReconnecting, error.message());
    Log(Message("run.trying_again", "{message} Trying again in {seconds} s.", error.message(),
                fmt::format("{:g}", static_cast<double>(back_off_) / kMicrosPerSecond)));
    Pause(back_off_, request_.invocation.stop);
    back_off_ = std::min(2 * back_off_, kLongestBackOff);
  }

  void Warn(const std::vector<NodeMessage>& warnings) {
    constexpr std::size_t kMostWarnings = 200;
    for (const NodeMessage& warning : warnings) {
      if (std::ranges::count(record_.warnings, warning) > 0) continue;
      if (request_.follows)
        Log(Message("run.node_warning", "Node {node}: {message}", Excerpt(warning.node), warning.message));
      if (record_.warnings.size() == kMostWarnings) record_.warnings.erase(record_.warnings.begin());
      record_.warnings.push_back(warning);
    }
  }

  void AddUp(const RunRecord& job, bool is_committed) {
    for (const NodeRecord& node : job.nodes) {
      const auto found = std::ranges::find(record_.nodes, node.id, &NodeRecord::id);
      NodeRecord& total = found != record_.nodes.end() ? *found : record_.nodes.emplace_back(node.id);
      if (node.status != Status::kSkipped) total.status = node.status;
      if (!is_committed && (!node.is_output || node.status != Status::kSuccess)) continue;
      if (node.row_count) total.row_count = total.row_count.value_or(0) + *node.row_count;
      if (node.time) total.time = total.time.value_or(0) + *node.time;
      if (!node.mart_table.empty()) total.mart_table = node.mart_table;
      total.rejected += node.rejected;
      if (node.deleted) total.deleted = total.deleted.value_or(0) + *node.deleted;
      if (node.matches) total.matches = node.matches;  // A whole side would count again in each poll.
    }
    for (const LoadRecord& load : job.loads) record_.AddBatch(load);
    Warn(job.warnings);
  }

  void HeedWarnings(const Evaluation& evaluation, changes::Capture& capture) {
    const std::vector<NodeMessage> warnings = capture.TakeWarnings();
    ThrowIfAny(evaluation.StrictProblems(warnings, ErrorKind::kFailed));
    Warn(warnings);
  }

  // `capture` is null for outputs that take no changes.
  void Load(Evaluation& evaluation, LoadJob job, changes::Capture* capture) {
    job.before_commit = [&] {
      rejects_.Sync();
      if (capture != nullptr) capture->Prepare();
      is_committing_ = true;
    };
    if (request_.repair && (capture == nullptr || refreshes_changes_))
      job.before_write = [&](const Plan& plan) { request_.repair(evaluation, plan); };
    RunRecord part;
    try {
      RunLoadJob(evaluation, job, part);
    } catch (const std::exception&) {
      // The batch that a stop cuts short is left for the next run, and says nothing of those before it.
      if (request_.follows && invocation_.stop.stop_requested())
        std::erase_if(part.nodes, [](const NodeRecord& node) { return node.status != Status::kSuccess; });
      AddUp(part, false);
      throw;
    }
    is_committing_ = false;
    has_advanced_ = true;
    std::int64_t read = 0;
    for (NodeRecord& node : part.nodes) {
      if (node.is_output || !evaluation.flow().HasNode(node.id)) continue;
      const auto count = capture == nullptr ? std::nullopt : capture->ChangeCount(node.id);
      if (count) node.row_count = count;
      if (evaluation.flow().Node(node.id).Is(Role::kInput)) read += node.row_count.value_or(0);
    }
    AddUp(part, true);
    if (monitor_) monitor_->Count(read, part);
  }

  // Loads the outputs that take no changes: all of them the first time, and then those with incremental inputs.
  void LoadPlainOutputs() {
    Opened opened(*this);
    const Flow& flow = opened.evaluation.flow();
    ThrowIfAny(request_.only_output.empty() ? flow.problems() : std::vector<Problem>());
    std::vector<std::string> outputs = TargetsToRun(flow, request_.only_output);
    std::erase_if(outputs, [&](const std::string& id) {
      if (request_.repair && flow.Node(id).Is(Role::kOutput) && !flow.Node(id).LoadsTable()) return true;
      return !flow.ChangingInputs(id).empty() || (has_loaded_plain_ && flow.IncrementalInputs(id).empty());
    });
    const PlanRequest wanted{.targets = outputs, .intent = IntentOfPlainOutputs(), .forces = request_.forces};
    if (!outputs.empty()) Load(opened.evaluation, {wanted, wanted}, nullptr);
    has_loaded_plain_ = true;
  }

  void LoadChanges(Evaluation& evaluation, changes::Capture& capture) {
    LoadJob job{{.targets = capture.DueWrites(), .intent = Intent::kApplyChanges, .forces = request_.forces}};
    if (!job.request.targets.empty()) {
      job.request.targets = WithLooseChecks(evaluation.flow(), job.request.targets, false);
      evaluation.MoveClock();
      Load(evaluation, job, &capture);
      ++batch_count_;
    }
    capture.Confirm();
  }

  void Snapshot(Evaluation& evaluation, changes::Capture& capture) {
    if (monitor_) monitor_->Enter(FollowPhase::kSnapshot);
    HeedWarnings(evaluation, capture);
    try {
      capture.BeginSnapshot();
      LoadChanges(evaluation, capture);
    } catch (const std::exception&) {
      capture.AbandonSnapshot();
      throw;
    }
    refreshes_changes_ = may_follow_undo_ = false;
    outdated_.reset();
  }

  // A change of rights ends the session wherever it stands, and the next one checks them.
  bool WatchedSession() {
    const RightsWatch watch(request_, flow_, registry_);
    invocation_.stop = watch.token();
    try {
      return Session();
    } catch (const std::exception&) {
      if (!watch.HasSeenChange()) throw;
    }
    is_committing_ = false;
    Log(Message("run.rights_changed", "The flow's rights or connections have changed, so it opens its tables again."));
    return false;
  }

  // Returns whether the run is over.
  bool Session() {
    Opened opened(*this);
    Evaluation& evaluation = opened.evaluation;
    const Flow& flow = evaluation.flow();
    const std::vector<std::string> outputs = OutputsToRun(flow, request_.only_output);
    const PlanRequest all{
        .targets = request_.only_output.empty() ? flow.Ids() : TargetsToRun(flow, request_.only_output),
        .intent = CapturesChanges(flow, outputs) ? IntentOf(refreshes_changes_) : IntentOfPlainOutputs(),
        .forces = request_.forces};
    ThrowIfAny(evaluation.Check(all).problems);
    const auto is_polled = [&](const std::string& id) { return !flow.IncrementalInputs(id).empty(); };
    const bool polls = request_.follows && std::ranges::any_of(outputs, is_polled);
    if (!CapturesChanges(flow, outputs)) {
      if (!polls) throw Error(ErrorKind::kInvalid, NothingToFollow());
      Poll();
    }
    try {
      return Capture(opened, all, polls);
    } catch (const CursorMoved&) {
      throw TablesChanged();
    } catch (const Problems&) {
      throw;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
      throw Problems({flow.Locate(error)});
    }
  }

  [[noreturn]] void Poll() {
    for (;; Pause(kBatchInterval, invocation_.stop)) {
      polls_.DoIfDue([&] {
        monitor_->FallBehind();
        LoadPlainOutputs();
        monitor_->CatchUp();
        monitor_->Enter(FollowPhase::kFollowing);
      });
    }
  }

  void Begin(Opened& opened, changes::Capture& capture) {
    const bool is_complete =
        request_.only_output.empty() ||
        OutputsToRun(opened.evaluation.flow(), "") == OutputsToRun(opened.evaluation.flow(), request_.only_output);
    if (outdated_) capture.Outdate(*outdated_);
    if (may_follow_undo_ && capture.KeepsUndo() && WasLatestLoadUndone(opened.workspace, flow_.name()))
      capture.ResnapshotUndone();
    capture.Start({.flow = flow_.name(), .file = flow_.file(), .parameters = ParametersDigest(request_)}, is_complete,
                  request_.follows);
    if (is_complete) TidySlots(request_, opened.workspace, registry_, capture.Slots(), record_);
    for (NodeRecord& node : record_.nodes)
      node.status = node.is_output && node.status != Status::kSuccess ? Status::kSkipped : Status::kSuccess;
    const auto is_plain = [&](const std::string& id) { return opened.evaluation.flow().ChangingInputs(id).empty(); };
    if (!has_loaded_plain_ &&
        std::ranges::any_of(TargetsToRun(opened.evaluation.flow(), request_.only_output), is_plain))
      polls_.DoIfDue([&] { LoadPlainOutputs(); });
  }

  bool Capture(Opened& opened, const PlanRequest& all, bool polls) {
    constexpr int kBatchesPerEngine = 200;
    Evaluation& evaluation = opened.evaluation;
    changes::Capture& capture = evaluation.capture();
    std::optional<FollowMonitor::Probing> probing;
    if (monitor_) probing.emplace(*monitor_, [&] { return capture.Oldest(); });
    const Micros pace = interval_.value_or(DefaultPace(capture));
    Upkeep upkeep(opened, pace, interval_.value_or(kPollInterval));
    Begin(opened, capture);
    for (const Micros opened_at = Now(); Now() - opened_at < kSessionLength || !request_.follows;) {
      if (batch_count_ >= kBatchesPerEngine) Renew(evaluation, all);
      if (capture.IsSnapshotDue()) Snapshot(evaluation, capture);
      const Micros start = Now();
      const bool is_backlog = Step(evaluation, capture);
      if (!request_.follows && capture.HasEnded()) {
        capture.SavePositions();
        capture.Finish();
        return true;
      }
      if (!request_.follows || capture.IsSnapshotDue()) continue;
      DoUpkeep(opened, all, upkeep);
      if (polls) polls_.DoIfDue([&] { LoadPlainOutputs(); });
      if (is_backlog) continue;
      has_loaded_ ? Pause(start + pace - Now(), invocation_.stop) : capture.AwaitChanges(kBatchInterval / 5);
    }
    return false;
  }

  void Renew(Evaluation& evaluation, const PlanRequest& all) {
    evaluation.Renew();
    ThrowIfAny(evaluation.Check({.targets = all.targets, .intent = Intent::kLoad}).problems);
    batch_count_ = 0;
  }

  void DoUpkeep(Opened& opened, const PlanRequest& all, Upkeep& upkeep) {
    Evaluation& evaluation = opened.evaluation;
    changes::Capture& capture = evaluation.capture();
    const auto reread = [&] {
      if (!capture.RereadPlainInputs()) return;
      evaluation.MoveClock();
      Renew(evaluation, all);
      Step(evaluation, capture);
    };
    upkeep.saves.DoIfDue([&] {
      is_committing_ = true;
      capture.SavePositions();
      is_committing_ = false;
      has_advanced_ = true;
    });
    upkeep.looks.DoIfDue([&] {
      capture.LookAtTables();
      LookForNewNodes(opened);
      monitor_->SetRetained(capture.RetainedBytes());
    });
    upkeep.watches.DoIfDue([&] {
      LookAtDependencies(opened, upkeep.settings);
      if (upkeep.plain_files.Look(StateOfPlainFiles(evaluation))) reread();
    });
    // A batch that was read again may have called for a snapshot, which comes first.
    if (!capture.IsSnapshotDue()) upkeep.rereads.DoIfDue(reread);
    upkeep.clocks.DoIfDue([&] {
      evaluation.MoveClock();
      if (capture.CatchUpWithClock()) Snapshot(evaluation, capture);
    });
  }

  // Throws TablesChanged if the flow's rows are no longer what its snapshot made of them.
  static void LookAtDependencies(Opened& opened, SettledChange& settings) {
    opened.evaluation.MoveClock();
    opened.evaluation.capture().LookAtDependencies();
    std::string meaning;
    try {
      meaning = MeaningOf(Workspace::Load(opened.workspace.root));
    } catch (const std::exception&) {
      return;  // A slip in the file need not end the run before its session does.
    }
    if (settings.Look(meaning)) throw TablesChanged();
  }

  // A new table may match `tables`, and a dataset or a used flow may have been edited.
  void LookForNewNodes(Opened& opened) const {
    const Flow& flow = opened.evaluation.flow();
    const auto comes_from_elsewhere = [](const FlowNode& node) { return node.table || !node.scope.empty(); };
    if (std::ranges::none_of(flow.nodes(), comes_from_elsewhere)) return;
    const Planner fresh(flow_, opened.workspace, registry_, opened.evaluation.environment(),
                        opened.evaluation.parameters());
    if (fresh.flow().Ids() != flow.Ids()) throw TablesChanged();
    if (!fresh.flow().problems().empty() || !flow.problems().empty()) return;
    std::vector<std::string> inner = flow.Ids();
    std::erase_if(inner, [&](const std::string& id) { return flow.Node(id).scope.empty(); });
    if (LogicOf(fresh.flow(), inner, {}) != LogicOf(flow, inner, {})) throw TablesChanged();
  }

  // Applies one batch, if there is any. Returns whether a full one is waiting behind it.
  bool Step(Evaluation& evaluation, changes::Capture& capture) {
    capture.TakeBatch();
    HeedWarnings(evaluation, capture);
    if (monitor_) monitor_->Enter(FollowPhase::kFollowing);
    has_loaded_ = !capture.DueWrites().empty();
    LoadChanges(evaluation, capture);
    return capture.HasBacklog();
  }

  const RunRequest& request_;
  const Flow& flow_;
  const Registry& registry_;
  Evaluation& first_;
  RunRejects& rejects_;
  RunRecord& record_;
  Invocation invocation_;  // The request's invocation, with a token that stops with the session.
  std::optional<Micros> interval_;
  std::optional<FollowMonitor> monitor_;       // Set only with --follow.
  std::optional<changes::Outdated> outdated_;  // Kept until the snapshot that it calls for has committed.
  PeriodicTask polls_;
  Micros back_off_ = kFirstBackOff;
  int batch_count_ = 0;  // Batches on the present engine, which forgets no function that they register.
  bool refreshes_changes_;
  bool may_follow_undo_ = true;  // False once this run has taken a snapshot.
  bool has_loaded_plain_ = false;
  bool has_loaded_ = false;     // True if the latest step loaded anything.
  bool has_advanced_ = false;   // True if anything has committed since the last failure.
  bool is_committing_ = false;  // A failure while this is true has an outcome that only the cursors tell.
};

}  // namespace

bool CapturesChanges(const Flow& flow, const std::vector<std::string>& outputs) {
  return std::ranges::any_of(outputs, [&](const std::string& id) { return !flow.ChangingInputs(id).empty(); });
}

void RunInBatches(const RunRequest& request, const Flow& flow, const Registry& registry, Evaluation& first,
                  RunRejects& rejects, RunRecord& record) {
  Follower(request, flow, registry, first, rejects, record).Run();
}

}  // namespace millrace
