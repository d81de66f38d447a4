#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/batch.h"
#include "base/message.h"
#include "base/ordinals.h"
#include "sdk/parameters.h"
#include "sql/predicate.h"
#include "sql/rel.h"

namespace millrace {

class BadRows;
class Evaluator;
class VersionLog;

// Thrown by a reader that meets a value which the guessed types do not hold. The run settles its sources and
// starts again.
struct GuessFailed : std::exception {
  static Message message() {
    return Message("source.changed", "The input changed while it was being read. Run the flow again.");
  }
  const char* what() const noexcept override {
    return "The input changed while it was being read. Run the flow again.";
  }
};

// Thrown once, as a scan starts, by a source whose guess is likely to fail. Calling `improve` while no scan runs costs
// less than settling the types, which is just as good.
struct GuessDoubted : GuessFailed {
  explicit GuessDoubted(std::function<void()> work) : improve(std::move(work)) {}
  std::function<void()> improve;
};

// A query as a node gives it.
struct UserQuery {
  std::string text;  // In the store's own dialect, with `$name` for a parameter.
  Parameters parameters;
  // A store that compiles the query itself calls this with each table that it reads. It throws to refuse one.
  std::function<void(const std::string& table)> admit_table;
};

// One use of a source's rows.
struct ReadRequest {
  std::shared_ptr<BadRows> bad_rows;  // Applies the input node's `on_error`, and knows that node's id.
  std::optional<std::int64_t> limit;  // The most rows to read.
  std::string connection;             // The connection and the table are set if the rows are a whole table's.
  std::string table;
};

// Which of a source's rows a command will use. A source may always give more.
struct Demand {
  std::optional<std::int64_t> row_count;  // So many first rows will do.
  std::optional<Value> mark;              // No row is used whose first cursor column is less than this.
  bool is_check = false;                  // For now only the columns are wanted, and a guess at them will do.
};

// Tells which of a source's transactions may still commit rows behind a cursor.
class CommitWatch {
 public:
  virtual ~CommitWatch() = default;
  // Names of the other sessions' open transactions. `*` stands for some that may have had any name before.
  // `?` alone says that they cannot be seen at the moment.
  virtual std::vector<std::string> OpenTransactions() = 0;
  // The greatest values of these columns among the rows that match, if every transaction that was open when they
  // were found ends within `patience`. Otherwise empty.
  virtual std::vector<std::string> SettledMaximum(const std::vector<std::size_t>& columns, const Predicate& filter,
                                                  Micros patience) = 0;
  // False if a statement may take a cursor's value a moment before its transaction shows.
  virtual bool IsExact() const { return true; }
  // True if each session takes this column's values from a block of its own, so that a low one may come at any time.
  virtual bool TakesValuesInBlocks(std::size_t /*column*/) { return false; }
};

// Where an input node's rows come from. One object serves every attempt of a run, and holds no lock between reads.
class Source {
 public:
  virtual ~Source() = default;

  // A phrase for `explain`, such as "table 'orders' of connection 'shop'".
  virtual Message Describe() const = 0;

  // Called before Rows, for a source that must fetch its rows to learn their columns.
  virtual void Expect(const Demand& /*demand*/) {}
  // Returns the tree that reads the source. Building it reads no rows.
  virtual Rel Rows(Evaluator& evaluator, const ReadRequest& reading) = 0;
  // How a cursor identifies the source, whatever the user and password. If empty, the node's setting serves.
  virtual std::string Identity() const { return ""; }
  // Whether the columns are the fields that today's records happen to have, so that one may be absent on another day.
  virtual bool IsSparse() const { return false; }
  // The columns that some of the source's files lack, as of the latest call of Rows.
  virtual std::vector<std::string> PartialColumns() const { return {}; }
  // Null if the source cannot tell of open transactions.
  virtual CommitWatch* commit_watch() { return nullptr; }
  // Null unless the source is a whole table with versions. The log may outlive the source, but not its connection.
  virtual std::shared_ptr<VersionLog> OpenVersions() { return nullptr; }

  // Whether the types hold for every row, and are not a guess from some.
  virtual bool IsSettled() const { return true; }
  // Makes the types hold for every row, by reading everything if need be. Returns whether they changed.
  virtual bool Settle() { return false; }

  // Whether the rows must be staged to be counted: no scan counts them, and a second look would repeat the work.
  virtual bool IsComputed() const { return false; }

  // Whether the rows stand in the flow itself.
  virtual bool IsWrittenOut() const { return false; }
  // What a read locks, in the names of Sink::Locks.
  virtual std::vector<std::string> Locks() const { return {}; }

  // What the user should know about the latest read.
  virtual std::vector<Message> Warnings() const { return {}; }
};

// One thread's part of a scan.
class Reader {
 public:
  virtual ~Reader() = default;
  // Sets up to `capacity` rows of the requested columns and returns their count, 0 at the end. Texts that it lends
  // stay valid until its next call.
  virtual std::size_t Read(Batch& batch, std::size_t capacity) = 0;
  // Several readers share a scan by taking its pieces, which are numbered and handed out in the order of their rows.
  // Returns the number of the piece that the latest batch came from.
  virtual std::size_t piece() const { return 0; }
};

// Which columns and rows one scan is to read.
struct ScanRequest {
  std::vector<std::size_t> columns;  // Ordinals in the schema, in the order wanted.
  std::optional<std::int64_t> limit;
  std::stop_token stop;
  Predicate filter;  // The scan may leave out rows that do not match.
  bool bad_values_are_null = false;
};

// One pass over a source. Its readers together give each row once, and a lone reader gives them in order.
class Scan {
 public:
  virtual ~Scan() = default;
  virtual std::size_t MostReaders() const = 0;
  // Safe from any thread. The reader must not outlive the scan.
  virtual std::unique_ptr<Reader> NewReader() = 0;
};

// A source whose rows we decode ourselves, straight into the engine's vectors.
class ScannedSource : public Source {
 public:
  virtual const Schema& schema() const = 0;
  // The estimate guides the order of joins, and the progress bar.
  virtual std::int64_t EstimateRowCount() const = 0;
  virtual std::unique_ptr<Scan> StartScan(const ScanRequest& request) = 0;

  // The part of `filter` that a scan would send to the source, for `explain`. Empty if it would send none.
  virtual std::string DescribeFilter(const Predicate& /*filter*/) const { return ""; }

  Rel Rows(Evaluator& evaluator, const ReadRequest& reading) override;
};

// A scan that one reader does alone.
std::unique_ptr<Scan> ScanWith(std::unique_ptr<Reader> reader);

// Whether the source has a row, even a bad one. It reads at most one.
bool HasRows(Evaluator& evaluator, Source& source);

}  // namespace millrace
