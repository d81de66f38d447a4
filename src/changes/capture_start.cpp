// The part of a capture that takes up where earlier runs ended: their cursors, slots and indexes.

#include <algorithm>

#include "changes/capture.h"
#include "sdk/evaluator.h"

namespace millrace::changes {
namespace {

bool HasWriteWithUndo(const Group& group) {
  return std::ranges::any_of(group.writes, [](const GroupWrite& write) { return write.target().request().keeps_undo; });
}

}  // namespace

void Capture::Resume(bool refreshes, bool repairs) {
  for (Group& group : groups_) {
    group.refreshes = refreshes;
    group.repairs = repairs;
    AsNode(group.inputs[0]->node, [&] { group.Resume(book_); });
  }
  for (Group& group : groups_) {
    for (const std::string& node : group.nodes) groups_by_node_[node] = &group;
  }
}

std::vector<Checkpoint> Capture::CheckpointsOf(const ChangeFeed& input) {
  std::vector<Checkpoint> checkpoints;
  for (const cursors::Cursor* cursor : book_.OfInput(input.node)) {
    if (!cursor->state.log.empty()) checkpoints.push_back(Checkpoint::Parse(cursor->state.log));
  }
  return checkpoints;
}

// Takes up the slot that the cursors name, unless that is another flow's.
void Capture::AdoptSlot(Channel& channel, const Slot& own, const std::vector<Slot>& known) {
  const auto is_anothers = [&](const std::string& name) {
    const auto slot = std::ranges::find(known, name, &Slot::name);
    return slot != known.end() && slot->flow != own.flow && slot->HasFlow(environment_.workspace);
  };
  for (const ChangeFeed* feed : feeds_) {
    const ChangeFeed& input = *feed;
    if (&input.channel != &channel) continue;
    for (const Checkpoint& checkpoint : CheckpointsOf(input)) {
      if (channel.slot.empty() && !is_anothers(checkpoint.slot)) channel.slot = checkpoint.slot;
      if (checkpoint.slot == channel.slot) continue;
      input.group->Resnapshot(input.node, Message("changes.other_flow",
                                                  "Another flow has loaded the target, so this one takes a snapshot."));
    }
  }
}

void Capture::ChooseSlot(Channel& channel, const Slot& own) {
  const std::vector<Slot> known = SlotsOf(environment_.workspace);
  AdoptSlot(channel, own, known);
  for (const Slot& slot : known) {
    const bool is_own =
        slot.flow == own.flow && slot.connection == channel.connection && slot.parameters == own.parameters;
    if (is_own && channel.slot.empty()) channel.slot = slot.name;
  }
  channel.is_slot_new = channel.slot.empty();
  if (channel.is_slot_new) channel.slot = NewSlotName();
  SaveSlot(environment_.workspace, {channel.slot, channel.connection, own.flow, own.file, own.parameters});
}

void Capture::StartGroup(Group& group) {
  if (group.due == Group::Due::kSnapshot || group.due == Group::Due::kFirstRow) return;
  for (const LogFeed& input : inputs_) {
    if (input.group != &group) continue;
    AsNode(input.node,
           [&] { input.channel.log->RequireKept(input.channel.slot, input.table, input.position, input.receipt); });
  }
  if (!group.needs_index) return;
  group.index = live::Store::Open(group.IndexPath(group.generation), group.step, environment_.stop);
  if (group.index) return;
  group.Resnapshot(group.inputs[0]->node,
                   Message("changes.index_lost",
                           "The index in .millrace/changes is missing or out of step, so a new snapshot rebuilds it."));
}

void Capture::RemoveUnusedIndexes() {
  for (const Channel* channel : UsedChannels()) {
    std::error_code error;
    for (const auto& entry :
         std::filesystem::directory_iterator(SlotFolder(environment_.workspace, channel->slot), error)) {
      const Path& path = entry.path();
      if (path.extension() == ".db" && std::ranges::count(groups_, path.stem().string(), &Group::generation) == 0)
        live::Store::Remove(path);
    }
  }
}

bool Capture::KeepsUndo() const { return std::ranges::any_of(groups_, HasWriteWithUndo); }

void Capture::ResnapshotUndone() {
  for (Group& group : groups_) {
    if (!HasWriteWithUndo(group) || group.due == Group::Due::kSnapshot || group.due == Group::Due::kFirstRow) continue;
    group.routine_cause =
        Message("changes.undone", "The flow's latest load has been undone, so it takes a new snapshot.");
    group.StartOver(Group::Due::kSnapshot);
  }
}

void Capture::Start(const Slot& own, bool is_complete, bool follows) {
  is_complete_ = is_complete;
  follows_ = follows;
  for (Channel& channel : channels_) {
    channel.present = channel.log->End();
    ChooseSlot(channel, own);
  }
  if (!polled_.empty()) ChooseSlot(local_, own);
  for (const auto& feed : polled_) AsNode(feed->node, [&] { feed->Start(follows); });
  if (is_complete) RemoveUnusedIndexes();
  for (Group& group : groups_) {
    if (!group.routine_cause.empty() && environment_.log) environment_.log(group.routine_cause);
    StartGroup(group);
  }
}

}  // namespace millrace::changes
