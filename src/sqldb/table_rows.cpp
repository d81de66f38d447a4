#include "sqldb/table_rows.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "sqldb/row_edits.h"
#include "sqldb/window.h"

namespace millrace::sqldb {

ReadyTable AsReady(SqlTable& table, const std::vector<std::size_t>& ordinals, bool is_new) {
  const auto constraint_of = [&table, &ordinals](std::size_t i, const Type& given) {
    return table.ConstraintOf(ordinals[i], given);
  };
  return {constraint_of, is_new, is_new};
}

TableRows::TableRows(const PlannedWrite& write, const LoadTarget& target, const TableName& name,
                     Constraints constraints, bool is_new, bool empties)
    : write_(write),
      target_(target),
      is_new_(is_new),
      empties_(empties && !is_new),
      staged_{.database = target.database,
              .table = target.table,
              .name = name,
              .constraints = std::move(constraints),
              .columns = ColumnNames(target.Columns()),
              .keeps_old_rows = !empties && !is_new},
      screening_(staged_) {}

const Referrers& TableRows::referrers() {
  if (!referrers_) referrers_ = is_new_ ? Referrers() : staged_.database.ReferrersOf(staged_.name);
  return *referrers_;
}

bool TableRows::Screens() const {
  const Constraints& constraints = staged_.constraints;
  const bool has_any =
      !constraints.foreign_keys.empty() || !constraints.checks.empty() ||
      (plan().request().MatchesByKey() ? !staged_.OtherUniqueKeys().empty() : !constraints.unique_keys.empty());
  // A row that only ends a version has no values to judge.
  return rejects() && !plan().write().deletes.ended && (has_any || constraints.has_others);
}

bool TableRows::NeedsStage() const { return plan().request().MatchesByKey() || HasGenerated() || Screens(); }

void TableRows::Admit(Evaluator& evaluator) {
  const Mutation& mutation =
      mutation_.emplace(plan().Reduce(AsReady(target_.table, target_.ordinals, is_new_), evaluator));
  staged_.keys = Pick(staged_.columns, mutation.keys);
  staged_.takes_steps = mutation.merge.has_value() || !mutation.patches.empty();
  if (mutation.delete_unmatched) staged_.keeps_old_rows = false;
}

void TableRows::DeleteSome(Evaluator& evaluator) const {
  if (mutation_ && mutation_->delete_range) DeleteRange(target_, *mutation_->delete_range, evaluator);
  if (mutation_) DeleteRows(target_, *mutation_, evaluator);
}

void TableRows::Append(Evaluator& evaluator) {
  std::optional<Load> delegated;
  if (Delegation* delegation = plan().delegation()) {
    delegated = target_.table.AppendDelegated(*delegation, target_.ordinals,
                                              is_new_ ? plan().write().columns.keys : std::vector<std::size_t>());
  }
  if (delegated) load_ = *delegated;
  if (!delegated && mutation_) load_ = target_.table.Append(mutation_->rows, target_.ordinals, evaluator);
}

std::int64_t TableRows::Fill(SqlTable& stage, const Rel& rows, Evaluator& evaluator) {
  const std::vector<std::size_t> ordinals = OrdinalsFrom(0, rows.schema().size());
  if (HasGenerated() || Screens()) return screening_.Fill(stage, rows, evaluator, ordinals);
  Delegation* delegation = plan().delegation();
  const auto delegated = delegation == nullptr || !mutation_
                             ? std::nullopt
                             : stage.AppendDelegated(*delegation, ordinals, mutation_->keys);
  return delegated ? delegated->row_count : stage.Append(rows, ordinals, evaluator).row_count;
}

void TableRows::Stage(Evaluator& evaluator) {
  if (!mutation_) return;
  const auto fill = [&](SqlTable& stage, const Rel& rows) { return Fill(stage, rows, evaluator); };
  if (staged_.keys.empty()) {
    stage_ =
        target_.table.NewStage(target_.ordinals, Screens() ? StagedTable::Names{kNumberColumn} : StagedTable::Names());
    staged_count_ = fill(*stage_, mutation_->rows);
    staged_.stage = stage_.get();
  } else {
    merge_ = StageMerge(target_, *mutation_, fill, evaluator);
    staged_count_ = merge_->row_count();
    staged_.stage = &merge_->stage();
    staged_.deleted = merge_->deleted_keys();
  }
  if (HasGenerated()) screening_.CompareGenerated();
  if (!rejects()) screening_.Report(plan().input(), *plan().request().bad_rows, evaluator);  // Throws for any.
  if (Screens()) screening_.TryChecks();
}

// A stage gives its rows in the order in which it got them, which is that of any numbers that the table makes up.
std::string TableRows::AppendSql(const std::string& rows) const {
  const std::vector<std::string> names = Pick(staged_.columns, target_.Written());
  return fmt::format("{} SELECT {} FROM {} AS s", staged_.dialect().InsertSql(target_.table.Sql(), names),
                     staged_.dialect().Names(names), rows);
}

void TableRows::Write(Evaluator& evaluator) {
  NoteDropped(merge_ ? merge_->Apply(evaluator) : CountStaged() - staged_.database.Execute(AppendSql(stage_->Sql())));
}

void TableRows::WritePart(const std::string& rows) const {
  const std::string update = merge_ ? merge_->UpdateSql(target_.table.OwnRowsSql(), rows, "") : "";
  if (!update.empty()) staged_.database.Execute(update);
  staged_.database.Execute(merge_ ? merge_->InsertSql(rows) : AppendSql(rows));
}

Load TableRows::Finish(Evaluator& evaluator) {
  if (staged_.stage == nullptr) return load_;
  screening_.Report(plan().input(), *plan().request().bad_rows, evaluator);
  load_.row_count = CountStaged() - (merge_ ? 0 : load_.dropped_count);
  return load_;
}

}  // namespace millrace::sqldb
