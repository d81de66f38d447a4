#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/calendar.h"
#include "base/convert.h"
#include "base/file.h"
#include "net/s3.h"

namespace millrace {

class Evaluator;

// A flow's parameters, the built-in ones included.
class Parameters {
 public:
  void Set(const std::string& name, Value value) { values_[name] = std::move(value); }
  // Null if there is none.
  const Value* Find(const std::string& name) const;
  // Throws an error that suggests the nearest name.
  const Value& Get(const std::string& name) const;
  std::vector<std::string> Names() const;

  // `text` with each `${name}` replaced.
  std::string Expand(std::string_view text) const;

 private:
  std::map<std::string, Value> values_;
};

// Where a run keeps its rejected rows. Safe from any thread.
class RejectLog {
 public:
  virtual ~RejectLog() = default;
  // `row` is JSON on one line.
  virtual void Add(const std::string& node, const std::string& reason, const std::string& row) = 0;
  // The run starts again.
  virtual void Clear() = 0;
  // Any rows that follow are repeats.
  virtual void Close() = 0;
};

// What the workspace allows its scripts.
struct ScriptOptions {
  std::vector<std::string> hosts;
  std::string python;  // Empty for the default.
  std::size_t memory_bytes = 256'000'000;
};

// The world in which one command evaluates one flow. It outlives every source, sink and engine.
struct Environment {
  Path workspace;
  Path mart;  // Its folder, which may start with `s3://`.
  net::S3Options s3;
  std::string flow;
  std::int64_t run = 0;  // 0 outside a run.
  Micros now = 0;        // The logical time.
  TimeZone zone;
  Parameters parameters;
  std::size_t threads = 1;
  std::stop_token stop;
  bool pushes_down = true;
  bool commits_often = false;  // So a session is worth keeping, and small files worth merging.
  bool is_copy = false;        // `millrace copy`: a table is read whole or not at all, and a missing schema is created.
  RejectLog* rejects = nullptr;  // Null outside a run.
  ScriptOptions scripts;
  std::function<void(const std::string& line)> log;  // Safe from any thread. May be null.
  // Is told each table that the SQL of the node being lowered reads in the mart, and throws to refuse it. May be null.
  std::function<void(const std::string& table)> admit_mart_table;
  // Whether a message for that node may suggest this table. Null allows all.
  std::function<bool(const std::string& connection, const std::string& table)> shows_table;
  Evaluator* engine = nullptr;  // For a store that keeps even its catalogue in Parquet. Set before any node is lowered.

  bool HasMartOnS3() const { return net::S3Address::IsOne(mart.native()); }
  // Beside the data where there is a place for it, since /tmp is often held in memory.
  Path ScratchFolder() const;
};

// For files on their way from or to S3. The engine may use it.
inline Path DownloadFolder(const Path& workspace) { return workspace / ".millrace" / "s3"; }

}  // namespace millrace
