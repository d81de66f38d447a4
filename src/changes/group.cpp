#include "changes/group.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "changes/group_write.h"
#include "changes/slots.h"

namespace millrace::changes {
namespace {

// The entry of a group's memory that has the time of its latest batch, in microseconds.
constexpr const char* kCommitTimeEntry = "commit_time";

// Takes up the checkpoints that the cursors `stored` have.
void GoOnFrom(Group& group, const std::vector<const cursors::Cursor*>& stored) {
  std::vector<Checkpoint> checkpoints;
  checkpoints.reserve(stored.size());
  for (const cursors::Cursor* cursor : stored) checkpoints.push_back(Checkpoint::Parse(cursor->state.log));
  const auto input_at = [&](std::size_t i) {
    return *std::ranges::find(group.inputs, stored[i]->state.owner.input, &ChangeFeed::node);
  };
  const Checkpoint& first = checkpoints[0];
  group.generation = first.generation;
  group.step = first.step;
  group.needs_index = first.has_index;
  group.memory = first.memory;
  // The memory of another logic is dropped, but the targets are the same.
  std::erase_if(group.memory, [&](const auto& entry) {
    return stored[0]->is_outdated && entry.first != kAdoptedTargets && entry.first != kCommitTimeEntry;
  });
  group.reads_plain_inputs = true;

  Message cause;
  bool is_behind = group.has_plain_inputs;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    ChangeFeed& input = *input_at(i);
    Checkpoint& checkpoint = checkpoints[i];
    is_behind = is_behind || checkpoint.shape != input.shape();
    input.BringUpToDate(checkpoint, !stored[i]->is_outdated);
    input.GoBackTo(checkpoint);
    // Applying a change twice does no harm, unless an index, a count or a history goes by it.
    const bool must_agree = first.has_index || !input.shape().is_key_unique || group.versions != Group::Versions::kNone;
    if (checkpoint.generation != first.generation || (must_agree && checkpoint.step != first.step)) {
      cause = Message("changes.writes_apart",
                      "The writes that share this input stand at different places in its log, so it takes a new one.");
    }
    if (stored[i]->is_outdated)
      cause = Message("changes.flow_changed", "The flow has changed since its snapshot, so it takes a new one.");
  }
  group.due = is_behind ? Group::Due::kChanges : Group::Due::kNothing;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    if (Message own = input_at(i)->FollowAlterationSince(checkpoints[i]); !own.empty()) cause = std::move(own);
  }
  if (!cause.empty()) group.Resnapshot(group.inputs[0]->node, cause);
  group.CompareDependencies(checkpoints);
}

}  // namespace

bool GroupWrite::IsNew() const { return std::ranges::all_of(cursors, &cursors::Cursor::is_new); }

bool Group::Refreshes(const GroupWrite& write) const {
  const WriteRequest& request = write.target().request();
  return refreshes && !repairs && (!request.KeepsDeleted() || request.Replaces()) && !SparesOtherPeriods(request);
}

Micros Group::EarliestTime() const {
  const auto latest = memory.find(kCommitTimeEntry);
  return latest == memory.end() || latest->second.empty() ? 0
                                                          : std::strtoll(latest->second[0].c_str(), nullptr, 10) + 1;
}

Micros Group::CommitTime() const {
  return std::max(committed != 0 && due != Due::kSnapshot ? committed : environment.now, EarliestTime());
}

void Group::DraftCommitTime() {
  const auto keeps_deleted = [](const GroupWrite& write) { return write.target().request().KeepsDeleted(); };
  if (std::ranges::any_of(writes, keeps_deleted)) draft.memory[kCommitTimeEntry] = {std::to_string(CommitTime())};
}

void Group::StartOver(Due how) {
  due = how;
  new_generation = RandomName();
  index.reset();
  reads_plain_inputs = true;
  if (how != Due::kSnapshot) return;
  for (ChangeFeed* input : inputs) input->reads_snapshot = true;
}

void Group::Resnapshot(const std::string& node, const Message& cause) {
  if (due == Due::kSnapshot) return;
  warnings.push_back({node, cause});
  StartOver(Due::kSnapshot);
}

void Group::FollowAlteration(const LogFeed& input, const Alteration& alteration) {
  if (alteration.kind == Alteration::Kind::kFollowed) return;
  const bool breaks = alteration.kind == Alteration::Kind::kBreaking;
  const Message news("changes.source_changed", "The source, {source}, has changed: {cause}.",
                     input.table.whole->Describe(), alteration.cause);
  if (breaks && input.on_schema_change == OnSchemaChange::kFail) {
    Error error(ErrorKind::kFailed,
                news.Then(Message(
                    "changes.source_changed_advice",
                    "For a renamed or dropped column, set 'renamed' or 'on_missing_column: default' on the write. "
                    "Otherwise run with --full-refresh to resnapshot, or set 'on_schema_change: rebuild'.")));
    throw Error(error.InNode(input.node).About("changes"));
  }
  rebuilds = rebuilds || breaks;
  warnings.push_back(
      {input.node, news.Then(breaks ? Message("changes.target_rebuilt", "The target is rebuilt from a new snapshot.")
                                    : Message("changes.target_resnapshotted",
                                              "The target is brought up to date from a new snapshot."))});
  StartOver(Due::kSnapshot);
}

void Group::Resume(const cursors::CursorBook& book) {
  std::vector<const cursors::Cursor*> stored;
  bool lacks_some = false;
  for (const GroupWrite& write : writes) {
    for (const cursors::Cursor* cursor : write.cursors) {
      const bool has_checkpoint = !refreshes && !cursor->state.log.empty();
      lacks_some = lacks_some || !has_checkpoint;
      if (has_checkpoint) stored.push_back(cursor);
      for (const Message& message : cursor->warnings) warnings.push_back({cursor->state.owner.input, message});
    }
    if (!write.Adopts() || SparesOtherPeriods(write.target().request())) continue;
    warnings.push_back({write.node, Message("changes.target_has_rows",
                                            "There are already rows in {table}. Those whose keys the source lacks "
                                            "stay, unless you run with --full-refresh.",
                                            write.target().Describe())});
  }
  if (!stored.empty()) GoOnFrom(*this, stored);
  if (lacks_some && due != Due::kSnapshot) StartOver(Due::kSnapshot);
  const auto blank = std::ranges::find_if(inputs, &ChangeFeed::IsBlank);
  const auto was_loaded = [&](const GroupWrite& write) { return book.HasStored(*write.cursors[0]); };
  if (!stored.empty() || blank == inputs.end() || (refreshes && std::ranges::any_of(writes, was_loaded))) return;
  AwaitFirstRow((*blank)->node);
}

void Group::AwaitFirstRow(const std::string& node) {
  due = Due::kFirstRow;
  warnings.push_back(
      {node, Message("changes.no_document",
                     "There is no document or row yet, so the columns are not known and nothing is loaded.")});
}

std::string Group::StateName(const std::string& node, const std::string& name) const {
  return fmt::format("{}.{}", std::ranges::find(nodes, node) - nodes.begin(), name);
}

Path Group::IndexPath(const std::string& of_generation) const {
  return SlotFolder(environment.workspace, inputs[0]->channel.slot) / (of_generation + ".db");
}

}  // namespace millrace::changes
