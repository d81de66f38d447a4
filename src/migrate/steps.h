#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "migrate/journal.h"
#include "migrate/plan.h"

namespace millrace::migrate {

// Takes a plan's steps in the target, and undoes them. Each step commits with its record in the journal.
class StepRunner {
 public:
  StepRunner(const Target& target, Journal& journal) : target_(target), journal_(journal) {}

  // These take those of a stage's steps, or of the given ones, that have not been taken. Safe from any thread.
  void Take(TableWriter& writer, const Plan& plan, Stage stage);
  void Take(TableWriter& writer, const Plan& plan, std::vector<const Step*> waiting);
  // Does the same for steps that are quick, of which several then share a transaction.
  void TakeInBatches(TableWriter& writer, const Plan& plan, const std::vector<const Step*>& steps);
  // What the target has refused.
  std::vector<LeftBehind> refused() const;

  // Undoes what a kill may have left half done, what waits for the cutover, and what the plan no longer has. Returns
  // whether there was any of the last.
  bool Reconcile(TableWriter& writer, const Plan& plan);
  void UndoCutover(TableWriter& writer);
  // Undoes every step, and gives the adopted tables back as they were.
  void UndoAll(TableWriter& writer);

 private:
  // Returns why the target has refused a step that is not required, or else nothing.
  Message Try(TableWriter& writer, const Step& step, const std::string& creates);
  // Takes the steps in one transaction, or one by one if the target refuses any.
  void TakeTogether(TableWriter& writer, const Plan& plan, const std::vector<const Step*>& steps);
  // Returns false if the target has refused to undo one of the chosen steps.
  bool Undo(TableWriter& writer, const std::function<bool(const Journal::Taken&)>& is_chosen);

  const Target& target_;
  Journal& journal_;
  mutable std::mutex mutex_;
  std::vector<LeftBehind> refused_;
};

// Whether the error says that the work cannot go on now, and not that the target has refused a statement.
inline bool IsInterruption(const Error& error) {
  return error.kind() == ErrorKind::kCancelled || error.kind() == ErrorKind::kUnavailable;
}

}  // namespace millrace::migrate
