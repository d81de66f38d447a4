#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/type.h"
#include "live/blocks.h"

namespace millrace::live {

// What a store records about one named piece of state.
struct Holding {
  std::vector<TreeId> trees;
  Type columns{Kind::kStruct};     // Every column that its rows have ever had, in their stored order.
  std::vector<std::string> notes;  // What its owner has settled, and compares in each batch.
  std::int64_t row_count = 0;
  std::int64_t key_count = 0;  // The count of distinct keys in its index, when that was last built.
  std::int64_t bytes = 0;      // An estimate.
};

struct Catalog {
  std::map<std::string, Holding> holdings;
  TreeId next_tree = 1;
};

// The state of some nodes, in a SQLite file. A batch adds whole trees to the file, and holds its edits of earlier trees
// in memory. Commit stores those edits as one record, just before the targets commit, and Confirm applies them
// afterwards. So the file can be opened at the step before the batch or after it, whichever the targets have reached.
class Store {
 public:
  // Makes an empty store for a snapshot, and begins that batch.
  static std::unique_ptr<Store> Create(const Path& path, const std::stop_token& stop);
  // Opens a store as it was after that step. Null if the file is missing, damaged or of another step or version.
  static std::unique_ptr<Store> Open(const Path& path, std::int64_t step, const std::stop_token& stop);
  // Reads a store's catalog, which is empty if Open would fail, and changes nothing.
  static Catalog Peek(const Path& path);
  static void Remove(const Path& path);

  Store(const Path& path, const std::stop_token& stop);

  // Starts a batch, or starts it again.
  void Begin();
  // With `is_durable`, the step also survives a power loss. Otherwise that may leave the store out of step.
  void Commit(std::int64_t step, bool is_durable = false);
  void Confirm();
  // Does the upkeep that would otherwise delay the next batch. Call it while none is waiting.
  void Rest();
  // Whether the open batch has changed anything.
  bool HasChanged();

  // The catalog as the open batch has it. A tree that it no longer names is dropped with Confirm.
  Catalog& catalog() { return draft_; }
  TreeId NewTree() { return draft_.next_tree++; }
  BlockWriter Write(TreeId new_tree) { return {*blocks_, new_tree}; }
  // Calls `write`, which may read trees and write new ones, on a thread of its own.
  void WriteAside(std::function<void()> write);
  // Starts to send a new store's file to the disk, which leaves less for its commit to wait for. It is for `write`.
  void SyncAside();
  // Waits for those calls, and throws what they have thrown.
  void AwaitWrites();
  Edits& EditsOf(TreeId tree) { return edits_[tree]; }
  // A pass over the tree with the batch's edits. The cursor is valid until the batch ends, and may go to any thread.
  std::unique_ptr<TreeCursor> Read(TreeId tree) const;
  // The same, at the first entry.
  std::unique_ptr<TreeCursor> ReadAll(TreeId tree) const;

 private:
  // Applies or discards the record of a batch that was not confirmed. Returns false if the store is of another step.
  bool Recover(std::int64_t step);
  void DropUnnamedTrees(const Catalog& other, const Catalog& kept);
  void CheckpointAside(std::size_t edit_count);
  void Rollback();

  Path path_;
  sqlite::Database file_;
  std::unique_ptr<Blocks> blocks_;
  Catalog catalog_;
  Catalog draft_;
  std::map<TreeId, Edits> edits_;
  std::optional<std::int64_t> committed_step_;  // Set between Commit and Confirm.
  bool is_new_ = false;
  bool is_open_ = false;             // True inside a transaction of SQLite's.
  bool was_interrupted_ = false;     // True if Open has found a batch that the targets have not committed.
  bool is_log_spent_ = false;        // True if a checkpoint has been started since the last Rest.
  std::size_t unchecked_count_ = 0;  // The edits since the last checkpoint.
  // These are last, so that their threads end first.
  std::future<void> checkpoint_;
  std::future<void> writing_;
};

}  // namespace millrace::live
