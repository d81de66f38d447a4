#include "flow/plan.h"

#include <algorithm>

#include "base/text.h"
#include "sdk/columns.h"
#include "sdk/condition.h"

namespace millrace {

class Planner::Context final : public NodeContext {
 public:
  Context(Planner& planner, const FlowNode& node, const PlanRequest& request, Purpose purpose, Evaluator& evaluator,
          Plan& plan)
      : NodeContext(*node.settings),
        planner_(planner),
        node_(node),
        request_(request),
        purpose_(purpose),
        evaluator_(evaluator),
        plan_(plan) {}

  void Lower(int consumer_count) {
    plan_.being_lowered = node_.id;
    try {
      At(place(), [&] {
        Rel rows = node_.type->lower(*this);
        const auto is_passed_on = [&](const NodeName& input) {
          return plan_.rows.at(input.text).identity() == rows.identity();
        };
        if (std::ranges::none_of(node_.inputs, is_passed_on)) {
          rows = rows.Named(node_.id);
          plan_.computing.push_back(node_.id);
        }
        plan_.rows.emplace(node_.id, rows);
        if (consumer_count > 1) Stage(rows, "several nodes read it");
        if (node_.Is(Role::kOutput) && request_.writes) CheckSink(rows.schema());
      });
    } catch (const Abandoned&) {
      return;
    }
  }

  const Environment& environment() const override { return planner_.environment_; }
  const Registry& registry() const override { return planner_.registry_; }

  void Report(const Place& place, const std::string& message) override {
    AddProblem(place, message, ErrorKind::kInvalid);
  }

  void Warn(const std::string& message) override { plan_.warnings.push_back({node_.id, message}); }

  Rel Input(const NodeName& name) override {
    const auto known = plan_.rows.find(name.text);
    if (known != plan_.rows.end()) return known->second;
    if (std::ranges::count(plan_.awaiting_data, name.text) > 0) AwaitData();
    throw Abandoned();
  }

  std::optional<std::vector<std::vector<Value>>> Peek(const Rel& rows, const Rel& query) override {
    plan_.depends_on_data = true;
    Stage(rows, "the types or columns that follow depend on its values");
    if (!IsRunning()) return std::nullopt;
    return FetchAll(evaluator_, query);
  }

  [[noreturn]] void AwaitData() override {
    plan_.awaiting_data.push_back(node_.id);
    throw Abandoned();
  }

  Expr Compile(const Expression& expression, const std::vector<Rel>& inputs) override {
    ExpressionScope scope{
        .operand = [&](std::size_t input,
                       std::size_t column) { return Operand(*this, inputs[input], inputs[input].At(column)); },
        .convert = [&](const Expr& value, const Type& type) { return Convert(value, type, "", OnError::kFail); }};
    for (const Rel& input : inputs) scope.inputs.push_back(input.schema());
    try {
      return At(expression.place, [&] { return evaluator_.Compile(expression.text, scope); });
    } catch (const Abandoned&) {
      return Null({Kind::kNull});
    }
  }

  Expr Convert(const Expr& value, const Type& type, const std::string& column, OnError on_error) override {
    const auto& conversion = plan_.conversions.emplace_back(std::make_shared<Conversion>());
    conversion->node = node_.id;
    conversion->column = column;
    conversion->on_error = on_error;
    return millrace::Convert(value, type, conversion);
  }

  Path Resolve(const PathText& path) override {
    Path resolved = (environment().workspace / Expand(path.text, path.place)).lexically_normal();
    plan_.folders.insert(resolved.parent_path());
    std::error_code error;
    if (const Path target = std::filesystem::canonical(resolved, error); !error)
      plan_.folders.insert(target.parent_path());
    return resolved;
  }

  std::string Expand(const std::string& text, const Place& place) override {
    return At(place, [&] { return environment().parameters.Expand(text); });
  }

  Connection& ConnectToRead(const ConnectionName& name) override {
    return *At(name.place, [&] { return &planner_.connections_.ToRead(name.text); });
  }

  Connection& ConnectToWrite(const ConnectionName& name) override {
    const bool is_default = name.text.empty();
    const std::string& chosen = is_default ? planner_.flow_.default_output().text : name.text;
    const Place where = is_default ? Place{place().line, place().path + ".default_output"} : name.place;
    return *At(where, [&] {
      return request_.writes ? &planner_.connections_.ToWrite(chosen) : &planner_.connections_.ToRead(chosen);
    });
  }

  Rel Read(const Place& place, const std::function<std::unique_ptr<Source>()>& open,
           const Setting<Condition>* where) override {
    const auto [method, size] = SampleWanted();
    const bool is_filtered = where != nullptr && Has(*where);
    std::unique_ptr<Source>& source = planner_.sources_[node_.id];
    const Rel unfiltered = At(place, [&] {
      if (!source) source = open();
      return source->Rows(evaluator_, node_.id, method == Sampling::kFirst && !is_filtered ? size : std::nullopt);
    });
    Plan::Input input{node_.id, source.get(), unfiltered, unfiltered, size};
    if (source->IsComputed() && request_.writes) Stage(unfiltered, "its rows are counted");
    Rel rows = unfiltered;
    if (is_filtered) {
      const Expr match = Match(*this, Get(*where), {unfiltered});
      rows = input.filtered = unfiltered.Where(match);
      if (IsRunning() && request_.writes && unfiltered->op == Rel::Op::kScan) {
        input.match_count = std::make_unique<std::atomic<std::int64_t>>(0);
        rows = evaluator_.Tally(unfiltered, match, *input.match_count);
      }
    }
    plan_.inputs.push_back(std::move(input));
    if (!size) return rows;
    return method == Sampling::kFirst ? rows.First(*size) : rows.Random(*size);
  }

  void WriteTo(const Place& place, std::unique_ptr<Sink> sink, OnEmpty on_empty) override {
    for (const Plan::Output& earlier : plan_.outputs) {
      if (!sink->Replaces() || earlier.sink->Describe() != sink->Describe()) continue;
      Warn(fmt::format("This replaces what node '{}' writes to {}. To keep both, put a union before one output.",
                       earlier.node, sink->Describe()));
    }
    sink_place_ = place;
    plan_.outputs.push_back({node_.id, std::move(sink), on_empty});
  }

 private:
  bool IsRunning() const { return purpose_ == Purpose::kRun && plan_.problems.empty(); }

  void AddProblem(const Place& place, const std::string& message, ErrorKind kind) {
    plan_.problems.push_back(Problem::At(planner_.flow_.file(), place, node_.id, message));
    plan_.problems.back().kind = kind;
  }

  // Runs `work`, and makes a problem at `place` of what it throws, unless that is a failure of a run.
  template <typename Work>
  auto At(const Place& place, const Work& work) -> decltype(work()) {
    try {
      return work();
    } catch (const EvaluationError& error) {
      if (purpose_ == Purpose::kRun) throw;
      AddProblem(place, error.what(), error.kind());
    } catch (Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
      error.InNode(node_.id);
      if (purpose_ == Purpose::kRun && (error.kind() != ErrorKind::kInvalid || error.node() != node_.id)) throw;
      if (error.setting().empty()) {
        AddProblem(place, error.what(), error.kind());
      } else {
        plan_.problems.push_back(planner_.flow_.Locate(error));
      }
    }
    throw Abandoned();
  }

  // How to sample, and how many rows if not all.
  std::pair<Sampling, std::optional<std::int64_t>> SampleWanted() const {
    if (!request_.sampling) return {Sampling::kAll, std::nullopt};
    const auto own = Get(kSample);
    const Sampling method = request_.sampling->method.value_or(own.Get(kSampleMethod));
    if (method == Sampling::kAll) return {method, std::nullopt};
    return {method, request_.sampling->row_count.value_or(own.Get(kSampleRows))};
  }

  void Stage(const Rel& rows, const std::string& reason) {
    if (std::ranges::count(plan_.stages, rows.identity(),
                           [](const Plan::Stage& stage) { return stage.rows.identity(); }) > 0)
      return;
    plan_.stages.push_back({rows->op == Rel::Op::kNamed ? rows->text : node_.id, rows, reason});
    if (IsRunning()) evaluator_.Stage(rows);
  }

  // After a mistake upstream the columns are a guess, and not worth comparing with the target's.
  void CheckSink(const Schema& schema) {
    const auto has_problem = [&](const FlowNode* node) {
      return std::ranges::count(plan_.problems, node->id, &Problem::node) > 0;
    };
    if (std::ranges::any_of(planner_.flow_.Upstream({node_.id}), has_problem)) return;
    At(sink_place_, [&] { plan_.outputs.back().sink->Check(schema); });
  }

  Planner& planner_;
  const FlowNode& node_;
  const PlanRequest& request_;
  Purpose purpose_;
  Evaluator& evaluator_;
  Plan& plan_;
  Place sink_place_;
};

std::vector<Remark> Plan::AllWarnings() const {
  std::vector<Remark> all;
  for (const Input& input : inputs) {
    for (const std::string& message : input.source->Warnings()) all.push_back({input.node, message});
  }
  for (const Remark& warning : warnings) {
    if (std::ranges::count(all, warning) == 0) all.push_back(warning);
  }
  for (const auto& conversion : conversions) {
    if (conversion->null_count == 0) continue;
    all.push_back({conversion->node,
                   fmt::format("{} of column {} became NULL. For example, {}", Counted(conversion->null_count, "value"),
                               Excerpt(conversion->column), conversion->first_reason)});
  }
  return all;
}

Planner::Planner(const Flow& flow, const Workspace& workspace, const Registry& registry, const Environment& environment)
    : flow_(flow), registry_(registry), environment_(environment), connections_(workspace, registry, environment) {}

void Planner::Lower(const PlanRequest& request, Purpose purpose, Evaluator& evaluator, Plan& plan) {
  const std::vector<const FlowNode*> order = flow_.Upstream(request.targets);
  std::map<std::string, int> consumer_counts;
  for (const FlowNode* node : order) {
    for (const NodeName& input : node->inputs) ++consumer_counts[input.text];
  }
  std::ranges::copy_if(flow_.problems(), std::back_inserter(plan.problems), [&](const Problem& problem) {
    return problem.node.empty() || std::ranges::count(order, problem.node, &FlowNode::id) > 0;
  });
  plan.folders.insert(environment_.workspace / kMartName);
  for (const FlowNode* node : order) {
    if (node->can_be_lowered) Context(*this, *node, request, purpose, evaluator, plan).Lower(consumer_counts[node->id]);
  }
}

bool Planner::SettleSources() {
  bool changed = false;
  for (const auto& [node, source] : sources_) {
    try {
      changed = (source && source->Settle()) || changed;
    } catch (Error& error) {
      error.InNode(node);
      throw;
    }
  }
  return changed;
}

}  // namespace millrace
