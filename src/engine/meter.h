#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace millrace {

// Running counts of rows, for another thread to show.
class Meter {
 public:
  struct Work {
    std::int64_t rows = 0;
    std::int64_t micros = 0;
  };

  std::atomic<std::int64_t> expected = 0;  // To be read: an estimate, which may be low or missing.
  std::atomic<std::int64_t> read = 0;
  std::atomic<std::int64_t> written = 0;

  void Reset() {
    expected = read = written = 0;
    const std::scoped_lock lock(mutex_);
    nodes_.clear();
    writer_.clear();
  }

  void Add(const std::string& node, Work work) {
    const std::scoped_lock lock(mutex_);
    nodes_[node].rows += work.rows;
    nodes_[node].micros += work.micros;
  }

  // The rows that are written from now on are that node's. Empty for nobody's.
  void SetWriter(std::string node) {
    const std::scoped_lock lock(mutex_);
    if (!writer_.empty()) nodes_[writer_].rows += written - written_before_;
    writer_ = std::move(node);
    written_before_ = written;
  }

  // Of the inputs that are scanned, and the outputs.
  std::map<std::string, Work> Nodes() const {
    const std::scoped_lock lock(mutex_);
    std::map<std::string, Work> nodes = nodes_;
    if (!writer_.empty()) nodes[writer_].rows += written - written_before_;
    return nodes;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Work> nodes_;
  std::string writer_;
  std::int64_t written_before_ = 0;
};

}  // namespace millrace
