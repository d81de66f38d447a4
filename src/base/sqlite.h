#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/message.h"

struct sqlite3;
struct sqlite3_stmt;

// SQLite's C handles, wrapped once for the run history and the connector. Failures throw Error.
namespace millrace::sqlite {

class Database;

enum class Storage : std::uint8_t { kInteger = 1, kReal, kText, kBlob, kNull };

// A prepared statement, which must not outlive its database. Parameters count from 1 and columns from 0.
class Statement {
 public:
  Statement& Bind(int index, std::int64_t value);
  Statement& BindReal(int index, double value);
  Statement& Bind(int index, std::string_view text);
  Statement& BindBlob(int index, std::string_view bytes);
  Statement& BindNull(int index);
  // These two bind bytes without copying them, which must last until the statement has run.
  Statement& LendText(int index, std::string_view text);
  Statement& LendBlob(int index, std::string_view bytes);

  // Moves to the next row, and returns false if there is none.
  bool Step();
  // Runs the statement to its end, and makes it ready for new parameters.
  void Run();
  // Makes the statement ready for new parameters without running it further.
  void Reset();

  bool IsReadOnly() const;
  int ColumnCount() const;
  std::string ColumnName(int column) const;
  // The type that the column was declared with. It is empty for an expression.
  std::string DeclaredType(int column) const;

  Storage StorageOf(int column) const;
  std::int64_t Integer(int column) const;
  double Real(int column) const;
  // The views that Text and Blob give are valid until the next step.
  std::string_view Text(int column) const;
  std::string_view Blob(int column) const;

 private:
  friend class Database;
  Statement(const Database& database, sqlite3_stmt* handle);
  Statement& Check(int status);

  const Database* database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

// An open database file, for one thread at a time. Closing it rolls back an open transaction.
class Database {
 public:
  enum class Access : std::uint8_t { kRead, kWrite };

  // `subject` opens every message. Statements wait up to `lock_timeout_ms` for a lock, and end early on `stop`.
  Database(const Path& path, Access access, Message subject, std::stop_token stop = {}, int lock_timeout_ms = 30'000);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() = default;

  // Prepares exactly one statement, with `values` bound in order.
  template <typename... Values>
  Statement Prepare(std::string_view sql, const Values&... values) const {
    Statement statement = Compile(sql);
    [[maybe_unused]] int index = 0;  // NOLINT(misc-const-correctness): unless there are no values.
    (statement.Bind(++index, values), ...);
    return statement;
  }

  // Runs any number of our own statements.
  void Execute(const std::string& sql);

  // The count of rows that the last statement changed.
  std::int64_t Changes() const;

  // The collation of a table's column. It is BINARY for a view's column.
  std::string CollationOf(const std::string& table, const std::string& column) const;
  // Turns the checks and actions of foreign keys on or off, also inside a transaction. They start as off.
  void EnforceForeignKeys(bool enforces);
  bool IsInTransaction() const;
  // Makes `stop` the token that interrupts statements.
  void HeedStop(const std::stop_token& stop) { stop_ = stop; }
  // After this call, the stop token interrupts no statement.
  void IgnoreStop() { stop_ = {}; }

 private:
  friend class Statement;
  Statement Compile(std::string_view sql) const;
  [[noreturn]] void Fail() const;

  Message subject_;
  std::stop_token stop_;
  int lock_timeout_ms_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace millrace::sqlite
