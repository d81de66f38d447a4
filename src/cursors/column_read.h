#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "cursors/cursor.h"
#include "sdk/source.h"

namespace millrace::cursors {

// One read of a source by cursor columns, for all of the writes that it feeds.
class ColumnRead {
 public:
  // The rows that one cursor has not loaded.
  struct Selection {
    std::mutex mutex;
    std::unordered_map<std::uint64_t, std::int64_t> unseen;  // Counts of the remembered rows not met yet.
    std::int64_t passed_over = 0;                            // Rows with no position.
  };
  struct NewRows {
    Rel rows;  // Must be computed just once.
    std::shared_ptr<Selection> selection;
  };

  // `rows` are the source's. The cursor's columns are at `places`, and the input passes on those at `used`.
  ColumnRead(const Rel& rows, const std::vector<std::size_t>& places, const std::vector<std::size_t>& used,
             std::string lookback, Evaluator& evaluator);

  // Puts a cursor after the greatest row that its table holds.
  void Adopt(Cursor& cursor) const;
  // The rows from the earliest mark on, with the columns that are needed. The steps below read these.
  const Rel& Narrow(const std::vector<Cursor*>& cursors);
  // Computes them, and learns what `watch` knows of late commits. It may be null. `filter` is what every row matches.
  void Stage(CommitWatch* watch, const Predicate& filter, bool is_table);

  NewRows Select(Cursor& cursor) const;
  // Moves the cursor past every row, once those of `selection` have been computed.
  void Advance(Cursor& cursor, const Selection& selection) const;

 private:
  // What is known of the transactions around the read.
  struct Commits {
    std::vector<std::string> open_before;
    Position settled;
    std::vector<std::string> open_after;
  };

  std::vector<Expr> Arguments(const Schema& basis) const;
  Expr AtOrPast(const Rel& rows, const std::vector<std::size_t>& places, const Position& mark) const;
  Schema BasisFor(const Cursor& cursor) const;
  Position SafeMark(State& state) const;
  std::optional<std::vector<std::uint64_t>> Remember(const State& state, std::size_t most) const;

  Rel rows_;
  std::vector<std::size_t> source_places_;
  std::vector<std::size_t> kept_;    // The source's columns that `rows_` has, once narrowed.
  std::vector<std::size_t> places_;  // Among those.
  Schema columns_;
  Schema used_;
  Schema key_;
  std::string lookback_;
  Evaluator& evaluator_;
  Position start_;
  Predicate from_start_;
  std::optional<Commits> commits_;
};

}  // namespace millrace::cursors
