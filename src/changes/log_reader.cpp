#include "changes/log_reader.h"

#include <algorithm>
#include <ranges>

#include "base/clock.h"

namespace millrace::changes {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t kBatchBytes = std::size_t{32} << 20;
constexpr std::size_t kSpillBytes = 2 * kBatchBytes;

}  // namespace

LogReader::LogReader(ChangeLog& log, const std::string& slot, Range range, bool is_complete,
                     const Environment& environment)
    : range_(std::move(range)),
      folder_(environment.ScratchFolder()),
      on_stop_(environment.stop, [this] { stop_.request_stop(); }),
      reached_(std::ranges::min(std::views::values(range_.starts))) {
  stream_ = log.Follow(slot, reached_, is_complete, stop_.get_token());
  reader_ = std::thread([this] {
    try {
      ReadAll();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
      changed_.notify_all();
    }
  });
}

LogReader::~LogReader() {
  stop_.request_stop();
  if (reader_.joinable()) reader_.join();
}

void LogReader::ReadAll() {
  std::string told;
  for (Micros told_at = Now(); !stop_.stop_requested();) {
    std::unique_lock lock(mutex_);
    const auto has_room = [&] { return ready_.size() <= (range_.versioned.empty() ? 0U : 1U) && !IsAtEnd(); };
    changed_.wait_for(lock, stop_.get_token(), milliseconds(500), [&] { return is_finishing_ || has_room(); });
    if (is_finishing_) return;
    const bool reads = has_room();
    const bool tells = acknowledged_ != told || std::abs(Now() - told_at) > kMicrosPerSecond;
    told = acknowledged_;
    lock.unlock();
    if (tells) {
      stream_->Acknowledge(told);
      told_at = Now();
    }
    if (reads) stream_->Read(*this);
  }
}

std::unique_ptr<ChangeSet> LogReader::Take() {
  std::unique_lock lock(mutex_);
  const auto is_due = [&] { return !ready_.empty() || failure_ || IsAtEnd(); };
  // A pass without a batch would store the table's new columns with a position that has rows of the old ones ahead.
  while (reached_ < range_.least && !is_due() && !stop_.stop_requested()) {
    is_wanted_ = true;
    changed_.wait_for(lock, stop_.get_token(), milliseconds(100), is_due);
    is_wanted_ = false;
  }
  if (!range_.until.empty()) {
    changed_.wait(lock, stop_.get_token(), is_due);
  } else if (!is_between_) {
    is_wanted_ = true;
    changed_.wait_for(lock, stop_.get_token(), milliseconds(100), is_due);
    is_wanted_ = false;
  }
  ThrowIfStopped(stop_.get_token());
  if (ready_.empty() && failure_) std::rethrow_exception(failure_);
  if (ready_.empty() && is_between_ && reached_ >= range_.least) Cut();
  if (ready_.empty()) return nullptr;
  std::unique_ptr<ChangeSet> taken = std::move(ready_.front());
  ready_.pop_front();
  taken_oldest_ = taken->oldest;
  changed_.notify_all();
  return taken;
}

void LogReader::AwaitChanges(Micros patience) {
  std::unique_lock lock(mutex_);
  is_awaited_ = true;
  changed_.wait_for(lock, stop_.get_token(), std::chrono::microseconds(patience),
                    [&] { return !ready_.empty() || failure_ || (is_between_ && !open_->tables.empty()); });
  is_awaited_ = false;
}

bool LogReader::HasBatch() {
  const std::scoped_lock lock(mutex_);
  return !ready_.empty();
}

bool LogReader::HasEnded() {
  const std::scoped_lock lock(mutex_);
  return IsAtEnd() && ready_.empty() && open_->tables.empty() && taken_to_ == reached_;
}

void LogReader::Confirm() {
  const std::scoped_lock lock(mutex_);
  taken_oldest_ = 0;
}

std::optional<Micros> LogReader::Oldest() {
  const std::scoped_lock lock(mutex_);
  if (taken_oldest_ != 0) return taken_oldest_;
  for (const std::unique_ptr<ChangeSet>& batch : ready_) {
    if (batch->oldest != 0) return batch->oldest;
  }
  return open_->oldest != 0 || reached_ >= range_.present ? std::optional(open_->oldest) : std::nullopt;
}

void LogReader::Acknowledge(const std::string& position) {
  const std::scoped_lock lock(mutex_);
  acknowledged_ = position;
}

void LogReader::Finish() {
  {
    const std::scoped_lock lock(mutex_);
    is_finishing_ = true;
    changed_.notify_all();
  }
  reader_.join();
  if (failure_) return;  // It concerns what nobody has asked for.
  stream_->Acknowledge(acknowledged_);
  stream_->Finish();
}

void LogReader::Cut() {
  taken_to_ = open_->position = reached_;
  if (!JoinLastBatch()) ready_.push_back(std::move(open_));
  open_ = std::make_unique<ChangeSet>();
  bytes_ = 0;
  has_spilled_ = is_wanted_ = false;
  changed_.notify_all();
}

bool LogReader::JoinLastBatch() {
  if (range_.versioned.empty() || ready_.empty()) return false;
  ChangeSet& last = *ready_.back();
  std::size_t bytes = bytes_;
  for (const TableChanges& changes : std::views::values(last.tables)) bytes += changes.bytes();
  const auto fits = [&](const auto& entry) {
    const auto held = last.tables.find(entry.first);
    return held == last.tables.end() || held->second.CanAbsorb(entry.second);
  };
  const auto stands_alone = [&](const auto& entry) {
    return !entry.second && (last.tables.contains(entry.first) || open_->tables.contains(entry.first));
  };
  if (bytes >= kBatchBytes || std::ranges::any_of(range_.versioned, stands_alone) ||
      !std::ranges::all_of(open_->tables, fits))
    return false;
  last.tables.merge(open_->tables);
  for (auto& [table, changes] : open_->tables) last.tables.at(table).Absorb(changes);
  last.position = open_->position;
  last.latest = std::max(last.latest, open_->latest);
  if (last.oldest == 0) last.oldest = open_->oldest;
  return true;
}

bool LogReader::HasVersionedChanges() const {
  return std::ranges::any_of(range_.versioned, [&](const auto& entry) { return open_->tables.contains(entry.first); });
}

TableChanges& LogReader::ChangesOf(const LoggedTable& table) {
  is_between_ = false;
  if (commit_time_ == 0) commit_time_ = Now();
  open_->latest = std::max(open_->latest, commit_time_);
  if (open_->oldest == 0) open_->oldest = commit_time_;
  return open_->tables.try_emplace(&table, table, folder_).first->second;
}

bool LogReader::Wants(const LoggedTable& table) {
  const auto start = range_.starts.find(&table);
  return start != range_.starts.end() && reached_ >= start->second && !is_past_end_;
}

void LogReader::Change(const LoggedTable& table, std::optional<Packed> before, std::optional<Packed> after,
                       const std::string& hint) {
  const std::scoped_lock lock(mutex_);
  TableChanges& changes = ChangesOf(table);
  bytes_ -= changes.bytes();
  changes.Add(before, after, hint, commit_time_);
  bytes_ += changes.bytes();
  if (bytes_ < kSpillBytes) return;
  for (TableChanges& each : std::views::values(open_->tables)) each.Spill();
  bytes_ = 0;
  has_spilled_ = true;
}

void LogReader::Empty(const LoggedTable& table) {
  const std::scoped_lock lock(mutex_);
  TableChanges& changes = ChangesOf(table);
  bytes_ -= changes.bytes();
  changes.Empty();
}

void LogReader::Note(const LoggedTable& table, Alteration alteration) {
  const std::scoped_lock lock(mutex_);
  Alteration& worst = ChangesOf(table).alteration;
  if (alteration.kind > worst.kind) worst = std::move(alteration);
}

void LogReader::Reload(const LoggedTable& table, const Message& cause) {
  Note(table, {Alteration::Kind::kUnlogged, cause});
}

void LogReader::Replace(const LoggedTable& table) { Note(table, {Alteration::Kind::kBreaking, TableReplaced()}); }

void LogReader::Reach(const std::string& position, Micros time) {
  const std::scoped_lock lock(mutex_);
  if (is_past_end_) return;
  if (position > reached_) reached_ = position;
  commit_time_ = time;
  is_between_ = true;
  is_past_end_ = IsAtEnd();
  if (is_past_end_ || (is_awaited_ && !open_->tables.empty())) changed_.notify_all();
  if ((is_wanted_ || has_spilled_ || bytes_ >= kBatchBytes || HasVersionedChanges()) && reached_ >= range_.least) Cut();
}

}  // namespace millrace::changes
