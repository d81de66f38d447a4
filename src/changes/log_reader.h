#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "changes/change_set.h"
#include "sdk/environment.h"

namespace millrace::changes {

// Reads a log on a thread of its own, one batch ahead of whoever applies it. Leaving scope drops the connection.
class LogReader final : private ChangeReceiver {
 public:
  // The part of the log to read.
  struct Range {
    std::map<const LoggedTable*, std::string> starts;  // The first position of each table that is wanted.
    std::string least;                                 // No batch ends before this position.
    std::string until;                                 // Where reading may end, not before `least`. Empty for never.
    std::string present;                               // Where the log ended when the run began.
    // No batch has two commits that change one of these tables. It may if they change only those whose
    // value is true, and no key twice.
    std::map<const LoggedTable*, bool> versioned;
  };

  LogReader(ChangeLog& log, const std::string& slot, Range range, bool is_complete, const Environment& environment);
  LogReader(const LogReader&) = delete;
  LogReader& operator=(const LogReader&) = delete;
  ~LogReader() override;

  // Returns the next batch. If the range has an end, this waits for a full batch or for that end. Otherwise it gives
  // what has come, which may be no change, or null. Throws what the log has thrown, after all that came before.
  std::unique_ptr<ChangeSet> Take();
  // Returns once a whole transaction with changes is waiting, or after `patience`.
  void AwaitChanges(Micros patience);
  // Whether a full batch is waiting.
  bool HasBatch();
  // Whether every change up to the range's end has been taken.
  bool HasEnded();
  // Says that the batch which was taken last has been applied.
  void Confirm();
  // The time of the first commit that has not been applied, or 0. Nothing while none has come and the log has not been
  // read up to the range's `present`. Safe from any thread.
  std::optional<Micros> Oldest();
  // These two pass the calls of the same names on to the ChangeStream.
  void Acknowledge(const std::string& position);
  void Finish();

 private:
  void ReadAll();
  void Cut();
  // Adds the open batch, which is one commit, to the last one that is waiting. Returns false if it must stay apart.
  bool JoinLastBatch();
  bool HasVersionedChanges() const;
  bool IsAtEnd() const { return !range_.until.empty() && is_between_ && reached_ >= range_.until; }
  TableChanges& ChangesOf(const LoggedTable& table);
  void Note(const LoggedTable& table, Alteration alteration);

  bool Wants(const LoggedTable& table) override;
  void Change(const LoggedTable& table, std::optional<Packed> before, std::optional<Packed> after,
              const std::string& hint) override;
  void Empty(const LoggedTable& table) override;
  void Reload(const LoggedTable& table, const Message& cause) override;
  void Replace(const LoggedTable& table) override;
  void Reach(const std::string& position, Micros time) override;

  const Range range_;
  const Path folder_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> on_stop_;
  std::unique_ptr<ChangeStream> stream_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::unique_ptr<ChangeSet> open_ = std::make_unique<ChangeSet>();
  std::deque<std::unique_ptr<ChangeSet>> ready_;
  std::size_t bytes_ = 0;  // The memory that the open batch takes.
  std::string reached_;    // The latest position that has been read. Only the reader's thread changes it.
  std::string taken_to_;   // Where the latest batch ended.
  std::string acknowledged_;
  Micros commit_time_ = 0;
  Micros taken_oldest_ = 0;   // ChangeSet::oldest of the batch that is being applied.
  bool is_between_ = true;    // The open batch has only whole transactions.
  bool is_past_end_ = false;  // The range's end is reached, so what a read still brings is left out.
  bool has_spilled_ = false;
  bool is_wanted_ = false;
  bool is_awaited_ = false;
  bool is_finishing_ = false;
  std::exception_ptr failure_;
  std::thread reader_;
};

}  // namespace millrace::changes
