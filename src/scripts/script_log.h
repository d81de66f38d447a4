#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "sdk/environment.h"

namespace millrace::scripts {

// What one node's script has to say. Safe from any thread.
class ScriptLog {
 public:
  ScriptLog(const Environment& environment, std::string node) : environment_(environment), node_(std::move(node)) {}

  // `level` is `info`, `warn`, `error` or `print`.
  void Write(const std::string& level, std::string_view text);
  void CountSkippedCall() { ++skipped_calls_; }
  bool has_skipped_calls() const { return skipped_calls_ > 0; }
  // JavaScript was given a number that it does not hold exactly, in that column or else by a call.
  void CountRounded(const std::string& column);
  // For a run that has ended.
  std::vector<std::string> Warnings() const;

 private:
  struct Tally {
    std::int64_t count = 0;
    std::string first;
  };

  const Environment& environment_;
  std::string node_;
  std::mutex mutex_;
  std::map<std::string, Tally> complaints_;
  std::map<std::string, std::int64_t> rounded_;
  std::atomic<std::int64_t> skipped_calls_ = 0;
};

}  // namespace millrace::scripts
