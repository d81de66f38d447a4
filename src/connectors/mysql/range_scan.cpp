#include "connectors/mysql/range_scan.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "connectors/mysql/change_log.h"
#include "connectors/mysql/dialect.h"

namespace millrace::mysql {
namespace {

// A range is small enough to wait in memory for those before it, and takes far longer to read than to ask for.
constexpr std::int64_t kRangeRows = 20'000;
constexpr std::int64_t kLeastRanges = 8;
// A server has other clients.
constexpr std::size_t kMostSessions = 4;

using Sessions = std::vector<std::shared_ptr<Session>>;

// Sessions share no snapshot, but those that start while nobody can write the table see it alike. The lock is not
// waited for long, since writers queue behind it. On MySQL 5.7 it would not stop the cascade of a foreign key.
Sessions SessionsOnOneSnapshot(const TableRead& read, std::size_t count) {
  Sessions sessions;
  try {
    Session holder(read.config, Session::Access::kWrite, read.stop);
    if (holder.is_mysql_5()) return {};
    while (sessions.size() < count)
      sessions.push_back(std::make_shared<Session>(read.config, Session::Access::kRead, read.stop));
    // One address may lead to several servers, and a lock on a reader of shared storage does not stop its writer.
    const char* sql = "SELECT @@innodb_read_only + 0, @@hostname, @@port, @@server_id";
    const auto server = holder.Query(sql);
    const auto is_elsewhere = [&](const auto& session) { return session->Query(sql) != server; };
    if (server.at(0).at(0) != "0" || std::ranges::any_of(sessions, is_elsewhere)) return {};
    LockTables(holder, {read.table}, 0, read.stop);
    for (const auto& session : sessions) session->Execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    holder.Execute("UNLOCK TABLES");
    return sessions;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    return {};
  }
}

// A later session must not queue behind an ALTER that itself waits for the first. Returns false if it would.
bool KeepsDefinition(Session& session, const std::string& table) {
  try {
    session.Execute("SET lock_wait_timeout = 1");
    session.Query(fmt::format("SELECT 1 FROM {} LIMIT 1", table));
    return true;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    return false;
  }
}

class RangeScan final : public Scan {
 public:
  RangeScan(TableRead read, Sessions sessions, std::int64_t least, std::int64_t greatest)
      : read_(std::move(read)),
        sessions_(std::move(sessions)),
        session_count_(sessions_.size()),
        least_(least),
        width_(((Int128{greatest} - least) / (read_.row_estimate / kRangeRows)) + 1),
        greatest_(greatest) {}

  std::size_t MostReaders() const override { return session_count_; }

  std::unique_ptr<Reader> NewReader() override {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Session> session = sessions_.empty() ? nullptr : std::move(sessions_.back());
    if (session) sessions_.pop_back();
    return NewRowReader(std::move(session), [this](Session& /*own*/) { return NextRange(); }, read_.columns);
  }

 private:
  std::optional<RowQuery> NextRange() {
    const std::size_t index = next_++;
    const Int128 first = least_ + (width_ * index);
    if (first > greatest_) {
      const std::scoped_lock lock(mutex_);
      sessions_.clear();  // Their locks must not wait for the engine.
      return std::nullopt;
    }
    const auto from = static_cast<std::int64_t>(first);
    const auto to = static_cast<std::int64_t>(std::min<Int128>(first + width_ - 1, greatest_));
    return RowQuery{fmt::format("SELECT {0} FROM {1} WHERE {2} BETWEEN {3} AND {4} ORDER BY {2}", read_.items,
                                read_.table, Dialect().Name(read_.key), from, to),
                    index, Message("mysql.rows_from_key", "Rows count from the key {key}.", from)};
  }

  TableRead read_;
  std::mutex mutex_;
  Sessions sessions_;  // Those that no reader has taken yet.
  std::size_t session_count_;
  Int128 least_;
  Int128 width_;
  Int128 greatest_;
  std::atomic<std::size_t> next_ = 0;
};

}  // namespace

// Half of the threads are left for whatever takes the rows.
std::unique_ptr<Scan> ScanInRanges(const TableRead& read) {
  const std::size_t count = std::min(read.config.environment.threads / 2, kMostSessions);
  if (count < 2 || read.row_estimate < kLeastRanges * kRangeRows) return nullptr;
  Sessions sessions = SessionsOnOneSnapshot(read, count);
  if (sessions.empty()) return nullptr;
  const std::shared_ptr<Session> first = sessions[0];
  const std::vector<std::string> ends =
      first->Query(fmt::format("SELECT min({0}), max({0}) FROM {1}", Dialect().Name(read.key), read.table)).at(0);
  if (ends[0].empty()) return nullptr;
  read.require_same_columns(*first);
  std::erase_if(sessions,
                [&](const auto& session) { return session != first && !KeepsDefinition(*session, read.table); });
  return std::make_unique<RangeScan>(read, std::move(sessions), std::stoll(ends[0]), std::stoll(ends[1]));
}

}  // namespace millrace::mysql
