#pragma once

#include <memory>
#include <string>
#include <vector>

#include "changes/change_feed.h"

namespace millrace::changes {

// The feed of a table whose database has a log of its changes.
struct LogFeed final : ChangeFeed {
  LogFeed(std::string input, Channel& own_channel, LoggedTable& own_table)
      : ChangeFeed(std::move(input), own_channel), table(own_table) {}

  cursors::Delta Read(cursors::FeedContext& input) override;
  const TableShape& shape() const override { return table.shape; }
  void BringUpToDate(Checkpoint& checkpoint, bool is_flow_unchanged) override;
  Message FollowAlterationSince(const Checkpoint& checkpoint) override;
  void EndSnapshot() override;
  bool IsBlank() const override;
  bool LacksKey() const override {
    return !table.shape.key.empty() && PrimaryKey(table.whole->schema()).empty() && !table.shape.is_key_unique;
  }
  std::optional<std::int64_t> ChangeCount() const override;

  // The table's changes in the channel's batch, or null.
  TableChanges* changes() const;
  // The batch's keys, with the time of each one's last commit in a last column.
  Rel CommitTimes(TreeBuilder& trees) const;
  // A source of the snapshot or of the rows that the changes leave, whichever is due when it is read.
  std::unique_ptr<Source> NewSource() const;

  // Makes the schema hold the batch's changes. Returns whether the key is of the same kind as before.
  bool Widen();

  // The batch's changes of keys, as in Deletes::moved, with the key's columns in this order. Nothing if there are none.
  std::optional<Rel> MovedKeys(const std::vector<std::size_t>& parts, Evaluator& evaluator) const;

  LoggedTable& table;
  // The widened columns that the source has rewritten, until their values are known to have stayed.
  std::vector<std::string> rewritten;
  std::vector<std::string> used;  // The columns that the flow can see. Empty for all.
  bool drops_rows = false;        // True if the input's `where` or `on_error` may leave rows out.
  Schema schema;                  // The columns of the changes. Empty before the first snapshot.

 private:
  void Recall(const Checkpoint& checkpoint) override { RecallTypes(checkpoint.types); }
  Type TravellingTypes() const override;
  // Sets the schema to the table's, with the types that its columns had in earlier batches.
  void RecallTypes(const Type& types);
  // The fields of earlier batches that no document of the snapshot has, and that the targets keep.
  Schema Vanished() const;
  // The keys of the batch's rows that are present or gone.
  Rel KeysOf(TableChanges::Which which, TreeBuilder& trees) const;
};

}  // namespace millrace::changes
