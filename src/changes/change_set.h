#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/sqlite.h"
#include "changes/alteration.h"
#include "changes/packed_rows.h"

namespace millrace::changes {

// The net changes that some transactions have made to one table: the last change of each key. Where the key may
// repeat for a while, they are the sum of the changes to each whole row.
class TableChanges {
 public:
  // The last two are the rows that have got new keys, as they were before and as they are, in the same order.
  enum class Which : std::uint8_t { kPresent, kGone, kAll, kMovedFrom, kMovedTo };

  TableChanges(const LoggedTable& table, Path folder)
      : table_(table), key_(KeyOrdinals(table.shape)), folder_(std::move(folder)) {}

  // Adds one change; see ChangeReceiver::Change. `time` is that of its commit.
  void Add(std::optional<Packed> before, std::optional<Packed> after, const std::string& hint, Micros time);
  // Whether Absorb would lose no version of a row, and stay in memory.
  bool CanAbsorb(const TableChanges& later) const;
  // Adds the changes of later transactions.
  void Absorb(TableChanges& later);
  // Forgets all changes so far, since the table was emptied.
  void Empty();
  // Moves what is in memory to a nameless file in the folder.
  void Spill();
  // Ends the adding, and reads the values that the log has left out.
  void Complete(LoggedTable& table);

  // Starts a pass over the rows, of which several may be open at once. A row that is gone has at least its key.
  NextRow Rows(Which which) const;
  // When the last change to each row of Rows(kAll) was committed, in their order. It is 0 for a row that was spilled.
  std::vector<Micros> CommitTimes() const;
  // The count of changes before they were netted.
  std::int64_t change_count() const { return change_count_; }
  std::size_t bytes() const { return bytes_; }
  // Whether any row may have got a new key.
  bool has_moves() const { return has_moves_; }
  bool was_emptied() const { return was_emptied_; }

  Alteration alteration;

 private:
  struct Entry {
    std::string row;
    std::string hint;        // Empty unless the row lacks values; see LoggedTable::Reread.
    std::int64_t count = 0;  // Below 0 for a row that is gone.
    std::int64_t rowid = 0;  // In the spill file.
    Micros time = 0;         // When its last change was committed.
    // The row that this one was under another key. It is kNoOrigin once the key's own row has left, and else empty.
    std::string origin;
  };

  struct Progress {
    std::vector<Entry> page;
    std::size_t next = 0;
    std::int64_t given = 0;  // How many copies of the next entry have been given.
    bool has_ended = false;
  };

  // The entry that a pass has reached, or null at its end.
  const Entry* EntryAt(Progress& at) const;
  std::string KeyOf(Packed row) const;
  Entry& EntryFor(std::string key);
  // Returns the index of the row's entry.
  std::size_t Enter(Packed row, std::int64_t count, const std::string& hint, Micros time);
  void Flush();
  std::vector<Entry> PageAfter(std::int64_t rowid, const char* condition) const;
  static void Fill(LoggedTable& table, const std::vector<Entry*>& entries);

  const LoggedTable& table_;
  std::vector<std::size_t> key_;
  Path folder_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string, std::size_t> indexes_;
  std::int64_t change_count_ = 0;
  std::size_t bytes_ = 0;
  bool was_emptied_ = false;
  bool has_moves_ = false;
  std::unique_ptr<sqlite::Database> file_;
  std::optional<sqlite::Statement> lookup_;
  mutable std::mutex file_mutex_;
};

// One batch: the changes of some whole transactions of one log.
struct ChangeSet {
  std::map<const LoggedTable*, TableChanges> tables;
  std::string position;  // Where the last transaction ends.
  Micros oldest = 0;     // When the first transaction that changed a table committed.
  Micros latest = 0;     // When the last such transaction did.
};

}  // namespace millrace::changes
