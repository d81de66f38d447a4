#pragma once

#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"
#include "engine/duck_types.h"

namespace millrace::duck {

using Result = Handle<duckdb_result, duckdb_destroy_result>;
using Prepared = Handle<duckdb_prepared_statement, duckdb_destroy_prepare>;

struct RawColumn {
  std::string name;
  LogicalType type;
};

// DuckDB's own words in an error of a Session, or an empty text if the error is ours. DuckDB gives no code that tells
// one mistake in SQL from another.
std::string DuckDbText(const Error& error);

// An in-memory DuckDB with one connection, which runs one statement at a time. Failures throw Error, or whatever
// one of our callbacks threw.
class Session {
 public:
  Session(const std::vector<std::pair<std::string, std::string>>& options, std::stop_token stop);
  // Opens another connection to the database of `parent`, which must outlive this session.
  Session(const Session& parent, std::stop_token stop);

  duckdb_connection connection() const { return connection_.get(); }

  // Binds `sql` without running it.
  std::vector<RawColumn> Describe(const std::string& sql);
  // Runs `sql` to its end, and returns the count of rows that it wrote.
  std::int64_t Execute(const std::string& sql);
  // Runs `sql` and returns its first column, which must be text.
  std::vector<std::string> Texts(const std::string& sql);
  // Calls a function from text to text. Its statement is prepared only once.
  std::string Call(const std::string& function, const std::string& argument);

  // A streamed result holds little memory. Fetch gives an empty handle at its end, and Abandon must follow
  // whether or not that was reached.
  Result Start(const std::string& sql);
  Chunk Fetch(Result& result);
  void Abandon() noexcept;

  // The token that tells a blocked callback that the statement has failed or been cancelled. Safe from any thread.
  std::stop_token statement_stop();
  // Runs the `work` of a callback. If that throws, this returns false and the statement fails with the same exception,
  // so that an Error keeps its Message.
  bool Guard(const std::function<void()>& work) noexcept;
  // Ends the running statement. Safe from any thread.
  void Interrupt();

 private:
  void BeginStatement();
  Prepared Prepare(const std::string& sql);
  void ThrowIfFailed(const char* message);
  Result Run(const std::string& sql, decltype(&duckdb_pending_prepared) begin);

  std::stop_token stop_;
  Handle<duckdb_database, duckdb_close> database_;
  Handle<duckdb_connection, duckdb_disconnect> connection_;
  std::map<std::string, Prepared> calls_;  // By function.

  std::mutex mutex_;
  std::stop_source statement_stop_;
  std::exception_ptr callback_failure_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

}  // namespace millrace::duck
