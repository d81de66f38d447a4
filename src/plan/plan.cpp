#include "plan/plan.h"

#include <algorithm>

#include "base/text.h"

namespace millrace {

void Plan::Add(const Problem& problem) {
  const auto is_same = [&](const Problem& other) {
    return other.message == problem.message && other.Describe() == problem.Describe();
  };
  if (std::ranges::none_of(problems, is_same)) problems.push_back(problem);
}

std::vector<Error> Plan::Cascades() const {
  std::set<std::pair<std::string, std::string>> emptied;
  for (const Output& output : outputs) {
    if (output.write.Empties() && !output.write.request.Rebuilds())
      emptied.emplace(output.connection, output.check.name);
  }
  std::vector<Error> errors;
  for (const Output& output : outputs) {
    for (const auto& [table, error] : output.check.cascades) {
      if (!emptied.contains({output.connection, table})) errors.push_back(Error(error).InNode(output.node));
    }
  }
  return errors;
}

bool Plan::IsStaged(const Rel& tree) const {
  return std::ranges::any_of(stages, [&](const Stage& stage) { return stage.rows.identity() == tree.identity(); });
}

std::vector<NodeMessage> Plan::AllWarnings() const {
  std::vector<NodeMessage> all;
  const auto add = [&](const std::string& node, const Message& message) {
    if (std::ranges::count(all, NodeMessage{node, message}) == 0) all.push_back({node, message});
  };
  for (const Input& input : inputs) {
    if (input.source == nullptr) continue;
    for (const Message& message : input.source->Warnings()) add(input.node, message);
  }
  for (const NodeMessage& warning : warnings) add(warning.node, warning.message);
  for (const auto& [node, messages] : late_warnings) {
    for (const Message& message : messages()) add(node, message);
  }
  for (const auto& conversion : conversions) {
    if (conversion->null_count == 0) continue;
    all.push_back(
        {conversion->node,
         Message(
             "plan.values_became_null",
             "{count, plural, one {# value} other {# values}} of column {column} became NULL. For example, {reason}",
             conversion->null_count.load(), Excerpt(conversion->column), conversion->first_reason)});
  }
  for (const auto& [node, bad] : bad_rows) {
    for (const Message& message : bad->Warnings()) add(node, message);
  }
  return all;
}

}  // namespace millrace
