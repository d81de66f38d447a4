#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/file.h"
#include "live/bytes.h"

namespace millrace::live {

// A pass over entries in the order of their keys, which are compared as bytes.
class Entries {
 public:
  virtual ~Entries() = default;

  bool HasEnded() const { return has_ended_; }
  // Whether there is an entry, and its key starts with `prefix`.
  bool IsUnder(std::string_view prefix) const { return !has_ended_ && key_.starts_with(prefix); }
  // The key and the value are valid until the next call of Next.
  std::string_view key() const { return key_; }
  std::string_view value() const { return value_; }
  virtual void Next() = 0;

 protected:
  bool has_ended_ = false;
  std::string_view key_;
  std::string_view value_;
};

// Sorts any number of entries in bounded memory, by way of a nameless file. Equal keys keep their order.
class Sorter {
 public:
  explicit Sorter(Path scratch_folder) : folder_(std::move(scratch_folder)) {}

  void Add(std::string_view key, std::string_view value = {});
  // Ends the adding.
  void Finish();
  // Starts a pass, after Finish. Several may be open at once, on any threads, and none may outlive the sorter.
  std::unique_ptr<Entries> Read() const;
  std::int64_t count() const { return count_; }

 private:
  class MemoryPass;
  class RunPass;
  class MergePass;

  struct Item {
    std::uint64_t high = 0;  // With `low`, the key's first 16 bytes, once the sort has begun.
    std::uint64_t low = 0;
    std::size_t offset = 0;
  };
  // The part of the file that has one sorted run, as chunks of whole entries.
  struct Run {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
  };

  bool ComesFirstByTail(const Item& a, const Item& b) const;
  void Sort(std::span<Item> items, std::vector<Item>& spare) const;
  void Sort();
  void Spill();

  Path folder_;
  Bytes bytes_;
  std::vector<Item> items_;
  std::vector<Item> spare_;  // Room for the sort.
  std::int64_t count_ = 0;
  std::optional<File> writer_;
  std::optional<File> reader_;
  std::vector<Run> runs_;
  std::string last_key_;  // The greatest key of the last run.
};

}  // namespace millrace::live
