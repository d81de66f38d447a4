#include "cursors/late_commits.h"

#include <algorithm>

#include "base/clock.h"

namespace millrace::cursors {
namespace {

constexpr std::size_t kMostPending = 100;
constexpr const char* kUnseen = "?";

// How long a row may take to commit where transactions cannot be seen. It is real time, since runs that catch up on
// missed ticks have logical times far apart.
constexpr Micros kHold = kMicrosPerSecond * 60 * 15;

// How far a value may lag that is taken just before its transaction shows, as from an application's clock.
std::string MarginOf(const Type& type, const CommitWatch& watch) {
  if (type.kind == Kind::kTimestamp || type.kind == Kind::kTimestampTz) return "15m";
  if (watch.IsExact()) return "";
  return type.HasDate() ? "15m" : "1000";
}

bool Names(const std::vector<std::string>& transactions, const char* name) {
  return std::ranges::count(transactions, name) > 0;
}

}  // namespace

LateCommits::LateCommits(CommitWatch* watch, std::string lookback, const std::vector<const State*>& states)
    : watch_(watch != nullptr && (lookback.empty() || watch->IsExact()) ? watch : nullptr),
      lookback_(std::move(lookback)),
      start_(Now()) {
  const auto waits = [](const State* state) {
    return std::ranges::any_of(state->pending, [](const Pending& entry) { return !entry.transactions.empty(); });
  };
  if (watch_ != nullptr && std::ranges::any_of(states, waits)) open_before_ = watch_->OpenTransactions();
}

bool LateCommits::HasWaited(const Pending& entry) const { return start_ - entry.time >= kHold; }

bool LateCommits::HasEnded(const Pending& entry) const {
  if (entry.transactions.empty()) return true;
  if (watch_ == nullptr || Names(entry.transactions, kUnseen) || Names(open_before_, kUnseen)) return HasWaited(entry);
  return !Names(open_before_, "*") &&
         std::ranges::find_first_of(entry.transactions, open_before_) == entry.transactions.end();
}

Position LateCommits::SafePosition(const State& state) const {
  if (watch_ == nullptr && !lookback_.empty()) return state.cursor;
  Position ended = Order(settled_, state.cursor) < 0 ? settled_ : state.cursor;
  Position waited;
  for (const Pending& entry : state.pending) {
    if (!HasEnded(entry)) continue;
    ended = Later(ended, entry.cursor);
    if (HasWaited(entry)) waited = Later(waited, entry.cursor);
  }
  if (watch_ == nullptr || ended.empty()) return waited;
  return lookback_.empty() ? Later(waited, MoveBack(ended, MarginOf(ended[0].type, *watch_))) : ended;
}

Pending LateCommits::PendingAt(const Position& cursor) {
  if (!end_) end_ = Now();
  if (watch_ == nullptr) return {cursor, {kUnseen}, *end_};
  if (Order(settled_, cursor) >= 0) return {cursor, {}, *end_};
  if (!open_after_) open_after_ = watch_->OpenTransactions();
  return {cursor, *open_after_, *end_};
}

void LateCommits::MoveMark(State& state) {
  const Position safe = SafePosition(state);
  if (Position mark = MoveBack(safe, lookback_); Order(mark, state.mark) > 0) {
    state.mark = std::move(mark);
    state.excludes_mark = false;
  }
  const Position done = Later(safe, state.mark);
  std::erase_if(state.pending, [&](const Pending& entry) { return Order(entry.cursor, done) <= 0; });
  for (Pending& entry : state.pending) {
    if (watch_ != nullptr && HasEnded(entry)) entry.transactions.clear();
  }
  if (Order(state.pending.empty() ? done : state.pending.back().cursor, state.cursor) >= 0) return;
  if (state.pending.size() >= kMostPending) state.pending.pop_back();
  state.pending.push_back(PendingAt(state.cursor));
}

}  // namespace millrace::cursors
