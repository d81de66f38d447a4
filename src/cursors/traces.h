#pragma once

#include <cstdint>
#include <optional>
#include <string>

// The compact form in which a cursor remembers rows. docs/guarantees.md describes the format.
namespace millrace::cursors {

// One loaded row: a number for its cursor's value, and one that tells it from the rows that tie with it.
struct Trace {
  std::int64_t place = 0;
  std::int64_t tag = 0;

  bool operator==(const Trace&) const = default;
};

// Packs traces. A run of them that are evenly spaced takes a few bytes, whatever its length.
class TraceWriter {
 public:
  void Add(const Trace& trace);
  // In ASCII. Empty for no traces.
  std::string Finish();

 private:
  void EndRun();

  std::string bytes_;
  Trace last_;
  Trace step_;
  std::uint64_t run_length_ = 0;
};

// Gives the traces in the order in which they were added. Throws for a damaged text.
class TraceReader {
 public:
  explicit TraceReader(const std::string& packed);

  // Nothing at the end.
  const std::optional<Trace>& Peek() const { return next_; }
  void Advance();

 private:
  std::uint64_t ReadNumber();

  std::string bytes_;
  std::size_t offset_ = 0;
  std::optional<Trace> next_ = Trace();
  Trace step_;
  std::uint64_t run_length_ = 0;
};

}  // namespace millrace::cursors
