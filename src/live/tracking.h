#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cursors/feed.h"
#include "live/outputs.h"
#include "live/waiting.h"
#include "sdk/keeping.h"
#include "sdk/query_splitter.h"

namespace millrace::live {

// Makes the trees of some nodes follow one batch of changes. The nodes build their trees as they would for a full run,
// and the planner adds each one here. Nothing is computed until rows are asked for, so that by then it is known which
// columns the outputs need, and only those are kept. Each step is followed once, and updates its state as it is.
class Tracking {
 public:
  // `engine` is called only when rows are asked for, which a check never does.
  Tracking(Host host, std::function<Evaluator&()> engine) : host_(std::move(host)), engine_(std::move(engine)) {}
  Tracking(const Tracking&) = delete;
  Tracking& operator=(const Tracking&) = delete;
  ~Tracking() = default;

  // Returns the tree that stands for all rows of an input node, whose feed has this batch.
  Rel AddInput(const std::string& node, const Rel& upserts, const cursors::KeyChanges& keys);
  // Adds the steps of a tree that are new, as those of that node. Returns whether any changes pass through the tree.
  bool Add(const std::string& node, const Rel& rows);
  // Takes the place of a stage: the new rows of an added tree are computed once, and even if no output uses them.
  // With `needs_all` each of their columns is.
  void AddStage(const Rel& rows, bool needs_all);
  // Has the unmatched rows of an added join wait, if its joined rows stay as they were made.
  void AddWait(const Rel& join, Wait wait);

  // These three are for a node that needs rows while it is lowered. They follow all stages so far.
  // Returns the batch's new rows of an added tree, staged.
  Rel NewRows(const Rel& rows);
  // Keeps the rows of an added tree, and returns all of them in their order.
  Rel AllRows(const std::string& node, const Rel& rows);
  // Returns the rows that a script must see; see ScriptContext::ChangedRows. Those are all of them if any rows that the
  // node has had from AllRows have changed.
  Rel ScriptRows(const std::string& node, const Rel& input, bool has_events);
  // Returns the tree that stands for all records of that script, given those of this batch with their origins.
  Rel AddRecords(const std::string& node, const Rel& records);

  // Follows the batch to its end. Every output's tree must be given at once.
  void Follow(const std::vector<Rel>& outputs);
  // These two give what has become of the rows of one of those outputs. A file needs all of its rows, if any differ.
  RowChanges ChangesOfTable(const std::string& node, const Rel& rows, RowIdentity identity);
  std::pair<Rel, bool> RowsOfFile(const std::string& node, const Rel& rows);
  // Ends the batch, after all of those calls.
  void Finish() { context().DropUnused(); }

  // How that node follows changes. Its sizes are those in `catalog`.
  Keeping KeepingOf(const std::string& node, const Catalog& catalog) const;
  // Whether a table with that key would follow its rows with no state of its own.
  bool PassesKey(const Rel& rows, const std::vector<std::size_t>& key) const {
    return LineageOf(rows, key).has_value();
  }
  // An input whose key is that of some rows, and whose changes bear only on the rows with the same keys.
  struct Leader {
    std::string node;
    std::vector<std::size_t> parts;  // For each column of the rows' key, its index in the input's.
  };
  std::optional<Leader> LeaderOf(const Rel& rows, std::vector<std::size_t> key) const;

 private:
  struct Step {
    Rel rows;
    bool is_live = false;           // True if changes pass through it.
    bool has_doubtful_key = false;  // True if the key in its schema may be that of several rows.
    StateName name;
    Keeping::How how = Keeping::How::kPassed;
    std::optional<TopRows> top;
    std::optional<std::size_t> only_side;  // For a join that follows just one side; see FollowOneSide.
    std::optional<Wait> wait;
    std::optional<cursors::KeyChanges> feed;  // Set for an input, whose tree has the feed's rows below it.
    bool is_leaf = false;                     // True for an input and for a script's records.

    Ordinals needed;
    int use_count = 0;
    bool is_staged = false;
    std::optional<Changes> changes;
  };

  Context& context();
  Step& StepOf(const Rel& rows) { return steps_.at(rows.identity()); }
  StateName NewName(const std::string& node, const std::string& kind);
  Step& AddLeaf(const std::string& node, const Rel& rows, Schema schema);
  // The tree of ordinary steps that takes the place of a query, if the engine can make one.
  std::optional<Rel> StepsOfQuery(const Rel& query);
  void Classify(Step& step, const std::string& node);
  // Notes one more use of a tree, and the columns that it needs.
  void Use(const Rel& rows, const Ordinals& needed);
  void Need(Step& step, const Ordinals& needed, bool is_first);
  void FollowStagesSoFar();

  const Changes& Visit(const Rel& rows);
  Changes Compute(const Step& step);
  Changes ComputeOneSide(const Step& step, std::size_t side);
  std::vector<StepInput> InputsOf(const Step& step);
  StepInput Whole(const Rel& rows) { return {rows, AllColumns(rows), Visit(rows)}; }
  // If the columns at `ordinals` are exactly the key of one feed, whose rows pass through steps that keep nothing,
  // returns what has become of those keys, with their columns in that order.
  std::optional<cursors::KeyChanges> LineageOf(const Rel& rows, std::vector<std::size_t> ordinals) const;
  // Whether the changes of an input's leaf may bear on `rows`. The trees in `seen` are passed over.
  bool Reaches(const Rel& rows, const Rel& leaf, std::set<const Rel::Node*>& seen) const;

  Host host_;
  std::function<Evaluator&()> engine_;
  std::optional<Context> context_;
  std::map<const Rel::Node*, Step> steps_;
  std::map<const Rel::Node*, QueryShape> shapes_;  // For the queries among those steps.
  std::vector<Rel> split_queries_;                 // These are held so that no other tree gets their identities.
  std::map<std::pair<std::string, std::string>, int> name_counts_;
  std::vector<Rel> stages_;                // Those that have not been followed yet.
  std::map<std::string, bool> consulted_;  // For each node that has had AllRows, whether any of those have changed.
  std::map<std::string, Changes> script_rows_;  // By node.
};

}  // namespace millrace::live
