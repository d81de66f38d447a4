#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/flow_graph.h"
#include "runner/evaluation.h"

namespace millrace::offline {

// One flow that has been planned without its targets. Its model must outlive it.
struct PlannedFlow {
  Meter meter;
  std::optional<Evaluation> evaluation;  // Nothing if the flow could not even be opened.
  std::vector<Problem> problems;
  std::vector<std::string> unknown_inputs;  // The inputs whose columns have never been seen.
  // What each input reads. For each output and published node, what it writes.
  std::map<std::string, std::vector<Asset>> reads;
  std::map<std::string, std::vector<Asset>> writes;
};

// Plans a workspace's flows with no connection. An input has the columns that were last seen in its source, and those
// that the workspace's flows write there. It is for one thread, and its arguments must outlive it.
class WorkspaceModel {
 public:
  WorkspaceModel(const Workspace& workspace, const Registry& registry, Invocation invocation);

  const Outlines& outlines() const { return outlines_; }
  const FlowGraph& graph() const { return graph_; }
  // Has `observe` called for each flow that is planned from its file, also on the way to another. It may be null.
  void SetObserver(std::function<void(const std::string& flow, PlannedFlow&)> observe) {
    observe_ = std::move(observe);
  }

  // Plans the flow of that name from its file.
  std::unique_ptr<PlannedFlow> Plan(const std::string& flow);
  std::unique_ptr<PlannedFlow> Plan(const Flow& flow);
  // Plans the flow on its real sources, for columns that depend on rows or have never been seen.
  std::unique_ptr<PlannedFlow> PlanOnline(const std::string& flow);

  // The columns of a resolved table, if they are known.
  std::optional<Schema> ColumnsOf(const Asset& table);
  // The columns that a planned flow writes to each of its assets.
  static std::map<Asset, Schema> Written(const PlannedFlow& planned);
  // Has later plans take these as the table's columns.
  void Suppose(const Asset& table, Schema columns) { tables_.insert_or_assign(table, std::move(columns)); }

 private:
  std::unique_ptr<PlannedFlow> PlanWith(const std::function<Flow()>& load, bool is_online);
  void Substitute(Flow& flow, const Parameters& parameters, bool is_online, PlannedFlow& planned);
  void StandIn(Flow& flow, const std::string& input, const Parameters& parameters, PlannedFlow& planned);
  bool StandInForQuery(Flow& flow, const std::string& input);
  void LearnWriters(const Asset& table);

  const Workspace& online_;
  Workspace offline_;
  const Registry& registry_;
  Invocation invocation_;
  Outlines outlines_;
  FlowGraph graph_;
  std::function<void(const std::string&, PlannedFlow&)> observe_;
  // All offline plans share one engine, since opening one takes far longer than planning a flow.
  Environment environment_;
  Meter meter_;
  std::unique_ptr<Engine> engine_;
  std::map<Asset, std::optional<Schema>> tables_;
  std::map<std::string, std::map<Asset, Schema>>
      written_;  // By flow. A flow is entered before it is planned, which ends a cycle.
};

}  // namespace millrace::offline
