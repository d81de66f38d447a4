#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/batch.h"
#include "sql/rel.h"

namespace millrace {

class Evaluator;

// Thrown by a reader that meets a value which the guessed types do not hold. The run settles its sources and
// starts again.
struct GuessFailed : std::exception {
  const char* what() const noexcept override {
    return "The input changed while it was being read. Run the flow again.";
  }
};

// Where an input node's rows come from. One object serves every attempt of a run, and holds no lock between reads.
class Source {
 public:
  virtual ~Source() = default;

  // For `explain`, such as "table 'orders' of connection 'shop'".
  virtual std::string Describe() const = 0;

  // The rows, or only the first `limit`. Reads none of them.
  virtual Rel Rows(Evaluator& evaluator, const std::string& node, std::optional<std::int64_t> limit) = 0;

  // Whether the types hold for every row, and are not a guess from some.
  virtual bool IsSettled() const { return true; }
  // Makes them hold, by reading everything if need be. Returns whether they changed.
  virtual bool Settle() { return false; }

  // Whether the rows must be staged to be counted: no scan counts them, and a second look would repeat the work.
  virtual bool IsComputed() const { return false; }

  // What a read locks, in the names of Sink::Locks.
  virtual std::vector<std::string> Locks() const { return {}; }

  // What the user should know about the latest read.
  virtual std::vector<std::string> Warnings() const { return {}; }
};

// One thread's part of a scan.
class Reader {
 public:
  virtual ~Reader() = default;
  // Sets up to `capacity` rows of the requested columns and returns their count, 0 at the end. Texts that it lends
  // stay valid until its next call.
  virtual std::size_t Read(Batch& batch, std::size_t capacity) = 0;
};

struct ScanRequest {
  std::vector<std::size_t> columns;  // Places in the schema, in the order wanted.
  std::optional<std::int64_t> limit;
  std::stop_token stop;
};

// The items at `places`, such as the columns that a scan asks for.
template <typename T>
std::vector<T> Pick(const std::vector<T>& items, const std::vector<std::size_t>& places) {
  std::vector<T> picked;
  picked.reserve(places.size());
  for (const std::size_t place : places) picked.push_back(items.at(place));
  return picked;
}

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
  // Guides the order of joins, and the progress bar.
  virtual std::int64_t EstimateRowCount() const = 0;
  virtual std::unique_ptr<Scan> StartScan(const ScanRequest& request) = 0;

  Rel Rows(Evaluator& evaluator, const std::string& node, std::optional<std::int64_t> limit) override;
};

// A scan that one reader does alone.
std::unique_ptr<Scan> ScanWith(std::unique_ptr<Reader> reader);

}  // namespace millrace
