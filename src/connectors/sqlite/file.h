#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "base/sqlite.h"
#include "sdk/connector.h"
#include "sqldb/dialect.h"

namespace millrace::sqlite {

// The database file that a `sqlite:` URL names.
class DatabaseFile {
 public:
  explicit DatabaseFile(const ConnectionConfig& config);

  const Path& path() const { return path_; }
  bool Exists() const;
  // Opens the file, which must exist if it is only to be read.
  std::unique_ptr<Database> Open(Database::Access access, const std::stop_token& stop) const;

  // A reader and a writer cannot share the file, whatever their tables.
  std::vector<std::string> Locks() const { return {"sqlite/" + path_.string()}; }

 private:
  std::string connection_;
  Path path_;
  int lock_timeout_ms_;
};

// Keeps a connection's file open between reads, since SQLite parses the whole schema each time that it opens one. Safe
// from any thread.
class FileReaders {
 public:
  explicit FileReaders(const ConnectionConfig& config) : config_(config) {}

  const ConnectionConfig& config() const { return config_; }
  // A handle for Millrace's own statements. Releasing it ends its transaction. It must not outlive this object.
  std::shared_ptr<Database> Open(const std::stop_token& stop);

 private:
  using Stamp = std::tuple<std::uint64_t, std::int64_t, std::int64_t>;  // A file's id, and the time of its last change.

  const ConnectionConfig& config_;
  std::mutex mutex_;
  std::unique_ptr<Database> idle_;
  Stamp stamp_;  // That of the file when `idle_` was opened.
};

// Runs one statement, and returns its rows as texts.
sqldb::TextRows QueryTexts(const Database& database, const std::string& sql);

// The names of the file's tables and views.
std::vector<std::string> TableNames(const Database& database);

// Returns a table's name as a flow writes it, without any `main.` before it.
std::string BareName(const std::string& table);

}  // namespace millrace::sqlite
