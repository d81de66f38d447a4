#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/batch.h"
#include "base/error.h"
#include "base/file.h"
#include "base/match_counts.h"
#include "sdk/file_store.h"
#include "sdk/parameters.h"
#include "sql/rel.h"

namespace millrace {

class ScannedSource;
class Source;
struct ReadRequest;

// A failure inside the engine, which does not say which node's expression caused it.
class EvaluationError : public Error {
 public:
  using Error::Error;
};

// Calls `work`, and puts its failures down to that node, except those inside the engine.
template <typename Work>
void AsNode(const std::string& node, const Work& work) {
  try {
    work();
  } catch (const EvaluationError&) {
    throw;
  } catch (Error& error) {
    error.InNode(node);
    throw;
  }
}

// The rows of a running query. No other use may be made of the evaluator until it is destroyed.
class RowStream {
 public:
  virtual ~RowStream() = default;
  // Returns null at the end. The batch is valid until the next call.
  virtual const Batch* Next() = 0;
};

// The columns and parameters that a user's expression may name.
struct ExpressionScope {
  std::vector<const Schema*> inputs;  // One, or the two sides of a join, which are called `l` and `r`.
  // The column's values in a form that can be computed with.
  std::function<Expr(std::size_t input, std::size_t column)> operand;
  // A conversion that fails the run at a bad value.
  std::function<Expr(const Expr& value, const Type& type)> convert;
  const Parameters& parameters;
};

// Where and how rows are written as several files.
struct ParquetFiles {
  Location folder;  // A new folder, inside one that exists.
  // So many last columns, all integers and never NULL, are not written: they say which rows share files. With none,
  // a file ends after about a million rows.
  std::size_t part_columns = 0;
  bool forces_dictionaries = false;
  std::int64_t open_part_count = 1;  // How many parts get rows at one time, as far as is known.
};

// What a written file holds in one column. Bounds are in the engine's spelling, and left out where it has none.
struct ColumnStatistics {
  std::optional<std::string> least;
  std::optional<std::string> greatest;
  std::optional<std::int64_t> null_count;
};

struct WrittenFile {
  Location file;
  std::int64_t row_count = 0;
  std::vector<std::int64_t> part;
  std::vector<ColumnStatistics> columns;
  std::int64_t bytes = 0;
};

// The part of the engine that builds trees and reads no rows, which is all that planning gets. It is for one thread.
// Mistakes in a user's SQL are kInvalid.
class TreeBuilder {
 public:
  virtual ~TreeBuilder() = default;

  virtual const TimeZone& zone() const = 0;
  // True if rows are computed on other machines, so that a function of our own has to fetch all that it sees.
  virtual bool IsCluster() const { return false; }

  // Checks that `text` is one scalar expression over `scope` that reaches no file or table.
  virtual Expr Compile(const std::string& text, const ExpressionScope& scope) = 0;
  // Checks that `sql` is one SELECT that reads only tables that `table_named` gives, and calls that once for each.
  virtual Rel Query(const std::string& sql, const Parameters& parameters,
                    const std::function<Rel(const std::string& name)>& table_named) = 0;
  // Calls a function of our own, which sets a value for each row of its arguments. It runs on any thread.
  virtual Expr Apply(const std::vector<Expr>& arguments, const Type& type,
                     std::function<void(const Batch& arguments, Vector& out)> function) = 0;
  // Has each statement that computes `join` count its matches on the way, and call `report` once it has seen all rows
  // of both sides. The engine does neither where that would cost a source its filter.
  virtual void WatchJoin(const Rel& /*join*/, const std::function<void(const MatchCounts&)>& /*report*/) {}
  // The tree of a source's rows. The source finds its own columns, for which it may look into its file or table.
  virtual Rel RowsOf(Source& source, const ReadRequest& request) = 0;
};

// The engine as the runner, sources and sinks see it: it also runs trees.
class Evaluator : public TreeBuilder {
 public:
  Rel RowsOf(Source& source, const ReadRequest& request) final;
  // The tree that scans `source`, which must outlive the queries that read it.
  virtual Rel Read(ScannedSource& source, const ReadRequest& reading) = 0;
  // The tree that reads the Parquet files at `urls`, with their columns united by name. A nanosecond timestamp for
  // which `as_text` holds comes as text, with every digit. With `path_column`, a last column of that name has the URL
  // of each row's file.
  virtual Rel ReadParquet(const std::vector<std::string>& urls, const std::function<bool(const std::string&)>& as_text,
                          const std::string& path_column) = 0;
  // A new name for a temporary file that the engine may read. The caller makes the file, and deletes it.
  virtual Path NewScratchPath() = 0;

  // Computes the rows now, so that every tree that contains `rows` reads that one copy.
  virtual void Stage(const Rel& rows) = 0;
  virtual std::unique_ptr<RowStream> Stream(const Rel& rows) = 0;
  // Returns the count of rows. The file is not synced.
  virtual std::int64_t WriteParquet(const Rel& rows, const std::string& url) = 0;
  // Returns the files that got rows, in the order of their parts. The rows' order is not kept, and no file is synced.
  virtual std::vector<WrittenFile> WriteParquetFiles(const Rel& rows, const ParquetFiles& files) = 0;
};

// Returns `condition`, and adds to `count` the rows for which it is true. `count` must outlive the query.
Expr Counting(TreeBuilder& trees, const Expr& condition, std::atomic<std::int64_t>& count);
// Copies booleans, with false for NULL. Returns how many are true.
std::int64_t CopyTruths(const Vector& in, Vector& out, std::size_t row_count);

// A small result, row by row.
using ValueRows = std::vector<std::vector<Value>>;
ValueRows FetchAll(Evaluator& evaluator, const Rel& rows);

std::int64_t CountRows(Evaluator& evaluator, const Rel& rows);

}  // namespace millrace
