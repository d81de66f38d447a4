#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/mysql/address.h"
#include "sqldb/catalog_cache.h"
#include "sqldb/dialect.h"
#include "sqldb/idle_connections.h"
#include "sqldb/watchdog.h"

struct st_mysql;      // NOLINT(readability-identifier-naming)
struct st_mysql_res;  // NOLINT(readability-identifier-naming)

namespace millrace::mysql {

using sqldb::TextRows;

// A column of a query's result, as the protocol describes it.
struct ResultColumn {
  std::string name;
  int type = 0;
  unsigned flags = 0;
  std::uint64_t length = 0;  // The greatest length, in bytes of utf8mb4.
  unsigned decimals = 0;
  bool is_binary = false;
  bool is_stored = false;  // The column is a table's, and no expression.
  bool is_json = false;
  TableName table;  // The table from which the column comes unchanged, if any, where it is called `stored_name`.
  std::string stored_name;
  bool is_instant = false;  // A DATETIME that holds instants in UTC, as MarkInstants finds.
};

// One streamed row, which is valid until the next is fetched. A value is null for NULL.
struct Row {
  char* const* values;
  const unsigned long* lengths;
};

// Runs `request`, and returns whether the server refused it. A lost connection or a stop is thrown on.
bool IsRefused(const std::function<void()>& request);

[[noreturn]] void FailOnLockTimeout(const std::string& connection);

// An open connection, with the answers that it has given about its own and its server's settings.
struct Link {
  std::unique_ptr<st_mysql, void (*)(st_mysql*)> handle;
  std::map<std::string, TextRows> settings;
  bool is_configured = false;
};
using IdleLinks = sqldb::IdleConnections<Link>;

// A connection with one open transaction, in UTC. Closing it rolls that back. Failures throw an Error whose kind
// follows the server's code, and `stop` ends any wait.
class Session {
 public:
  // A kProbe session asks about another session, and gives up after the connect timeout. A kPlain session has no
  // transaction and sets nothing, so it serves for servers that only speak MySQL's protocol.
  enum class Access : std::uint8_t { kRead, kWrite, kProbe, kReplicate, kPlain };

  // With `idle`, a kRead session prefers a connection from there, and leaves its own there. It takes its snapshot only
  // when it first reads a table.
  Session(const ConnectionConfig& config, Access access, const std::stop_token& stop, IdleLinks* idle = nullptr);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const std::string& database() const { return address_.database; }
  bool is_mariadb() const { return is_mariadb_; }
  // The server's version as a number, such as 80036.
  unsigned long version() const;
  // Whether the server is MySQL 5.7, which has no WITH and no window functions.
  bool is_mysql_5() const { return !is_mariadb_ && version() < 80'000; }
  // Names the server. The name is the same through any address if the server has an id.
  std::string ServerName();

  // The server's number and text for the latest failure.
  unsigned error_code() const;
  std::string_view error_text() const;
  // Starts another transaction. Throws if the connection has been lost since the last commit.
  void BeginAgain() { Execute("DO 0"); }

  // Keeps the connection from serving another session, since a user's SQL may leave something in it.
  void ForbidReuse() { idle_ = nullptr; }

  // The answers that the queries of catalog.h go by. May be null.
  sqldb::CatalogCache* catalog() const { return catalog_.get(); }
  void set_catalog(std::shared_ptr<sqldb::CatalogCache> catalog) { catalog_ = std::move(catalog); }
  // Makes the session keep each of its own answers, until it calls this again or runs a statement that may change a
  // table.
  void RememberCatalog();
  bool remembers_catalog() const { return remembers_catalog_; }
  // Runs a query of variables, unless its answer is known.
  const std::vector<std::string>& Settings(const std::string& sql);

  // Does `work` under another sql_mode.
  void InMode(const std::string& mode, const std::function<void()>& work);

  // Runs one statement, and returns its rows.
  TextRows Query(const std::string& sql);
  // Runs one statement, and returns the count of rows that it changed.
  std::int64_t Execute(const std::string& sql);
  // Parses one statement without running it.
  std::vector<ResultColumn> Describe(const std::string& sql);

  // Starts a query whose rows are streamed. They must be read to the end before any other use.
  std::vector<ResultColumn> Start(const std::string& sql);
  std::optional<Row> NextRow();
  // Pauses for a moment if few streamed rows have arrived. Waiting on the socket would have the server wake this thread
  // for every 16 KB.
  void GatherInput() const;

  // Executes a LOAD DATA LOCAL whose file is `bytes`. The server gets no other file, whatever it asks for.
  std::int64_t LoadData(const std::string& sql, std::string_view bytes);
  // Throws for a warning from the last statement, whose first row was row `first_row` of a load.
  void RefuseWarnings(std::int64_t first_row);

  // With Access::kReplicate, asks for the binary log from that position on. The server ends an earlier request with the
  // same `replica`, and ends one with 0 at the end of the log.
  void RequestLog(const std::string& file, std::uint32_t offset, std::uint32_t replica);
  // Returns the log's next event, which is valid until the next call. While nothing is logged, heartbeats come.
  std::string_view NextEvent();

  // Commits, and ignores `stop` from then on.
  void Commit();

 private:
  void RequireVersion() const;
  void Configure(Access access);
  void Send(const std::string& sql);
  void ForgetWhatMayChange(const std::string& sql);
  [[noreturn]] void Fail(unsigned code, std::string_view state, std::string_view message) const;
  [[noreturn]] void Fail() const;
  bool IsAtWork() const;
  void Kill() const;

  const ConnectionConfig& config_;
  Address address_;
  std::stop_token stop_;
  std::optional<std::string_view> file_;
  IdleLinks* idle_;
  Link link_;
  std::unique_ptr<st_mysql, void (*)(st_mysql*)>& connection_ = link_.handle;
  std::unique_ptr<st_mysql_res, void (*)(st_mysql_res*)> rows_;
  bool is_mariadb_;
  bool has_transaction_;
  std::uint64_t id_;
  bool has_run_ = false;  // True once a statement may have started the transaction.
  std::shared_ptr<sqldb::CatalogCache> catalog_;
  bool remembers_catalog_ = false;
  sqldb::Watchdog watchdog_;
};

}  // namespace millrace::mysql
