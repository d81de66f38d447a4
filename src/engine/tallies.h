#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/meter.h"
#include "engine/session.h"
#include "sql/rel.h"

namespace millrace::duck {

// Counts the rows that leave each node, at the last step of the node that can change their number.
class Tallies {
 public:
  Tallies(Session& session, Meter& meter) : session_(session), meter_(meter) {}

  // Chooses the steps of `statement` at which rows are counted. It chooses none unless the meter counts every node.
  void Attach(const Rel& statement, const std::function<bool(const Rel&)>& is_staged);
  bool IsCounted(const Rel& step) const { return steps_.contains(step.identity()); }
  // Counts the rows of a chosen step where a rewritten statement has `copy` in its place.
  void CountInstead(const Rel& step, const Rel& copy);
  // Implements Bindings::TallyFunction.
  std::optional<std::string> FunctionFor(const Rel& rows);

 private:
  void Walk(const Rel& rows, const std::function<bool(const Rel&)>& is_staged);

  Session& session_;
  Meter& meter_;
  std::vector<Rel> held_;  // The trees are held so that no other step gets the identity of one of their steps.
  std::map<const Rel::Node*, std::string> steps_;  // The node that each chosen step counts for.
  std::map<std::string, std::string> functions_;   // The name of each node's counting function.
};

}  // namespace millrace::duck
