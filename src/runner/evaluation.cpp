#include "runner/evaluation.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/clock.h"
#include "base/text.h"
#include "flow/parameters.h"
#include "runner/expected_tables.h"
#include "runner/failing_column.h"

namespace millrace {
namespace {

constexpr int kMostCursorMoves = 3;

Environment MakeEnvironment(const Flow& flow, const Workspace& workspace, const Invocation& invocation) {
  Environment environment = workspace.NewEnvironment(invocation.stop);
  environment.flow = flow.name();
  environment.now = LogicalTime(invocation, workspace.zone);

  environment.log = invocation.log;
  return environment;
}

// A flow that is right for the whole file may be wrong for the types guessed from its start.
bool MayComeFromAGuess(const Error& error) {
  return error.kind() == ErrorKind::kInvalid || error.kind() == ErrorKind::kBadValue;
}

Problem InColumn(Problem problem, const FlowNode& node, const std::optional<std::string>& column) {
  if (!column) return problem;
  problem.message =
      Message("run.column_fails", "Column {column} cannot be computed. {message}", Excerpt(*column), problem.message);
  if (const Document* columns = node.settings->Find(node.traits.column_setting)) {
    const Document* own = columns->Find(*column);
    problem.setting = own == nullptr ? columns->key : columns->key + "." + *column;
    problem.line = (own == nullptr ? columns : own)->place.line;
  }
  return problem;
}

}  // namespace

Micros LogicalTime(const Invocation& invocation, const TimeZone& zone) {
  if (!invocation.now) return Now();
  const auto instant = ParseInstant(*invocation.now, zone);
  if (instant && IsFiniteTimestamp(*instant)) return *instant;
  throw Error::Invalid("run.bad_now", "--now takes a time such as 2026-03-01T08:00:00Z, and {text} is not one.",
                       Excerpt(*invocation.now));
}

Evaluation::Evaluation(const Flow& flow, const Workspace& workspace, const Registry& registry,
                       const Invocation& invocation, Meter& meter)
    : workspace_(workspace),
      registry_(registry),
      invocation_(invocation),
      meter_(meter),
      environment_(MakeEnvironment(flow, workspace, invocation)),
      planner_(flow, workspace, registry, environment_,
               ResolveParameters(flow, workspace, invocation.parameters, environment_.now), invocation.substitution) {
  OpenEngine();
}

void Evaluation::OpenEngine() {
  engine_ = Engine::Open(environment_, workspace_.memory_limit, meter_);
  const std::string given = invocation_.engine.value_or(kLocalEngine);
  const ConnectionName chosen = given.empty() ? flow().engine() : ConnectionName{given};
  try {
    if (chosen.text != kLocalEngine)
      engine_ = registry_.open_cluster(std::move(engine_), planner_.EngineConfig(chosen.text), meter_);
  } catch (const Error& error) {
    if (!given.empty()) throw;
    Problem problem = Problem::At(flow().file(), chosen.place, "", error.message());
    problem.is_denial = IsDenial(error);
    throw Problems({problem});
  }
  environment_.engine = engine_.get();
}

void Evaluation::Review() {
  try {
    for (const Plan::Stage& stage : plan_.stages) engine_->Review(stage.rows, "");
    for (const auto& [node, rows] : plan_.rows) {
      const auto output = std::ranges::find(plan_.outputs, node, &Plan::Output::node);
      const bool writes_files =
          output != plan_.outputs.end() && output->table && output->table->capabilities().file_layout;
      if (flow().Downstream(node).size() == 1) engine_->Review(rows, writes_files ? node : "");
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    plan_.Add({.message = error.message(), .kind = error.kind()});
  }
  std::ranges::copy(engine_->Remarks(), std::back_inserter(plan_.warnings));
  for (const std::string& node : plan_.awaiting_data) {
    if (flow().Node(node).IsScript())
      plan_.warnings.push_back(
          {node, Message("run.script_runs_locally", "This runs on this machine, since the cluster runs no scripts.")});
  }
}

std::vector<Problem> Evaluation::StrictProblems(const std::vector<NodeMessage>& warnings, ErrorKind kind) const {
  std::vector<Problem> problems;
  if (!invocation_.is_strict && !flow().is_strict().value_or(workspace_.is_strict)) return problems;
  const char* cause = invocation_.is_strict ? "--strict" : "'strict: true'";
  for (const NodeMessage& warning : warnings) {
    Error error(kind,
                Message("run.strict", "{message} This warning is a failure under {cause}.", warning.message, cause));
    problems.push_back(flow().Locate(error.InNode(warning.node)));
  }
  return problems;
}

void Evaluation::MoveClock() {
  environment_.now = LogicalTime(invocation_, workspace_.zone);
  planner_.SetParameters(ResolveParameters(flow(), workspace_, invocation_.parameters, environment_.now));
}

void Evaluation::Renew() {
  environment_.engine = nullptr;
  stages_.reset();
  engine_.reset();
  plan_ = {};
  planner_.CloseSources();
  OpenEngine();
  is_confined_ = false;
}

void Evaluation::Lower(const PlanRequest& request, DataProvider* data) {
  engine_->Reset();
  plan_ = {};
  PlanRequest wanted = request;
  wanted.counts_matches = meter_.counts_every_node;
  AnnounceTables(flow(), request.targets, parameters(), connections());
  planner_.Lower(wanted, *engine_, data, plan_);
  for (const Error& error : plan_.Cascades()) plan_.Add(flow().Locate(error));
  if (request.intent == Intent::kCheck && engine_->IsCluster() && plan_.problems.empty()) Review();
}

const Plan& Evaluation::Check(const PlanRequest& request) {
  Lower(request, nullptr);
  if (plan_.problems.empty() || !flow().problems().empty()) return plan_;
  if (SettleQuietly()) Lower(request, nullptr);
  return plan_;
}

void Evaluation::Run(const PlanRequest& request, const std::function<void(const Plan&)>& work) {
  if (!std::exchange(is_confined_, true)) engine_->Confine({plan_.folders.begin(), plan_.folders.end()});
  try {
    if (plan_.needs_settled_types) SettleTypes();
    AttemptUntilDone(request, work);
  } catch (const Problems&) {
    throw;
  } catch (Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    if (dynamic_cast<const EvaluationError*>(&error) == nullptr) throw Problems({flow().Locate(error)});
    throw Problems({Blame(error)});
  }
}

void Evaluation::AttemptUntilDone(const PlanRequest& request, const std::function<void(const Plan&)>& work) {
  // Each source settles once, so this ends.
  for (int moves = 0;;) {
    try {
      Attempt(request, work);
      return;
    } catch (const GuessFailed&) {
      if (!SettleTypes()) throw Error(ErrorKind::kFailed, GuessFailed::message());
    } catch (const CursorMoved&) {
      if (request.intent == Intent::kApplyChanges) throw;  // Its cursors are read when the tables are opened.
      if (++moves > kMostCursorMoves) throw Error(ErrorKind::kUnavailable, CursorMoved::message());
    } catch (const Error& error) {
      if (!MayComeFromAGuess(error) || !SettleQuietly()) throw;
    }
  }
}

void Evaluation::Attempt(const PlanRequest& request, const std::function<void(const Plan&)>& work) {
  if (environment_.rejects != nullptr) environment_.rejects->Clear();
  StageRunner& stages = stages_.emplace(*engine_, plan_);
  Lower(request, &stages);
  ThrowIfAny(plan_.problems);
  stages.ComputeStages();
  work(plan_);
  std::ranges::copy(engine_->Remarks(), std::back_inserter(plan_.warnings));
}

bool Evaluation::SettleTypes() {
  bool changed = false;
  for (const auto& [variant, source] : planner_.sources()) {
    if (Source* open = source.get()) AsNode(variant.first, [&] { changed = open->Settle() || changed; });
  }
  return changed;
}

bool Evaluation::SettleQuietly() {
  try {
    return SettleTypes();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    return false;  // The failure that came first is the one to report.
  }
}

// Puts the error down to the first node that fails by itself, and to its column. This reads the sources again, but only
// after the run has been lost.
Problem Evaluation::Blame(Error& error) {
  if (environment_.rejects != nullptr) environment_.rejects->Close();
  const std::string staging = stages_ ? stages_->failed_node() : "";
  const auto feeders = flow().Upstream(staging.empty() ? flow().Ids() : std::vector{staging});
  for (const std::string& node : plan_.computing) {
    if (std::ranges::count(feeders, node, &FlowNode::id) == 0) continue;
    const Rel& rows = plan_.rows.at(node);
    if (error.kind() != ErrorKind::kBadValue && !flow().Node(node).Is(Role::kInput)) continue;
    if (rows->inputs[0]->op == Rel::Op::kScan) continue;  // A scan's failures already name it.
    try {
      for (const auto stream = engine_->Stream(rows); stream->Next() != nullptr;) {
      }
    } catch (const EvaluationError&) {
      return InColumn(flow().Locate(error.InNode(node)), flow().Node(node), FailingColumn(*engine_, rows));
    } catch (const std::exception&) {
      break;
    }
  }
  return flow().Locate(error.InNode(staging.empty() ? plan_.being_lowered : staging));
}

}  // namespace millrace
