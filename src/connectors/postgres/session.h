#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "sdk/connector.h"
#include "sqldb/catalog_cache.h"
#include "sqldb/dialect.h"
#include "sqldb/idle_connections.h"
#include "sqldb/watchdog.h"

struct pg_conn;
struct pg_result;
struct pg_cancel_conn;

namespace millrace::postgres {

using Oid = std::uint32_t;

using sqldb::TextRows;

// A column of a query's result, as the protocol describes it.
struct ResultColumn {
  std::string name;
  Oid type = 0;  // For a domain, its base type.
  int modifier = -1;
  Oid table = 0;     // The table from which the column comes unchanged, or 0.
  int position = 0;  // The column's number in that table.
};

// One row of COPY TO.
class CopyRow {
 public:
  CopyRow(char* bytes, std::size_t size);
  std::string_view bytes() const { return {bytes_.get(), size_}; }

 private:
  std::unique_ptr<char, void (*)(void*)> bytes_;
  std::size_t size_;
};

// The first column of each row.
std::vector<std::string> FirstTexts(TextRows rows);

// What a statement has given.
struct Reply {
  std::vector<ResultColumn> columns;
  TextRows rows;
};

using Link = std::unique_ptr<pg_conn, void (*)(pg_conn*)>;
using IdleLinks = sqldb::IdleConnections<Link>;

// A connection with one open transaction, in UTC. Closing it rolls that back. Failures throw an Error whose kind
// follows the SQLSTATE, and `stop` ends any wait.
class Session {
 public:
  // A kProbe session asks about another session, and gives up after the connect timeout. A kReplicate session has no
  // transaction, and takes only commands. A kPlain session has no transaction and sets nothing, so it serves for
  // servers that only speak PostgreSQL's protocol.
  enum class Access : std::uint8_t { kRead, kWrite, kProbe, kReplicate, kPlain };

  // A kRead session sees the exported `snapshot`, or else the config's, if either is set.
  Session(const ConnectionConfig& config, Access access, const std::stop_token& stop, const std::string& snapshot = "");
  // A kRead or kWrite session that connects only for its first statement, and then prefers one of the `idle`
  // connections. A kRead session leaves its connection there.
  Session(const ConnectionConfig& config, Access access, const std::stop_token& stop, IdleLinks& idle);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const ConnectionConfig& config() const { return config_; }
  // The server's version as a number, such as 180006.
  int ServerVersion() const;
  // Keeps the connection from serving another session, since a user's SQL may leave something in it.
  void ForbidReuse() { idle_ = nullptr; }

  // Runs one statement, and returns its rows.
  TextRows Query(const std::string& sql, const std::vector<std::string>& parameters = {});
  // Runs one statement, and returns the first column of each row.
  std::vector<std::string> Column(const std::string& sql, const std::vector<std::string>& parameters = {});
  // Runs one statement, and returns the count of rows that it changed.
  std::int64_t Execute(const std::string& sql);

  // Runs one statement for each of the values of its one parameter, all in one round trip.
  std::vector<TextRows> QueryEach(const std::string& sql, const std::vector<std::string>& values);
  // Starts the transaction of a session that has not connected, and runs `statements`, in one round trip. Unless one of
  // them takes the snapshot, it is taken after them. `copy` may be a COPY TO STDOUT, after whose rows the transaction
  // ends.
  std::vector<Reply> BeginWith(const std::vector<std::string>& statements, const std::string& copy = "");

  // The answers that AboutTable and AboutServer go by. May be null.
  sqldb::CatalogCache* catalog() const { return catalog_.get(); }
  void set_catalog(std::shared_ptr<sqldb::CatalogCache> catalog) { catalog_ = std::move(catalog); }
  // Runs a query of the catalog whose one parameter is a table's quoted name or id, unless its answer is known.
  TextRows AboutTable(const std::string& sql, const std::string& key);
  // The same for a query that concerns no table.
  TextRows AboutServer(const std::string& sql, const std::vector<std::string>& parameters = {});
  // Has the catalog learn the answers to such a query for each value of its one parameter, in one round trip.
  void AboutServerEach(const std::string& sql, std::vector<std::string> values);

  // Whether Defer puts statements off, which it does only for a session with a catalog. Their failures name `node`.
  bool Defers() const { return catalog_ != nullptr; }
  void ActFor(const std::string& node) { node_ = node; }
  // Runs a statement now, or else before the session's next one. For a COPY FROM STDIN, `copy_data` is all of its data.
  void Defer(std::string sql, std::string copy_data = "");
  // Runs the statements that have been put off.
  void Flush();

  // Runs a command of the replication protocol, and returns its rows.
  TextRows Command(const std::string& command);

  // Calls `take` with each row's columns and texts, null for NULL. Then it commits, and starts another transaction.
  void RunAlone(const std::string& sql,
                const std::function<void(const std::vector<ResultColumn>&, const std::vector<const char*>&)>& take);
  // Starts a query whose rows are streamed. They must be read to the end before any other use.
  void StartRows(const std::string& sql);
  // Gives the next streamed row, or returns false at the end. The cells are valid until the next call.
  bool NextRow(std::vector<std::optional<std::string_view>>& cells);
  // Parses one statement without running it.
  std::vector<ResultColumn> Describe(const std::string& sql);

  // Returns the next row of a COPY TO STDOUT that has been executed, or nothing at its end.
  std::optional<CopyRow> NextCopyRow();
  // Executes a COPY FROM STDIN, in one round trip with the statements that have been put off.
  void StartCopy(const std::string& sql);
  // Send the data of a COPY FROM STDIN that has been executed. EndCopy returns the count of rows that the server took.
  void SendCopyData(std::string_view bytes);
  std::int64_t EndCopy();

  // Returns the next message after START_REPLICATION, if one comes within `patience`.
  std::optional<CopyRow> PollReplication(Micros patience);
  void SendReplication(std::string_view message);
  // Returns once the server has read all that was sent, and has let go of the slot.
  void EndReplication();
  // Asks on a second connection whether the server is busy with this session's request.
  bool IsAtWork() const;

  // Commits, and ignores `stop` from then on.
  void Commit();
  // Whether the session has committed. BeginAgain can then start another transaction, as a new session would.
  bool IsIdle() const;
  void BeginAgain();

 private:
  using Result = std::unique_ptr<pg_result, void (*)(pg_result*)>;

  struct Deferred {
    std::string node;
    std::string sql;
    std::string copy_data;
  };

  void Open();
  void Begin();
  // Has the session begin its transaction, if it has not yet.
  void RequireBegun();
  Result Checked(const std::function<pg_result*()>& call);
  Result NextResult();
  Result Run(const std::string& sql, const std::vector<std::string>& parameters);
  std::vector<Result> Pipelined(const std::function<bool()>& send);
  void SendScript(const std::string& script);
  void SendDeferred(const std::string& last);
  void DiscardResults();
  void GatherInput();
  Result FinishCopy();
  [[noreturn]] void Fail(const pg_result* result) const;

  const ConnectionConfig& config_;
  Access access_;
  const std::stop_token given_stop_;
  std::stop_token stop_;  // Empty during a commit.
  IdleLinks* idle_ = nullptr;
  Link connection_{nullptr, nullptr};
  std::unique_ptr<pg_cancel_conn, void (*)(pg_cancel_conn*)> cancel_{nullptr, nullptr};
  std::atomic<int> process_ = 0;
  std::string begin_;  // The statements that start a transaction.
  Result rows_{nullptr, nullptr};
  int next_row_ = 0;
  std::int64_t copied_bytes_ = 0;  // The bytes that the current COPY TO has sent.
  bool has_large_buffer_ = false;
  std::shared_ptr<sqldb::CatalogCache> catalog_;
  std::string node_;
  std::vector<Deferred> deferred_;
  std::size_t deferred_bytes_ = 0;  // The size of the data of the deferred copies.
  std::unique_ptr<sqldb::Watchdog> watchdog_;
};

}  // namespace millrace::postgres
