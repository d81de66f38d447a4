#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runner/evaluation.h"
#include "sdk/delegation.h"

namespace millrace {

// A flow that its target has undertaken to compute.
struct Delegated {
  std::shared_ptr<Delegation> delegation;  // Null if the target has declined.
  std::string sql;                         // The query that the target would run. Empty if it has declined.
};

// Offers the flow to its sole target, if the engine would only stream it there.
Delegated Delegate(Evaluation& evaluation, const Plan& plan);

// If `rows` are just columns of `scan`, the ordinal there of each. Otherwise empty.
std::vector<std::size_t> PassedColumns(const Rel& rows, const Rel& scan);

// The offer to take an output's rows undecoded from their source. Null unless they are just columns of one input.
std::shared_ptr<Delegation> OfferToPass(Evaluation& evaluation, const Plan& plan, const Plan::Output& output);

}  // namespace millrace
