// The part of a group that notices a change in what its rows depend on.

#include <algorithm>
#include <iterator>
#include <set>

#include "base/text.h"
#include "changes/group.h"

namespace millrace::changes {
namespace {

// The entry of a group's memory that has each dependency's name, followed by its value.
constexpr const char* kDependenciesEntry = "dependencies";

Dependencies DependenciesIn(const Memory& memory) {
  Dependencies dependencies;
  const auto entry = memory.find(kDependenciesEntry);
  for (std::size_t i = 0; entry != memory.end() && i + 1 < entry->second.size(); i += 2)
    dependencies[entry->second[i]] = entry->second[i + 1];
  return dependencies;
}

Message DescribeDependency(const std::string& dependency) {
  const std::size_t colon = dependency.find(':');
  return Message("changes.dependency",
                 "{kind, select, zone {The workspace's time zone} date {The date} time {The time} key_check {The check "
                 "for repeated keys} padding {The comparison of char(n)} file {The file {name}} parameter {The "
                 "parameter {name}} other {The cache {name}}}",
                 dependency.substr(0, colon), Excerpt(dependency.substr(colon + 1)));
}

// The names of the dependencies that differ, or that only one side has.
std::vector<std::string> ChangedBetween(Dependencies before, const Dependencies& now) {
  std::vector<std::string> names;
  for (const auto& [name, value] : now) {
    const auto former = before.extract(name);
    if (!former || former.mapped() != value) names.push_back(name);
  }
  for (const auto& gone : before) names.push_back(gone.first);
  return names;
}

}  // namespace

void Group::CompareDependencies(const std::vector<Checkpoint>& stored) {
  std::set<std::string> outdated;
  for (const Checkpoint& checkpoint : stored) {
    // A checkpoint that names no zone is taken to be of the present one, which the next batch stores.
    Dependencies before = DependenciesIn(checkpoint.memory);
    if (before.try_emplace(kTimeZone, dependencies[kTimeZone]).second && due == Due::kNothing) due = Due::kChanges;
    std::ranges::copy(ChangedBetween(before, dependencies), std::inserter(outdated, outdated.end()));
  }
  if (due == Due::kSnapshot) return;
  for (const std::string& dependency : outdated) Outdate(inputs[0]->node, dependency);
}

void Group::Outdate(const std::string& node, const std::string& dependency) {
  if (dependency == kDate || dependency == kTimeOfDay) {
    routine_cause = Message("changes.clock_moved",
                            "{subject} has moved on, and the flow depends on it, so it takes a new snapshot.",
                            DescribeDependency(dependency));
  } else if (dependency == kColumns || dependency == kBrokenColumns) {
    routine_cause =
        Message("changes.columns_changed",
                "The columns of node {node} or their types have changed, so it takes a new snapshot.", Excerpt(node));
    rebuilds = rebuilds || std::ranges::any_of(inputs, [&](const ChangeFeed* input) {
                 return dependency == kBrokenColumns && input->node == node &&
                        input->on_schema_change == OnSchemaChange::kRebuild;
               });
  } else if (dependency == kRewrittenValues) {
    warnings.push_back({node, Message("changes.values_rewritten",
                                      "The source has rewritten a column to widen it, and no target shows that its "
                                      "values have stayed, so the flow takes a new snapshot.")});
  } else if (dependency == kKeptState) {
    warnings.push_back(
        {node, Message("changes.state_outgrown",
                       "The rows that this node keeps no longer fit the types of its columns, so the flow "
                       "takes a new snapshot.")});
  } else {
    warnings.push_back({node, Message("changes.dependency_changed",
                                      "{subject} has changed since the flow's snapshot, so it takes a new one.",
                                      DescribeDependency(dependency))});
  }
  if (due != Due::kSnapshot) StartOver(Due::kSnapshot);
}

void Group::RequireSameDependencies() const {
  std::vector<std::string> changed = ChangedBetween(dependencies, find_dependencies());
  std::erase(changed, kTimeOfDay);
  if (!changed.empty()) throw TablesChanged();
}

void Group::DraftDependencies() {
  std::vector<std::string> texts;
  for (const auto& [name, value] : dependencies) texts.insert(texts.end(), {name, value});
  draft.memory[kDependenciesEntry] = std::move(texts);
}

}  // namespace millrace::changes
