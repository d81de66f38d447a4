#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "live/context.h"

namespace millrace::live {

// Makes the entries of a table's index from its stored rows. What it returns is valid until its next call.
class IndexKeys {
 public:
  IndexKeys() = default;
  // `key` and `rank` are places among a stored row's cells.
  IndexKeys(std::vector<std::size_t> key, std::optional<std::size_t> rank, bool skips_nulls);

  // The row's key, or nothing if it is not to be looked up.
  std::optional<std::string_view> KeyOf(std::string_view row);
  // The key of the row's entry, which goes on with its rank and its id.
  std::optional<std::string_view> EntryOf(std::string_view id, std::string_view row);
  // The value of an entry, which is the size of its id.
  std::string_view ValueOf(std::string_view id);

 private:
  std::vector<std::size_t> parts_;
  std::optional<std::size_t> rank_;
  bool skips_nulls_ = false;
  std::vector<Cell> cells_;
  Bytes key_;
  Bytes value_;
};

// The rows that a step has had in all batches so far. A row's id is its origin, followed by its place among the rows of
// that origin. A table may have one index, which finds rows by a key.
class KeptTable {
 public:
  struct Definition {
    Schema columns;                   // They are known by their names from one batch to the next.
    std::vector<std::size_t> key;     // The columns by which rows are found.
    std::optional<std::size_t> rank;  // A column that orders the rows of one key.
    bool is_indexed = true;           // False if rows are never looked up, though their keys are compared.
    bool skips_null_keys = false;     // True if a row with NULL in its key is never looked up.
  };
  // One row that a batch has added, removed or changed.
  struct Difference {
    std::string id;
    std::optional<std::string> before;
    std::optional<std::string> after;
  };

  KeptTable(Context& context, StateName name, Definition definition);

  // Takes in a batch, whose rows have the table's columns at `places`. Call it once.
  void Update(const Changes& changes, const std::vector<std::size_t>& places);
  // The same for sorted rows by their origins, and the sorted starts of the other origins that they replace.
  void Update(const std::shared_ptr<Sorter>& rows, const Sorter& replaced, bool is_whole);

  // True if so much has changed that the table was built anew, and `differences` is not filled.
  bool is_rebuilt() const { return is_rebuilt_; }
  const std::vector<Difference>& differences() const { return differences_; }
  bool HasChanged() const { return is_rebuilt_ || !differences_.empty(); }
  // Calls `visit` in the order of ids, also for a table that was rebuilt.
  void ForEachDifference(const std::function<void(const Difference&)>& visit) const;

  const StateName& name() const { return name_; }
  const Schema& columns() const { return definition_.columns; }
  // Where a stored row has each column.
  const std::vector<std::size_t>& cells() const { return cells_; }
  const Holding& holding() const { return *holding_; }
  // How many rows a batch may touch before it is cheaper to go through all of them.
  std::size_t MostTouched() const;

  // The stored form of a row of `batch`.
  std::string_view Encode(const Batch& batch, std::size_t row, const std::vector<std::size_t>& places);
  // The cells of a stored row, in the order of the table's columns. They are valid until the next call.
  const std::vector<Cell>& Split(std::string_view row);
  // The key of a stored row. It is empty if the row is not to be looked up. Valid until the next call.
  std::optional<std::string_view> KeyOf(std::string_view row) { return keys_.KeyOf(row); }
  // The mean count of rows that have one key, as of the last rebuild. This may wait for the index.
  double RowsPerKey() const;

  // Adds the ids of at most `most` rows for each of these sorted keys. Returns false if they are too many in all.
  bool FindIds(const std::vector<std::string>& keys, std::size_t most, std::vector<std::string>& ids) const;
  // The rows with these ids, which this sorts and makes distinct.
  std::shared_ptr<Sorter> Fetch(std::vector<std::string>& ids) const;
  // The rows that `changes` do not name as replaced, by their origins.
  std::shared_ptr<Sorter> RowsLeftBy(const Changes& changes) const;
  // A pass over all rows, by id.
  std::unique_ptr<Entries> ReadAll() const;
  // A cursor over the rows as they were before the batch. Call it before Update.
  std::unique_ptr<TreeCursor> ReadEarlier() const { return store_->Read(holding_->trees[0]); }
  // Trees with the table's columns, and then each row's id.
  Rel Scan(const std::shared_ptr<Sorter>& rows) const;
  Rel ScanAll() const;
  // The rows that differ from the last batch's, with their ids for origins.
  Changes Differing() const;

 private:
  bool HasIndex() const { return definition_.is_indexed && (!definition_.key.empty() || definition_.rank); }
  // Fills `differences_`, unless they are too many.
  bool Compare(const std::shared_ptr<Sorter>& rows, const Sorter& replaced, bool is_whole);
  void ApplyDifferences();
  void Rebuild(const std::shared_ptr<Sorter>& rows, const Sorter& replaced, bool is_whole);

  Context& context_;
  StateName name_;
  Definition definition_;
  Store* store_ = nullptr;
  Holding* holding_ = nullptr;  // Its first tree has the rows, and its second the index.
  std::vector<std::size_t> cells_;
  std::vector<std::size_t> sources_;       // The column of each stored cell, or kAbsent.
  std::optional<TreeId> former_;           // The rows before a rebuild.
  std::shared_ptr<Sorter> sorted_;         // Set after a rebuild from a whole batch: all rows, by their origins.
  std::shared_ptr<Sorter> replaced_rows_;  // The earlier rows under the replaced starts, if they have been read ahead.
  bool is_rebuilt_ = false;
  std::vector<Difference> differences_;

  IndexKeys keys_;
  Bytes row_;
  Packer scratch_;
  std::vector<Cell> stored_;
  std::vector<Cell> split_;
};

// Sorts texts, and removes their repeats.
void MakeSortedSet(std::vector<std::string>& texts);

}  // namespace millrace::live
