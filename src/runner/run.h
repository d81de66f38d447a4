#pragma once

#include <optional>
#include <string>

#include "runner/evaluation.h"
#include "store/run_record.h"

namespace millrace {

struct RunRequest {
  Path workspace;
  std::string flow;
  std::string only_output;  // Empty for all of them.
  Invocation invocation;
};

struct RunOutcome {
  RunRecord record;
  std::optional<ErrorKind> failure;
};

// Runs a flow and enters it in the history. Whatever goes wrong is in the outcome.
RunOutcome RunFlow(const RunRequest& request, const Registry& registry, Meter& meter);

// The flow's outputs, in the file's order, or just that one.
std::vector<std::string> OutputsToRun(const Flow& flow, const std::string& only_output);

// Whether rows can go from the sources straight into the one target. Otherwise every output is staged first.
bool CanStream(const Plan& plan);

}  // namespace millrace
