#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/calendar.h"
#include "base/error.h"

namespace millrace {

enum class Status : std::uint8_t { kRunning, kSuccess, kSkipped, kFailed, kCancelled };
std::string StatusName(Status status);
Status StatusNamed(std::string_view name);

struct NodeRecord {
  std::string id;
  Status status = Status::kSkipped;
  std::optional<std::int64_t> row_count;  // Of inputs and outputs.
  bool is_output = false;
  std::int64_t rejected = 0;
};

// What happened in one run of a flow.
struct RunRecord {
  std::int64_t id = 0;  // 0 if it never got as far as the history.
  std::string flow;
  Status status = Status::kRunning;
  Micros logical_time = 0;
  Micros started = 0;
  std::optional<Micros> finished;
  std::vector<NodeRecord> nodes;
  std::vector<Remark> warnings;
  std::optional<Remark> error;

  std::int64_t RowsWritten() const;
};

}  // namespace millrace
