#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "changes/capture.h"
#include "cursors/folder_feed.h"
#include "flow/workspace.h"
#include "plan/connections.h"
#include "plan/data_provider.h"
#include "plan/export_clashes.h"
#include "plan/feeds.h"
#include "plan/plan.h"

namespace millrace {

// A node's id, and a text that tells apart the rows that it gives to writes at different cursors.
using Variant = std::pair<std::string, std::string>;

// What the planner keeps through all of a command's passes.
struct Resources {
  const Workspace& workspace;
  const Registry& registry;
  const Environment& environment;
  Parameters parameters;  // The flow's. FlowNode::ParametersOver gives those of one node.
  Connections connections;
  std::unique_ptr<changes::Capture> capture;  // Null until a pass looks at the targets of a flow with `changes`.
  std::vector<Problem> capture_problems;      // What stood in the way of opening the capture.
  std::map<std::string, Rel> inlined_rows;    // The latest tree of each input that has nodes in place of a source.
  std::map<Variant, std::unique_ptr<Source>> sources;
  cursors::FileDigests digests;
  std::map<std::string, live::Delivery> deliveries;               // By write, for the latest pass.
  std::map<std::string, std::vector<std::string>> other_writers;  // The other flows that write each mart table.
};

// One pass over a flow's nodes, which fills one plan.
struct Pass {
  const Flow& flow;
  Resources& resources;
  const PlanRequest& request;
  TreeBuilder& trees;
  DataProvider* data;  // Null in a check, where every failure is a problem in the plan.
  Plan& plan;
  bool only_opens = false;  // True in a probe, which opens a source or a sink and builds no tree.
  Feeds feeds{*this};
  std::map<Variant, Rel> rows;
  std::map<Variant, std::size_t> inputs;    // The index of each input in Plan::inputs.
  std::map<std::string, Rel> shared_reads;  // The unfiltered rows of each input that is read once for several cursors.
  std::map<std::string, std::vector<std::size_t>>
      outputs;                      // The indexes in Plan::outputs, by their targets' identities.
  std::optional<NamedFiles> files;  // Nothing until an export is lowered.

  Variant VariantOf(const std::string& node, const FlowNode& target) const;
};

// Lowers `node` on the way to `target`, into the pass's plan. `consumer_count` is how many nodes read it.
void LowerNode(Pass& pass, const FlowNode& node, const FlowNode& target, int consumer_count);

// Opens a node's source or sink, and returns a plan with only that. The node's mistakes go into the pass's plan.
Plan Probe(Pass& pass, const FlowNode& node);

}  // namespace millrace
