#include "store/pending_rejects.h"

#include "store/statements.h"

namespace millrace {

PendingRejects::PendingRejects(RunStore& store, std::int64_t run) : store_(store), run_(run) {
  for (auto row = store.database().Prepare("SELECT number, replay, status = 'success' FROM replayed_rows JOIN runs ON "
                                           "id = replay WHERE run = ? AND undone IS NULL "
                                           "AND (status IN ('success', 'running') OR is_interrupted OR EXISTS (SELECT "
                                           "1 FROM run_loads WHERE run = replay))",
                                           run);
       row.Step();)
    (row.Integer(2) != 0 ? loaded_ : doubtful_).emplace(row.Integer(0), row.Integer(1));
  const auto record = store.Get(run, false);
  is_withdrawn_ = record && record->trigger.replayed_run != 0 && record->undone;
}

std::int64_t PendingRejects::Find(const std::map<std::int64_t, std::int64_t>& replays, std::int64_t number) {
  const auto found = replays.find(number);
  return found == replays.end() ? 0 : found->second;
}

std::int64_t PendingRejects::ForEach(const std::function<void(std::int64_t, const Reject&)>& visit, std::int64_t offset,
                                     std::int64_t count) const {
  if (is_withdrawn_) return 0;
  // The file is entered where the page begins, so that the rows before it are not parsed.
  std::int64_t number = offset;
  for (auto taken = loaded_.begin(); taken != loaded_.end() && taken->first <= number; ++taken) ++number;
  const auto pass_on = [&](const Reject& reject) {
    if (!loaded_.contains(++number) && count-- > 0) visit(number, reject);
  };
  const std::int64_t most = count > INT64_MAX - std::ssize(loaded_) ? INT64_MAX : count + std::ssize(loaded_);
  return RejectFile(store_.folder(), run_).ForEach(pass_on, number, most) - std::ssize(loaded_);
}

void PendingRejects::Take(const std::vector<std::int64_t>& numbers, std::int64_t replay) {
  Atomically(store_.database(), [&] {
    sqlite::Statement insert =
        store_.database().Prepare("REPLACE INTO replayed_rows VALUES (?, ?, ?)", run_, run_, replay);
    for (const std::int64_t number : numbers) insert.Bind(2, number).Run();
  });
}

std::vector<OtherWriter> OtherWritersSince(RunStore& store, const RunRecord& run, const LoadRecord& table) {
  std::vector<OtherWriter> writers;
  for (auto row = store.database().Prepare(
           "SELECT runs.flow, max(id), max(rebuilds OR refreshes) FROM run_loads JOIN runs ON id = run "
           "WHERE connection = ? AND target = ? COLLATE NOCASE AND run > ? AND has_changed AND undone IS NULL "
           "AND runs.flow <> ? GROUP BY runs.flow",
           table.connection, table.target, run.id, run.flow);
       row.Step();)
    writers.push_back({std::string(row.Text(0)), row.Integer(1), row.Integer(2) != 0});
  return writers;
}

}  // namespace millrace
