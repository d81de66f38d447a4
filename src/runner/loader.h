#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/scratch.h"
#include "runner/delegation.h"
#include "runner/evaluation.h"
#include "runner/prefetch.h"
#include "store/run_record.h"

namespace millrace {

// Whether rows can go from the sources straight into the one target. Otherwise every output is staged first.
bool CanStream(const Plan& plan);

// Those of `outputs` that write to the connection of `write`.
std::vector<const Plan::Output*> WritesLike(const Plan::Output& write, std::vector<const Plan::Output*> outputs);

// Writes every output without committing, then commits them in turn.
class Loader {
 public:
  Loader(Evaluation& evaluation, RunRecord& record)
      : evaluation_(evaluation), engine_(evaluation.engine()), record_(record) {}

  // Writes every output that is due, and commits none. With `forces`, the guards are ignored.
  void Write(const Plan& plan, bool forces);
  // Takes the place of Write and Commit. It calls `prepare` with the outputs that are due, and then `count` for each,
  // and records the result.
  void DryRun(const Plan& plan, const std::function<void(const std::vector<const Plan::Output*>&)>& prepare,
              const std::function<std::int64_t(const Plan::Output&, const Rel& rows)>& count);
  // Commits what has been written. It calls `before` once nothing can cancel the commit.
  void Commit(const std::function<void()>& before);
  // Enters what became of the nodes that are not outputs, or were not committed.
  void Conclude(bool succeeded);

 private:
  struct Written {
    std::string node;
    Message target;
    Load load;
    std::string mart_table;
    LoadRecord record;
    std::function<void()> after_commit;  // May be null.
    bool is_skipped = false;             // True if only its cursors move.
    std::string file;
  };
  struct InputCount {
    std::string node;
    std::int64_t row_count = 0;
    bool is_empty = false;
  };

  NodeRecord& Record(const std::string& node);
  std::optional<std::int64_t> RowCount(const std::string& input) const;
  InputCount Count(const Plan::Input& input);
  const Delegation::Input* DelegatedInput(const std::string& node) const;
  void RunChecks(const Plan& plan);
  void ForgetCounts();
  // Fails a strict run that has had a warning so far.
  void HeedWarnings() const;
  // Computes every output's rows, or makes sure that they can be read without their sources.
  void StageOutputs(const Plan& plan, Prefetch& prefetch);
  // The count of the output's rows, if they are an input's that has been fetched ahead, and so need no stage.
  static std::optional<std::int64_t> PrefetchedCount(const Plan& plan, const Plan::Output& output,
                                                     const Prefetch& prefetch);
  // The outputs that are not skipped. Unless the run `forces` them, each has passed its guard.
  std::vector<const Plan::Output*> DueOutputs(const Plan& plan, bool streams, bool forces);
  void HeedGuard(const Plan::Output& output, const Rel& rows);
  void CountInputs(const Plan& plan);
  bool IsSkipped(const Plan& plan, const Plan::Output& output) const;
  // Adds a transaction for each skipped write whose cursors have moved all the same.
  static void PrepareOnce(const std::vector<Written>& written);
  void MoveIdleCursors(const Plan& plan, std::vector<Written>& written) const;
  void NoteCommitted(const Written& written);
  void AfterCommit(const Written& written);
  // Counts the time that `work` takes as the output's, and puts its failure down to it.
  void AsOutput(const std::string& node, const std::function<void()>& work);
  // The same, with the rows that pass counted as written by the output.
  void AsWriter(const std::string& node, const std::function<void()>& work);
  // Applies the writes of one connection.
  std::map<const Plan::Output*, Load> ApplyWrites(const std::vector<const Plan::Output*>& outputs,
                                                  const std::function<WritePlan(const Plan::Output&)>& plan_of);
  void SetStatuses(bool succeeded);
  void AddTimes();
  void AddTotals();

  Evaluation& evaluation_;
  Engine& engine_;
  RunRecord& record_;
  std::map<const Plan::Output*, std::shared_ptr<Delegation>> delegations_;
  std::map<const Plan::Input*, std::int64_t> unstaged_counts_;   // For the inputs that are scanned only by their write.
  std::unordered_map<std::string, std::size_t> record_indexes_;  // By node, as far as Record has needed them.
  std::unordered_map<std::string, std::int64_t> most_rows_;      // By input, the greatest of its counts.
  std::vector<InputCount> counts_;                               // In the order of the plan's inputs.
  std::optional<ScratchFolders> export_folders_;
  std::vector<Written> written_;
};

}  // namespace millrace
