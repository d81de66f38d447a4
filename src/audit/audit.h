#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "runner/comparison.h"
#include "runner/run.h"

// Seeing a load before it happens, checking it, and taking it back. docs/undo.md describes the findings, which the
// command line and the API share.
namespace millrace::audit {

struct DryRunResult {
  RunRecord record;  // It has failed if the run would.
  Json writes = Json::object();
  Json exports = Json::object();
  Json bad_rows = Json::array();
};

// Changes nothing, and is not entered in the history.
DryRunResult DryRun(Evaluation& evaluation, const std::string& only_output, bool refreshes, bool forces);

// The ways in which a key may differ, as the keys of a write's findings.
inline constexpr std::array kDifferenceKinds{"missing", "extra", "different", "repeated"};

struct VerifyRequest {
  std::string only_output;
  std::vector<std::string> ignored;  // Columns.
  std::int64_t most_keys = 20;       // To list of each kind.
};

Json Verify(Evaluation& evaluation, const VerifyRequest& request);
// A run that writes only what differs. `findings` gets what that was.
RunOutcome Repair(RunRequest run, const VerifyRequest& request, const Registry& registry, Meter& meter, Json& findings);

// Follows the rows that match `condition`, of `only_input` or else of each input that has its columns.
Json Why(Evaluation& evaluation, const std::string& condition, const std::string& only_input);

// Of `node`, or else of each output.
Json Lineage(Evaluation& evaluation, const std::string& node);

// Reverses the loads that the history records of that run.
Json Undo(const Workspace& workspace, const Registry& registry, const Invocation& invocation, std::int64_t run);

}  // namespace millrace::audit
