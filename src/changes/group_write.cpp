#include "changes/group_write.h"

#include <algorithm>

#include "base/text.h"
#include "cursors/target_rows.h"
#include "load/common_types.h"

namespace millrace::changes {
namespace {

// Whether a table that the flow loads for the first time has rows whose keys the snapshot lacks.
bool HasOwnRows(Table& target, const Rel& rows, const std::vector<std::size_t>& keys, Evaluator& evaluator) {
  if (keys.empty()) return true;
  evaluator.Stage(rows);
  const cursors::TargetRows table(target, evaluator);
  return CountRows(evaluator, KeysOnlyIn(table.rows(), rows, keys, evaluator)) > 0;
}

// A snapshot deletes the rows that it does not bring, so the table must have none but this write's.
void RefuseToDeleteOthersRows(const Group& group, const GroupWrite& own) {
  Table& target = own.target();
  const auto adopted = group.memory.find(kAdoptedTargets);
  if (!group.rebuilds && adopted != group.memory.end() && std::ranges::count(adopted->second, target.Identity()) > 0) {
    throw Error::Failed("changes.snapshot_deletes_own",
                        "The rows of {table} must be replaced, which would also delete those that it had before this "
                        "flow first loaded it. Move them elsewhere if you need them, and run with --full-refresh.",
                        target.Describe());
  }
  for (const StoredCursor& stored : target.Inspect(false).cursors) {
    const cursors::Owner other = cursors::State::Parse(stored.state).owner;
    const bool is_own = std::ranges::count(own.cursors, stored.id, &cursors::Cursor::id) > 0;
    if (is_own || (other.flow == own.cursors[0]->state.owner.flow && other.write == own.node)) continue;
    throw Error::Failed(
        "changes.snapshot_deletes_others",
        "The rows of {table} must be replaced, which would also delete those that node '{node}' of flow "
        "'{flow}' has loaded. Run with --full-refresh --force, and that flow's next run loads them again.",
        target.Describe(), Printable(other.write), Printable(other.flow));
  }
}

}  // namespace

bool SparesOtherPeriods(const WriteRequest& request) { return request.DeletesRange() && !request.Replaces(); }

void PrepareWrite(const Group& group, const GroupWrite& own, TableWrite& write) {
  write.captured = group.IsWhole() ? Captured::kWholeSource : Captured::kChanges;
  write.commit_time = group.CommitTime();
  write.commit_times = group.draft.commit_times;
  if (!group.IsWhole() && write.request.DeletesRange()) {
    write.request.mode = Mode::kInsert;
    write.columns.window.reset();
  }
  if (!group.IsWhole() || group.rebuilds) return;
  if (own.IsNew() && !group.repairs) write.request.existing = own.target().request().existing;
  write.deletes.unmatched =
      (!own.IsNew() || group.refreshes) && !write.Empties() && !SparesOtherPeriods(own.target().request());
}

void GuardOthersRows(Group& group, const GroupWrite& own, const Rel& rows, const std::vector<std::size_t>& keys,
                     Evaluator& evaluator) {
  if (!group.IsWhole() || group.refreshes || own.export_cursors() != nullptr) return;
  if (SparesOtherPeriods(own.target().request())) return;
  if (!own.IsNew()) return RefuseToDeleteOthersRows(group, own);
  if (own.Adopts() && HasOwnRows(own.target(), rows, keys, evaluator))
    group.draft.memory[kAdoptedTargets].push_back(own.target().Identity());
}

}  // namespace millrace::changes
