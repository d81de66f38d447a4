#include "migrate/steps.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/text.h"

namespace millrace::migrate {
namespace {

// The target's name for the table that a step makes, if it makes one.
std::string CreatedBy(const Step& step, const Plan& plan) {
  return step.kind == "table" ? plan.target_names.at(step.table) : "";
}

}  // namespace

Message StepRunner::Try(TableWriter& writer, const Step& step, const std::string& creates) {
  const bool is_recorded = step.stage != Stage::kLast;
  if ((is_recorded && journal_.HasDone(step)) || (!step.probe.empty() && !writer.Query(step.probe).empty())) return {};
  if (is_recorded && !target_.traits().has_transactional_ddl) {
    writer.Execute(journal_.Note(step, creates, false));
    writer.Commit();
  }
  try {
    std::vector<std::string> statements = step.statements;
    if (is_recorded) std::ranges::move(journal_.Note(step, creates, true), std::back_inserter(statements));
    writer.Execute(statements);
    writer.Commit();
    return {};
  } catch (const Error& error) {
    if (IsInterruption(error)) throw;
    writer.Rollback();
    journal_.ForgetStep(writer, Journal::IdOf(step));
    writer.Commit();
    if (!step.is_required && (error.kind() != ErrorKind::kBadValue || step.stage == Stage::kCreate))
      return Message("migrate.refused", "The target has refused it. {cause}", error.message());
    throw Error::Failed("migrate.step_failed",
                        "The target has refused the statement for {name}, which --plan shows. {cause}",
                        Excerpt(step.name), error.message());
  }
}

void StepRunner::Take(TableWriter& writer, const Plan& plan, Stage stage) {
  std::vector<const Step*> steps;
  for (const Step& step : plan.steps) {
    if (step.stage == stage) steps.push_back(&step);
  }
  stage == Stage::kCreate ? TakeInBatches(writer, plan, steps) : Take(writer, plan, std::move(steps));
}

// A step of several statements may change a setting for the rest of its transaction, so it is taken alone.
void StepRunner::TakeInBatches(TableWriter& writer, const Plan& plan, const std::vector<const Step*>& steps) {
  constexpr std::size_t kMostSteps = 16;  // Each holds a few of the server's locks until the commit.
  std::vector<const Step*> batch;
  for (const Step* step : steps) {
    if (journal_.HasDone(*step)) continue;
    const bool joins = target_.traits().has_transactional_ddl && step->statements.size() == 1 && step->probe.empty();
    if (!joins || batch.size() == kMostSteps) TakeTogether(writer, plan, std::exchange(batch, {}));
    joins ? batch.push_back(step) : Take(writer, plan, {step});
  }
  TakeTogether(writer, plan, batch);
}

void StepRunner::TakeTogether(TableWriter& writer, const Plan& plan, const std::vector<const Step*>& steps) {
  if (steps.size() < 2) return Take(writer, plan, steps);
  std::vector<std::string> statements;
  for (const Step* step : steps) {
    if (journal_.HasDone(*step)) continue;
    statements.push_back(step->statements[0]);
    std::ranges::move(journal_.Note(*step, CreatedBy(*step, plan), true), std::back_inserter(statements));
  }
  try {
    writer.Execute(statements);
    writer.Commit();
  } catch (const Error& error) {
    if (IsInterruption(error)) throw;
    writer.Rollback();
    for (const Step* step : steps) journal_.ForgetStep(writer, Journal::IdOf(*step));
    writer.Commit();
    Take(writer, plan, steps);
  }
}

// One view may need another that comes later, so the refused steps are tried again while that helps.
void StepRunner::Take(TableWriter& writer, const Plan& plan, std::vector<const Step*> waiting) {
  const bool retries = !waiting.empty() && waiting[0]->stage == Stage::kLoaded;
  std::vector<LeftBehind> refused;
  for (std::size_t count = SIZE_MAX; waiting.size() < count && (count == SIZE_MAX || retries);) {
    count = waiting.size();
    refused.clear();
    for (const Step* step : std::exchange(waiting, {})) {
      const Message reason = Try(writer, *step, CreatedBy(*step, plan));
      if (reason.empty()) continue;
      waiting.push_back(step);
      refused.push_back(
          {step->kind, step->name, step->table, reason, step->text.empty() ? step->statements.back() : step->text});
    }
  }
  const std::scoped_lock lock(mutex_);
  for (LeftBehind& item : refused) {
    const auto is_it = [&](const LeftBehind& other) { return other.text == item.text && other.table == item.table; };
    if (std::ranges::none_of(refused_, is_it)) refused_.push_back(std::move(item));
  }
}

std::vector<LeftBehind> StepRunner::refused() const {
  const std::scoped_lock lock(mutex_);
  return refused_;
}

// Where definitions are not transactional, a kill may leave a step recorded that has been undone already.
bool StepRunner::Undo(TableWriter& writer, const std::function<bool(const Journal::Taken&)>& is_chosen) {
  const bool is_transactional = target_.traits().has_transactional_ddl;
  bool has_undone_all = true;
  for (const Journal::Taken& taken : journal_.TakenSteps()) {
    if (!is_chosen(taken)) continue;
    if (!taken.creates.empty()) journal_.ForgetRows(writer, taken.step.table);
    if (!is_transactional) writer.Commit();
    try {
      if (!taken.step.undo.empty()) writer.Execute(std::array{taken.step.undo});
    } catch (const Error& error) {
      if (IsInterruption(error)) throw;
      writer.Rollback();
      const bool is_gone = !is_transactional && error.kind() == ErrorKind::kInvalid;
      if (!taken.creates.empty() && !is_gone) throw;
      has_undone_all = has_undone_all && !is_transactional;
    }
    journal_.ForgetStep(writer, taken.id);
    writer.Commit();
  }
  return has_undone_all;
}

void StepRunner::UndoCutover(TableWriter& writer) {
  for (const Journal::Taken& taken : journal_.TakenSteps()) {
    if (taken.step.stage != Stage::kCutover || !target_.traits().has_transactional_ddl) continue;
    if (!taken.step.undo.empty()) writer.Execute(std::array{taken.step.undo});
    journal_.ForgetStep(writer, taken.id);
    writer.Commit();
  }
  Undo(writer, [](const Journal::Taken& taken) { return taken.step.stage == Stage::kCutover; });
}

bool StepRunner::Reconcile(TableWriter& writer, const Plan& plan) {
  UndoCutover(writer);
  Undo(writer, [](const Journal::Taken& taken) { return !taken.is_done; });
  std::set<std::string> planned;
  for (const Step& step : plan.steps) planned.insert(Journal::IdOf(step));
  std::set<std::string> outdated_tables;
  bool is_outdated = false;
  bool is_separable = true;
  for (const Journal::Taken& taken : journal_.TakenSteps()) {
    if (planned.contains(taken.id)) continue;
    is_outdated = true;
    is_separable = is_separable && taken.step.is_separable;
    if (taken.step.is_required && !taken.step.table.empty()) outdated_tables.insert(taken.step.table);
  }
  const auto must_go = [&](const Journal::Taken& taken) {
    return !planned.contains(taken.id) || outdated_tables.contains(taken.step.table);
  };
  if (!is_separable || !Undo(writer, must_go)) Undo(writer, [](const Journal::Taken& /*taken*/) { return true; });
  return is_outdated;
}

void StepRunner::UndoAll(TableWriter& writer) {
  const Journal::Header header = journal_.header().value_or(Journal::Header());
  UndoCutover(writer);
  Undo(writer, [](const Journal::Taken& /*taken*/) { return true; });
  for (const TableName& table : header.adopted)
    writer.Execute(std::array{"DELETE FROM " + target_.dialect().Table(table)});
  writer.Commit();
  for (const Step& step : header.suspended) Try(writer, step, "");
}

}  // namespace millrace::migrate
