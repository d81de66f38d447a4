#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cursors/feed.h"
#include "live/kept_input.h"

namespace millrace::live {

// How many of a table's rows one batch changes.
struct RowCounts {
  std::int64_t before = 0;
  std::int64_t inserted = 0;
  std::int64_t updated = 0;
};

// What one batch does to the rows of a table.
struct RowChanges {
  // The rows that are new or differ, or all rows of a snapshot. A column that earlier rows had is added as NULL.
  // Where a batch is known to bring none, this is a kEmpty step.
  Rel rows;
  // Rows that can be read again: the keys that no row has any more, or for rows without a key one whole row for each
  // copy that is gone.
  std::optional<Rel> deleted;
  std::int64_t deleted_count = 0;
  std::optional<RowCounts> counts;  // Known where the rows are kept, unless the batch is a snapshot.
};

// How the rows of a table are told apart.
struct RowIdentity {
  std::vector<Expr> key;    // Over the rows' columns. It is empty for a multiset.
  bool is_unique = false;   // True if it is known that no two rows have one key.
  bool may_repeat = false;  // True if the write itself deals with several rows that have one key.
  bool needs_counts =
      false;  // True if the rows are to be kept, for RowChanges::counts, even where their key needs none.
};

// Keeps the rows, to find those that differ. Throws if two have one key.
RowChanges CompareRows(Context& context, const StateName& name, const StepInput& input, const RowIdentity& identity);

// For rows whose columns at `key` are a feed's, in the order of `keys`. That needs no state.
RowChanges PassRows(const Context& context, const StepInput& input, const std::vector<std::size_t>& key,
                    const cursors::KeyChanges& keys);

// The rows that differ, and those that are gone, as a script sees them. After the input's columns they have `i`, `u` or
// `d`, and the row as it was, packed.
Changes EventsOf(Context& context, KeptInput& kept, const Schema& schema, bool repeats_all);

}  // namespace millrace::live
