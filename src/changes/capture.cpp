#include "changes/capture.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/clock.h"
#include "changes/group_tracking.h"
#include "sdk/evaluator.h"

namespace millrace::changes {
namespace {

using Due = Group::Due;

bool IsBehind(const std::unique_ptr<PolledFeed>& feed) {
  return feed->group->due != Due::kFirstRow && feed->HasBacklog();
}

bool HasIntactFiles(const Group& group) {
  return std::ranges::all_of(group.writes, [](const GroupWrite& write) {
    return write.export_cursors() == nullptr || write.export_cursors()->IsIntact();
  });
}

}  // namespace

Channel& Capture::ChannelFor(const std::string& connection, const std::function<std::unique_ptr<ChangeLog>()>& open) {
  const auto found = std::ranges::find(channels_, connection, &Channel::connection);
  return found != channels_.end() ? *found : channels_.emplace_back(connection, open());
}

PolledFeed& Capture::AddPolledFeed(const std::string& node, std::shared_ptr<VersionLog> versions) {
  if (versions) {
    polled_.push_back(std::make_unique<VersionFeed>(node, local_, std::move(versions)));
  } else {
    polled_.push_back(std::make_unique<ComparedFeed>(node, local_));
  }
  feeds_.push_back(polled_.back().get());
  return *polled_.back();
}

ChangeFeed* Capture::FeedOf(const std::string& node) {
  const auto found = std::ranges::find(feeds_, node, &ChangeFeed::node);
  return found == feeds_.end() ? nullptr : *found;
}

std::vector<Channel*> Capture::UsedChannels() {
  std::vector<Channel*> used;
  for (Channel& channel : channels_) used.push_back(&channel);
  if (!polled_.empty()) used.push_back(&local_);
  return used;
}

Group* Capture::GroupOf(const std::string& node) {
  const auto found = groups_by_node_.find(node);
  return found == groups_by_node_.end() ? nullptr : found->second;
}

void Capture::BeginPass() {
  for (Group& group : groups_) {
    const bool forgets = group.refreshes || group.rebuilds;
    group.draft = {forgets ? Memory() : group.memory};
    group.DraftDependencies();
    if (IsLoading(group)) group.DraftCommitTime();
    if (group.index && IsLoading(group)) group.index->Begin();
  }
}

std::vector<std::string> Capture::Slots() {
  std::vector<std::string> names;
  for (const Channel* channel : UsedChannels()) names.push_back(channel->slot);
  return names;
}

bool Capture::IsSnapshotDue() const { return std::ranges::count(groups_, Due::kSnapshot, &Group::due) > 0; }

void Capture::ResnapshotLinked() {
  if (std::ranges::all_of(groups_, [](const Group& group) { return group.due == Due::kSnapshot; })) return;
  using Link = std::pair<std::string, std::string>;  // A connection, and a table of it.
  std::map<const Group*, std::set<Link>> own;
  std::map<const Group*, std::set<Link>> parents;
  for (const Group& group : groups_) {
    for (const GroupWrite& write : group.writes) {
      TableLinks links;
      AsNode(write.node, [&] { links = write.target().Links(); });
      own[&group].emplace(write.target().config().name, links.name);
      for (const std::string& parent : links.parents) parents[&group].emplace(write.target().config().name, parent);
    }
  }
  const auto refers = [&](const Group& child, const Group& parent) {
    return std::ranges::any_of(parents[&child], [&](const Link& link) { return own[&parent].contains(link); });
  };
  std::vector<const Group*> due;
  for (const Group& group : groups_) {
    if (group.due == Due::kSnapshot) due.push_back(&group);
  }
  for (std::size_t i = 0; i < due.size(); ++i) {
    for (Group& group : groups_) {
      if (group.due == Due::kSnapshot || group.due == Due::kFirstRow) continue;
      if (!refers(group, *due[i]) && !refers(*due[i], group)) continue;
      group.Resnapshot(group.inputs[0]->node,
                       Message("changes.linked_snapshot",
                               "A foreign key links its target with one that takes a snapshot, so it takes one too."));
      due.push_back(&group);
    }
  }
}

void Capture::BeginSnapshot() {
  ResnapshotLinked();
  for (Channel& channel : channels_) SetReader(channel, nullptr);
  is_snapshotting_ = true;
  for (Channel& channel : channels_) {
    std::vector<LogFeed*> inputs;
    std::vector<const LoggedTable*> tables;
    for (LogFeed& input : inputs_) {
      if (&input.channel != &channel || input.group->due != Due::kSnapshot) continue;
      AsNode(input.node, [&] { input.receipt = channel.log->Enrol(channel.slot, input.table); });
      inputs.push_back(&input);
      tables.push_back(&input.table);
    }
    if (inputs.empty()) continue;
    AsNode(inputs[0]->node, [&] {
      const std::string position = channel.log->BeginSnapshot(channel.slot, tables);
      for (LogFeed* input : inputs) input->position = position;
    });
  }
  for (const auto& feed : polled_) {
    if (feed->group->due == Due::kSnapshot) AsNode(feed->node, [&] { feed->BeginSnapshot(); });
  }
  LookAtTables();
}

void Capture::AbandonSnapshot() noexcept {
  for (Group& group : groups_) group.index.reset();
  if (local_.is_slot_new) ForgetSlot(environment_.workspace, {local_.slot});
  for (Channel& channel : channels_) {
    try {
      channel.log->EndSnapshot();
      if (!channel.is_slot_new) continue;
      channel.log->Release(channel.slot);
      ForgetSlot(environment_.workspace, {channel.slot});
    } catch (const std::exception&) {
      continue;  // The next run finds it, and `millrace slots` shows it.
    }
  }
}

void Capture::SetReader(Channel& channel, std::unique_ptr<LogReader> reader) {
  const std::scoped_lock lock(readers_mutex_);
  channel.reader.swap(reader);
  has_opened_readers_ = false;
}

LogReader::Range Capture::RangeOf(const Channel& channel) {
  LogReader::Range range{.present = channel.present};
  for (const LogFeed& input : inputs_) {
    if (&input.channel != &channel || input.group->due == Due::kFirstRow) continue;
    range.starts[&input.table] = input.position;
    if (input.group->keeps_history)
      range.versioned[&input.table] =
          input.group->versions == Group::Versions::kByKey || LeadsVersions(*input.group, input);
    // A write that is ahead of another must not be taken back.
    for (const Checkpoint& checkpoint : CheckpointsOf(input)) {
      const std::string position = channel.log->Locate(checkpoint.position);
      if (position > input.position) range.least = std::max(range.least, position);
    }
    // The next checkpoint has the table's new columns, so no row with the old ones may be left for later.
    if (!input.table.new_names.empty() || !input.table.old_types.empty())
      range.least = std::max(range.least, channel.present);
  }
  if (!follows_) range.until = std::max(channel.present, range.least);
  return range;
}

void Capture::OpenReaders() {
  for (Channel& channel : channels_) {
    if (channel.reader) continue;
    const LogReader::Range range = RangeOf(channel);
    if (range.starts.empty()) continue;
    const auto is_read = [&](const LogFeed& input) { return range.starts.contains(&input.table); };
    const std::string& node = std::ranges::find_if(inputs_, is_read)->node;
    AsNode(node, [&] {
      SetReader(channel, std::make_unique<LogReader>(*channel.log, channel.slot, range, is_complete_, environment_));
    });
    Acknowledge();
  }
  const std::scoped_lock lock(readers_mutex_);
  has_opened_readers_ = true;
}

void Capture::Distribute(Group& group) {
  if (group.due == Due::kFirstRow) return;
  std::vector<LogFeed*> logged;
  for (LogFeed& input : inputs_) logged.push_back(&input);
  std::erase_if(logged, [&](const LogFeed* input) { return input->group != &group; });
  for (const LogFeed* input : logged) {
    const TableChanges* changes = input->changes();
    if (changes == nullptr) continue;
    if (changes->alteration.kind != Alteration::Kind::kFollowed) LookAtTables();
    group.FollowAlteration(*input, changes->alteration);
  }
  const Due after_emptying = group.inputs.size() == 1 ? Due::kRestart : Due::kSnapshot;
  for (LogFeed* input : logged) {
    TableChanges* changes = input->changes();
    if (changes == nullptr || group.due == Due::kSnapshot) continue;
    AsNode(input->node, [&] { changes->Complete(input->table); });
    if (group.due == Due::kNothing) group.due = Due::kChanges;
    group.committed = std::max(group.committed, input->channel.batch->latest);
    if (!input->Widen())
      group.FollowAlteration(
          *input, {Alteration::Kind::kUnlogged, Message("changes.key_retyped", "its key is now of another type")});
    if (changes->was_emptied() && group.due != Due::kSnapshot) group.StartOver(after_emptying);
  }
  if (group.due == Due::kSnapshot) return;
  for (LogFeed* input : logged) {
    if (input->channel.batch) input->position = std::max(input->position, input->channel.batch->position);
  }
}

void Capture::TakeBatch() {
  OpenReaders();
  for (Channel& channel : channels_) {
    channel.batch.reset();
    if (channel.reader) channel.batch = channel.reader->Take();
  }
  for (Group& group : groups_) Distribute(group);
  for (const auto& feed : polled_) {
    const Due due = feed->group->due;
    if (due == Due::kNothing || due == Due::kChanges) AsNode(feed->node, [&] { feed->Poll(); });
  }
}

bool Capture::RereadPlainInputs() {
  bool has_any = false;
  for (Group& group : groups_) {
    has_any = has_any || (group.has_plain_inputs && group.due == Due::kFirstRow);
    if (!group.has_plain_inputs || group.due != Due::kNothing) continue;
    group.due = Due::kChanges;
    has_any = group.reads_plain_inputs = true;
  }
  return has_any;
}

bool Capture::CatchUpWithClock() {
  bool has_moved = false;
  for (Group& group : groups_) {
    if (group.due != Due::kNothing || !group.dependencies.contains(kTimeOfDay)) continue;
    std::string now = group.find_dependencies()[kTimeOfDay];
    if (now == group.dependencies[kTimeOfDay]) continue;
    group.dependencies[kTimeOfDay] = std::move(now);
    group.StartOver(Due::kSnapshot);
    has_moved = true;
  }
  return has_moved;
}

void Capture::Outdate(const Outdated& outdated) {
  if (Group* group = GroupOf(outdated.node)) group->Outdate(outdated.node, outdated.dependency);
}

bool Capture::IsLoading(const Group& group) const {
  return is_snapshotting_ ? group.due == Due::kSnapshot : group.due == Due::kChanges || group.due == Due::kRestart;
}

std::vector<std::string> Capture::DueWrites() const {
  std::vector<std::string> writes;
  for (const Group& group : groups_) {
    for (const GroupWrite& write : group.writes) {
      if (IsLoading(group)) writes.push_back(write.node);
    }
  }
  return writes;
}

std::optional<std::int64_t> Capture::ChangeCount(const std::string& node) {
  const ChangeFeed* input = FeedOf(node);
  return input == nullptr ? std::nullopt : input->ChangeCount();
}

std::optional<Micros> Capture::Oldest() const {
  const std::scoped_lock lock(readers_mutex_);
  Micros oldest = 0;
  bool is_known = true;
  for (const Channel& channel : channels_) {
    const std::optional<Micros> time = channel.reader ? channel.reader->Oldest() : std::nullopt;
    is_known = is_known && (time.has_value() || (!channel.reader && has_opened_readers_));
    if (time && *time != 0 && (oldest == 0 || *time < oldest)) oldest = *time;
  }
  return is_known || oldest != 0 ? std::optional(oldest) : std::nullopt;
}

void Capture::AwaitChanges(Micros patience) {
  for (const Group& group : groups_) {
    if (group.index) group.index->Rest();
  }
  const bool has_one_reader = channels_.size() == 1 && channels_.front().reader;
  has_one_reader ? channels_.front().reader->AwaitChanges(patience) : Pause(patience, environment_.stop);
}

bool Capture::HasBacklog() const {
  return std::ranges::any_of(polled_, IsBehind) || std::ranges::any_of(channels_, [](const Channel& channel) {
           return channel.reader && channel.reader->HasBatch();
         });
}

void Capture::Prepare() {
  // A script's file may have been edited between the start and this batch's reading it.
  for (const Group& group : groups_) {
    if (!IsLoading(group)) continue;
    group.RequireSameDependencies();
    for (const GroupWrite& write : group.writes) {
      if (ExportCursors* cursors = write.export_cursors()) cursors->PrepareBatch(group.IsWhole());
    }
  }
  for (Group& group : groups_) {
    if (group.index && IsLoading(group)) group.index->Commit(group.step + 1);
  }
  for (Channel* channel : UsedChannels()) channel->is_slot_new = false;
}

void Capture::Confirm() {
  for (Group& group : groups_) {
    if (!IsLoading(group)) continue;
    StoreExportCursors(group);
    NoteStored(group);
    for (ChangeFeed* input : group.inputs) input->EndSnapshot();
    if (group.IsWhole()) {
      live::Store::Remove(group.IndexPath(group.generation));
      group.generation = group.new_generation;
    }
    if (group.index) group.index->Confirm();
    ++group.step;
    group.memory = group.draft.memory;
    group.due = Due::kNothing;
    group.reads_plain_inputs = group.refreshes = group.repairs = group.rebuilds = false;
    group.committed = 0;
  }
  for (Channel& channel : channels_) {
    channel.batch.reset();
    if (channel.reader) channel.reader->Confirm();
    if (is_snapshotting_) channel.log->EndSnapshot();
  }
  is_snapshotting_ = false;
  Acknowledge();
}

void Capture::StoreExportCursors(const Group& group) {
  for (const GroupWrite& write : group.writes) {
    if (write.export_cursors() == nullptr) continue;
    AsNode(write.node, [&] { write.target().MoveCursors(book_.UpdateFor(write.node, false))->Commit(); });
  }
}

void Capture::NoteStored(const Group& group) {
  for (const GroupWrite& write : group.writes) book_.NoteStored(write.node);
  for (ChangeFeed* input : group.inputs) input->stored = input->position;
}

void Capture::Acknowledge() {
  for (Channel& channel : channels_) {
    std::optional<std::string> least;
    for (const LogFeed& input : inputs_) {
      if (&input.channel == &channel && input.group->due != Due::kFirstRow)
        least = std::min(least.value_or(input.stored), input.stored);
    }
    if (channel.reader && least && is_complete_) channel.reader->Acknowledge(*least);
  }
}

void Capture::SavePositions() {
  std::vector<const Group*> moved;
  std::vector<std::shared_ptr<Transaction>> transactions;
  for (const Group& group : groups_) {
    const auto has_moved = [](const ChangeFeed* input) { return input->position != input->stored; };
    if (group.due != Due::kNothing || std::ranges::none_of(group.inputs, has_moved) || !HasIntactFiles(group)) continue;
    moved.push_back(&group);
    for (const GroupWrite& write : group.writes) {
      AsNode(write.node, [&] {
        std::shared_ptr<Transaction> transaction = write.target().MoveCursors(book_.UpdateFor(write.node, false));
        if (std::ranges::count(transactions, transaction) == 0) transactions.push_back(std::move(transaction));
      });
    }
  }
  for (const auto& transaction : transactions) transaction->Prepare();
  for (const auto& transaction : transactions) transaction->Commit();
  for (const Group* group : moved) NoteStored(*group);
  Acknowledge();
}

void Capture::LookAtTables() {
  for (Channel& channel : channels_) {
    if (channel.log->HaveTablesChanged()) throw TablesChanged();
  }
  if (!is_snapshotting_ && !std::ranges::all_of(groups_, HasIntactFiles)) throw TablesChanged();
}

void Capture::LookAtDependencies() const {
  for (const Group& group : groups_) group.RequireSameDependencies();
}

std::optional<std::int64_t> Capture::RetainedBytes() {
  std::optional<std::int64_t> total;
  for (Channel& channel : channels_) {
    if (const auto bytes = channel.log->RetainedBytes(channel.slot)) total = total.value_or(0) + *bytes;
  }
  return total;
}

bool Capture::HasTargetWith(bool Capabilities::* capability) const {
  return std::ranges::any_of(groups_, [&](const Group& group) {
    return std::ranges::any_of(group.writes,
                               [&](const GroupWrite& write) { return write.target().capabilities().*capability; });
  });
}

bool Capture::HasEnded() const {
  return !IsSnapshotDue() && std::ranges::none_of(polled_, IsBehind) &&
         std::ranges::all_of(channels_,
                             [](const Channel& channel) { return !channel.reader || channel.reader->HasEnded(); });
}

void Capture::Finish() {
  for (Channel& channel : channels_) {
    if (channel.reader) channel.reader->Finish();
  }
}

std::vector<NodeMessage> Capture::Warnings() const {
  std::vector<NodeMessage> all;
  for (const Group& group : groups_) std::ranges::copy(group.warnings, std::back_inserter(all));
  return all;
}

std::vector<NodeMessage> Capture::TakeWarnings() {
  std::vector<NodeMessage> all = Warnings();
  for (Group& group : groups_) group.warnings.clear();
  return all;
}

}  // namespace millrace::changes
