#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "flow/flow.h"
#include "flow/workspace.h"

namespace millrace {

// How a preview samples its inputs, where that differs from their `sample` settings.
struct SampleOverride {
  std::optional<Sampling> method;
  std::optional<std::int64_t> row_count;
};

struct PlanRequest {
  std::vector<std::string> targets;        // These nodes are planned, and all that feed them.
  std::optional<SampleOverride> sampling;  // For a preview.
  bool writes = false;                     // Whether outputs are checked against their targets.
};

// A flow's nodes as relational trees.
struct Plan {
  struct Input {
    std::string node;
    Source* source = nullptr;
    Rel unfiltered;
    Rel filtered;
    std::optional<std::int64_t> sample_size;
    std::unique_ptr<std::atomic<std::int64_t>> match_count;  // Of a filtered scan, as it is read.
  };
  struct Stage {
    std::string node;
    Rel rows;
    std::string reason;
  };
  struct Output {
    std::string node;
    std::unique_ptr<Sink> sink;
    OnEmpty on_empty = OnEmpty::kSkip;
  };

  std::map<std::string, Rel> rows;  // Of each node whose columns are known.
  std::vector<Input> inputs;
  std::vector<Stage> stages;    // In the order in which they are computed.
  std::vector<Output> outputs;  // In the order of the targets.

  bool depends_on_data = false;            // Some node looks at rows to decide its columns or types.
  std::vector<std::string> awaiting_data;  // Nodes whose columns a check cannot know.
  std::vector<std::string> computing;      // Nodes, inputs first, that a failure in the engine may come from.
  std::string being_lowered;               // The last node reached.
  std::vector<std::shared_ptr<Conversion>> conversions;
  std::set<Path> folders;  // That the engine needs to reach.
  std::vector<Problem> problems;
  std::vector<Remark> warnings;

  // With those of the sources, and of the values that have become NULL so far.
  std::vector<Remark> AllWarnings() const;
};

// Lowers a flow's nodes, any number of times. Sources and connections are opened once and last as long as it does.
class Planner {
 public:
  enum class Purpose : std::uint8_t {
    kCheck,  // No rows are read, and every failure is a problem in the plan.
    kRun,    // Stages are computed as they are met. Mistakes are problems; other failures throw.
  };

  Planner(const Flow& flow, const Workspace& workspace, const Registry& registry, const Environment& environment);

  // `plan` starts empty, and keeps what was found if this throws.
  void Lower(const PlanRequest& request, Purpose purpose, Evaluator& evaluator, Plan& plan);

  // Makes every source's types hold for all of its rows. Returns whether any changed.
  bool SettleSources();

 private:
  class Context;

  const Flow& flow_;
  const Registry& registry_;
  const Environment& environment_;
  Connections connections_;
  std::map<std::string, std::unique_ptr<Source>> sources_;
};

}  // namespace millrace
