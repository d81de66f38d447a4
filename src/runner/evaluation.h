#pragma once

#include <algorithm>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "plan/planner.h"
#include "runner/stage_runner.h"

namespace millrace {

// What a command says about how to evaluate a flow.
struct Invocation {
  std::vector<std::string> parameters;  // Each NAME=VALUE.
  std::optional<std::string> now;       // The logical time; by default the present.
  std::stop_token stop;
  std::function<void(const Message& line)> log;  // Shows what scripts log.
  // The engine: a connection or `local`, or empty for the flow's own. With none, all is computed here.
  std::optional<std::string> engine;
  bool is_strict = false;  // --strict
  Substitution substitution;
  // If set, this engine plans the flow, and none is opened. It must outlive the evaluation, which may then only check.
  Engine* planning_engine = nullptr;
};

// Returns the invocation's logical time. Throws if its text is no time.
Micros LogicalTime(const Invocation& invocation, const TimeZone& zone);

// One flow, with the engine and the sources that evaluate it for one command. Its arguments must outlive it.
class Evaluation {
 public:
  Evaluation(const Flow& flow, const Workspace& workspace, const Registry& registry, const Invocation& invocation,
             Meter& meter);

  const Flow& flow() const { return planner_.flow(); }
  const Workspace& workspace() const { return workspace_; }
  const Registry& registry() const { return registry_; }
  Environment& environment() { return environment_; }
  const Parameters& parameters() const { return planner_.parameters(); }
  Meter& meter() { return meter_; }
  Engine& engine() { return *engine_; }
  // The latest plan, which may be partial after a failure.
  const Plan& plan() const { return plan_; }

  // Returns the warnings as problems of that kind if the command, the flow or the workspace is strict, and otherwise
  // none.
  std::vector<Problem> StrictProblems(const std::vector<NodeMessage>& warnings, ErrorKind kind) const;

  Connections& connections() { return planner_.connections(); }
  const auto& sources() const { return planner_.sources(); }
  changes::Capture& capture() { return planner_.capture(); }
  // Makes the logical time the present, unless the command has set it.
  void MoveClock();
  // Opens the engine and the sources anew. A check must follow.
  void Renew();

  // Plans without reading rows. The mistakes are in the plan.
  const Plan& Check(const PlanRequest& request);

  // Makes the types hold for every row of the sources that have been opened. Returns whether any changed.
  bool SettleTypes();

  // Plans, computes the stages, and hands the plan to `work`. If a guessed type turns out wrong, it starts over
  // with the right one, so `work` must leave nothing behind when it throws. Throws Problems for any mistake or
  // failure. A check that found no mistake comes first, and covers the targets of every call.
  void Run(const PlanRequest& request, const std::function<void(const Plan&)>& work);

  // These have an output write other rows, or write them in another way. Call them from the `work` of Run.
  void Replace(const std::string& output, const Rel& rows) { plan_.rows.insert_or_assign(output, rows); }
  void Replace(const std::string& output, TableWrite write) {
    std::ranges::find(plan_.outputs, output, &Plan::Output::node)->write = std::move(write);
  }
  // Has a write store its cursors, and leave its table alone.
  void OnlyMoveCursors(const std::string& output) {
    Plan::Output& own = *std::ranges::find(plan_.outputs, output, &Plan::Output::node);
    own.is_unchanged = own.write.cursors.is_due_without_rows = true;
  }

 private:
  void OpenEngine();
  void Review();
  void Lower(const PlanRequest& request, DataProvider* data);
  void AttemptUntilDone(const PlanRequest& request, const std::function<void(const Plan&)>& work);
  void Attempt(const PlanRequest& request, const std::function<void(const Plan&)>& work);
  bool SettleQuietly();
  Problem Blame(Error& error);

  const Workspace& workspace_;
  const Registry& registry_;
  Invocation invocation_;
  bool is_confined_ = false;
  Meter& meter_;
  Environment environment_;
  Planner planner_;
  Plan plan_;
  std::optional<StageRunner> stages_;  // Computes the stages of the latest attempt.
  Engine* engine_ = nullptr;
  std::unique_ptr<Engine> own_engine_;  // Last, since its queries use all of the above.
};

}  // namespace millrace
