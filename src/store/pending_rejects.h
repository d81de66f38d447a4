#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "store/reject_file.h"
#include "store/run_store.h"

namespace millrace {

// A run's rejected rows, less those that a replay has taken. A row's number is its place among all of them, from 1.
// The rows of a replay that fails or is undone are pending again. What an undone replay has rejected is among those,
// so its own list is empty.
class PendingRejects {
 public:
  PendingRejects(RunStore& store, std::int64_t run);

  // Visits up to `count` pending rows from the one at `offset`, and returns how many are pending in all.
  std::int64_t ForEach(const std::function<void(std::int64_t number, const Reject&)>& visit, std::int64_t offset = 0,
                       std::int64_t count = INT64_MAX) const;
  // The replay that has loaded the row, or 0.
  std::int64_t ReplayOf(std::int64_t number) const { return Find(loaded_, number); }
  // The replay that ended while it was committing the row, so that the row may be in its target, or 0.
  std::int64_t DoubtfulReplayOf(std::int64_t number) const { return Find(doubtful_, number); }

  // Records that `replay` is about to commit these rows.
  void Take(const std::vector<std::int64_t>& numbers, std::int64_t replay);

 private:
  static std::int64_t Find(const std::map<std::int64_t, std::int64_t>& replays, std::int64_t number);

  RunStore& store_;
  std::int64_t run_;
  bool is_withdrawn_ = false;  // True for a replay that is undone.
  std::map<std::int64_t, std::int64_t> loaded_;
  std::map<std::int64_t, std::int64_t> doubtful_;
};

// Another flow that has changed a table since some run.
struct OtherWriter {
  std::string flow;
  std::int64_t last_run = 0;
  bool has_started_afresh = false;  // True if one of its runs has rebuilt the table, or had --full-refresh.
};

// The flows, other than that of `run`, with a later run that has changed `table` and is not undone.
std::vector<OtherWriter> OtherWritersSince(RunStore& store, const RunRecord& run, const LoadRecord& table);

}  // namespace millrace
