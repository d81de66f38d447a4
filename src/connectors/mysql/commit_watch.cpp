#include "connectors/mysql/commit_watch.h"

#include <algorithm>

#include "base/clock.h"
#include "base/file.h"

namespace millrace::mysql {
namespace {

// InnoDB renews its list of transactions only when nobody has read that for 100 ms.
constexpr Micros kListRenewal = 110'000;

}  // namespace

bool CanSeeTransactions(Session& session) {
  TextRows appliers;
  return !IsRefused([&] {
    session.Query("SELECT 1 FROM information_schema.INNODB_METRICS LIMIT 1");
    appliers = session.Query(
        "SELECT 1 FROM information_schema.PROCESSLIST WHERE USER = 'system user' AND COMMAND <> 'Daemon' "
        "UNION ALL SELECT 1 FROM DUAL WHERE @@innodb_read_only OR @@read_only NOT IN ('0', 'OFF')");
  }) && appliers.empty();
}

std::vector<std::string> OpenTransactions(Session& session) {
  constexpr int kMostAttempts = 4;
  session.Execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    if (attempt > 0) Sleep(kListRenewal, {});
    // The list is new if it shows this very statement. A prepared XA transaction may have left its session. One that
    // is idle and has only read, as pools leave many, has taken no id or time yet.
    const TextRows rows = session.Query(fmt::format(
        "SELECT trx_query LIKE '%{}%', trx_mysql_thread_id = CONNECTION_ID(), "
        "IF(trx_mysql_thread_id = 0 AND trx_rows_modified > 0, '*', CONCAT(trx_mysql_thread_id, ' ', trx_started)) "
        "FROM information_schema.INNODB_TRX WHERE trx_rows_modified > 0 "
        "OR trx_mysql_thread_id <> 0 AND (trx_query IS NOT NULL OR trx_lock_structs > 0)",
        RandomName()));
    if (std::ranges::none_of(rows, [](const auto& row) { return row[0] == "1"; })) continue;
    std::vector<std::string> open;
    for (const auto& row : rows) {
      if (row[1] != "1") open.push_back(row[2]);
    }
    return open;
  }
  return {"?"};
}

bool AwaitOpenTransactions(Session& session, Micros patience, const std::stop_token& stop) {
  std::vector<std::string> waited_for = OpenTransactions(session);
  for (Micros waited = 0; !waited_for.empty() && waited < patience; waited += kListRenewal) {
    if (waited_for[0] == "?") return false;
    Pause(kListRenewal, stop);
    const std::vector<std::string> open = OpenTransactions(session);
    if (std::ranges::count(open, "*") + std::ranges::count(open, "?") > 0) continue;
    std::erase_if(waited_for, [&](const std::string& name) { return std::ranges::count(open, name) == 0; });
  }
  return waited_for.empty();
}

}  // namespace millrace::mysql
