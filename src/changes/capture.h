#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "changes/group.h"
#include "changes/polled_feed.h"
#include "changes/slots.h"
#include "cursors/cursor_book.h"

namespace millrace::changes {

// A flow's change capture, from the opening of its tables until they change or a connection is lost. After a failure it
// is of no more use. The planner fills it and resumes it, which changes nothing. A run then starts it, and over and
// over plans and loads the writes that are due, with Prepare before their commit and Confirm after it.
class Capture {
 public:
  explicit Capture(const Environment& environment) : environment_(environment) {}

  // The channel of that connection. `open` is called if there is none yet.
  Channel& ChannelFor(const std::string& connection, const std::function<std::unique_ptr<ChangeLog>()>& open);
  LogFeed& AddFeed(const std::string& node, Channel& channel, LoggedTable& table) {
    LogFeed& feed = inputs_.emplace_back(node, channel, table);
    feeds_.push_back(&feed);
    return feed;
  }
  // Adds the feed of a table with these `versions`, or if they are null that of an input which is compared.
  PolledFeed& AddPolledFeed(const std::string& node, std::shared_ptr<VersionLog> versions);
  Group& AddGroup() { return groups_.emplace_back(environment_); }
  // The cursors of the groups' writes.
  cursors::CursorBook& book() { return book_; }
  // Decides what each group does first, once the book's cursors have been claimed.
  void Resume(bool refreshes, bool repairs);

  // Null if that node is no input whose table has been opened.
  ChangeFeed* FeedOf(const std::string& node);
  // Null if no changes pass through that node, or the capture has not been resumed.
  Group* GroupOf(const std::string& node);
  // Forgets what an earlier attempt at the batch has done.
  void BeginPass();

  // Takes up or makes the slots, and opens the indexes. `own` has all of a slot but its name and connection. With
  // `is_complete`, every output of the flow is being run.
  void Start(const Slot& own, bool is_complete, bool follows);
  std::vector<std::string> Slots();

  bool IsSnapshotDue() const;
  void BeginSnapshot();
  // Gives up the slots that were made for a snapshot which has failed with nothing committed.
  void AbandonSnapshot() noexcept;
  // Takes the next changes of each log.
  void TakeBatch();
  // Makes a batch due for the groups that have inputs without `changes`. Returns whether there are any.
  bool RereadPlainInputs();
  // Makes a snapshot due for the groups whose rows depend on the time of day. Returns whether that has moved for any.
  bool CatchUpWithClock();
  // Makes a snapshot due for the group that has thrown `outdated` in an earlier capture.
  void Outdate(const Outdated& outdated);
  // Whether a write has `undo: true`. An undo takes its position back to where the log may no longer reach, so
  // ResnapshotUndone makes a snapshot due for the groups of such writes.
  bool KeepsUndo() const;
  void ResnapshotUndone();
  std::vector<std::string> DueWrites() const;
  // The count of the batch's changes to that input, unless it reads a snapshot.
  std::optional<std::int64_t> ChangeCount(const std::string& node);
  // When the first change that has not been applied was committed, or 0. Gives nothing until the logs have been read
  // far enough to tell. Safe from any thread.
  std::optional<Micros> Oldest() const;
  // Waits for `patience`, or less if changes come.
  void AwaitChanges(Micros patience);
  // Whether a full batch is waiting.
  bool HasBacklog() const;

  // Commits the indexes, just before the targets commit.
  void Prepare();
  // Moves on past a batch whose writes have committed.
  void Confirm();

  // Stores the positions that have moved with no change to a table, so that the servers can forget that much.
  void SavePositions();
  // Throws TablesChanged if a source's table has been altered, or an export's file touched.
  void LookAtTables();
  // Throws TablesChanged if any dependency of a group but the time of day has changed.
  void LookAtDependencies() const;
  // The bytes of log that the servers keep for the flow, where they keep any.
  std::optional<std::int64_t> RetainedBytes();
  // Whether some target has that capability.
  bool HasTargetWith(bool Capabilities::* capability) const;
  // Whether all that was committed before the start has been applied. That is never so for a run that follows.
  bool HasEnded() const;
  // Returns once the servers have heard how far their logs have been applied.
  void Finish();
  std::vector<NodeMessage> Warnings() const;
  std::vector<NodeMessage> TakeWarnings();

 private:
  // The stored checkpoints of that input's writes.
  std::vector<Checkpoint> CheckpointsOf(const ChangeFeed& input);
  // The channels that have a feed, with or without a log.
  std::vector<Channel*> UsedChannels();
  void AdoptSlot(Channel& channel, const Slot& own, const std::vector<Slot>& known);
  void ChooseSlot(Channel& channel, const Slot& own);
  void StartGroup(Group& group);
  void RemoveUnusedIndexes();
  void StoreExportCursors(const Group& group);
  LogReader::Range RangeOf(const Channel& channel);
  // A foreign key holds between two targets only if they stand at one position, so their snapshots go together.
  void ResnapshotLinked();
  void OpenReaders();
  void SetReader(Channel& channel, std::unique_ptr<LogReader> reader);
  // Decides what the channels' batches make due for a group.
  void Distribute(Group& group);
  bool IsLoading(const Group& group) const;
  void NoteStored(const Group& group);
  void Acknowledge();

  const Environment& environment_;
  mutable std::mutex readers_mutex_;  // Held to replace a channel's reader, and by Oldest.
  std::list<Channel> channels_;
  Channel local_;  // The channel of the polled feeds.
  std::list<LogFeed> inputs_;
  std::vector<std::unique_ptr<PolledFeed>> polled_;
  std::vector<ChangeFeed*> feeds_;  // Those of both kinds.
  cursors::CursorBook book_;
  std::list<Group> groups_;
  std::map<std::string, Group*> groups_by_node_;
  bool is_complete_ = false;
  bool follows_ = false;
  bool has_opened_readers_ = false;  // If so, a channel that has no reader needs none.
  bool is_snapshotting_ = false;
};

}  // namespace millrace::changes
