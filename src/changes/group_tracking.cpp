#include "changes/group_tracking.h"

#include <algorithm>
#include <optional>
#include <string>

#include "base/type_text.h"
#include "changes/group_write.h"
#include "changes/slots.h"

namespace millrace::changes {
namespace {

// Spells the keys as the target will hold them, if its types take several texts for one key: 'a' and 'a ' in a char(n),
// or a UUID in both cases.
void RespellAsHeld(Table& target, std::vector<Expr>& key) {
  std::optional<Schema> held;
  for (Expr& value : key) {
    const Type given = value.type();
    if (given.kind != Kind::kText || given.IsPadded()) continue;
    if (!held) held = target.Columns();
    const auto ordinal = FindColumn(*held, value->result.name);
    if (!ordinal) continue;
    const Type& type = held->at(*ordinal).type;
    if (type.kind == Kind::kText && !type.IsPadded()) continue;
    const Expr spelled = type.IsPadded() ? Call("rtrim", {value, Literal(Value::Text(" "))}, given)
                                         : ConvertOrNull(ConvertOrNull(value, type), {Kind::kText});
    value = Call("coalesce", {spelled, value}, given);
  }
}

// A guard reads the whole table, which it is spared where the kept rows show that the batch stays within its limits.
// They do not show how many versions or marked rows a table has.
bool IsWithinGuard(const live::RowChanges& changes, const WriteRequest& request) {
  if (!changes.counts || request.KeepsDeleted()) return false;
  const live::RowCounts& counts = *changes.counts;
  const auto allows = [&](const std::optional<RowLimit>& limit, std::int64_t count) {
    return !limit || !limit->IsPassedBy(count, std::max<std::int64_t>(counts.before, 1));
  };
  const Guard& guard = request.guard;
  return allows(guard.lost, changes.deleted_count - counts.inserted) && allows(guard.updated, counts.updated) &&
         allows(guard.inserted, counts.inserted);
}

constexpr const char* kLeaderEntry = "leader";

// Notes the input, if there is one, whose key a write that keeps deleted rows has. A batch may then hold many commits
// to that input, so each of `changed` gets the time of its own. Returns those rows, with the input's key marked.
Rel WithLeadersTimes(Group& group, const GroupWrite& own, const std::optional<live::Tracking::Leader>& leader,
                     const Rel& changed, Evaluator& evaluator, TableWrite& write) {
  const auto input = std::ranges::find(group.inputs, leader ? leader->node : "", &ChangeFeed::node);
  const auto* feed = input == group.inputs.end() ? nullptr : dynamic_cast<const LogFeed*>(*input);
  std::vector<std::string>& noted = group.draft.memory[group.StateName(own.node, kLeaderEntry)];
  if (!leader || feed == nullptr || !feed->shape().is_key_unique) {
    if (!group.IsWhole() && !noted.empty()) throw Outdated(own.node, kKeptState);
    noted.clear();
    return changed;
  }
  noted = {group.StateName(feed->node, "")};
  if (feed->reads_snapshot || feed->changes() == nullptr) return changed;
  write.commit_times = feed->CommitTimes(evaluator);
  Rel::Node marked{
      .op = Rel::Op::kProject, .schema = changed.schema(), .inputs = {changed}, .expressions = ValuesOf(changed)};
  for (Column& column : marked.schema) column.key_part = 0;
  for (std::size_t i = 0; i < leader->parts.size(); ++i)
    marked.schema[write.columns.keys[i]].key_part = static_cast<int>(leader->parts[i]) + 1;
  return changed->op == Rel::Op::kEmpty ? Rel({.schema = marked.schema}) : Rel(std::move(marked));
}

}  // namespace

bool LeadsVersions(const Group& group, const ChangeFeed& input) {
  return std::ranges::all_of(group.writes, [&](const GroupWrite& write) {
    const auto noted = group.memory.find(group.StateName(write.node, kLeaderEntry));
    return !write.target().request().KeepsDeleted() ||
           (noted != group.memory.end() && noted->second == std::vector{group.StateName(input.node, "")});
  });
}

live::Host HostOf(Group& group, std::vector<std::unique_ptr<ScannedSource>>& sources) {
  const auto store = [&group](bool creates) {
    if (!group.index && creates && group.IsWhole())
      group.index = live::Store::Create(group.IndexPath(group.new_generation), group.environment.stop);
    return group.index.get();
  };
  return {.environment = group.environment,
          .is_snapshot = group.IsWhole(),
          .reads_plain_inputs = group.reads_plain_inputs || group.IsWhole(),
          .store = store,
          .state_name = [&group](const std::string& node) { return group.StateName(node, ""); },
          .lose = [](const std::string& node) { throw Outdated(node, kKeptState); },
          .sources = sources};
}

live::Catalog CatalogOf(const Group& group) {
  if (group.index) return group.index->catalog();
  const std::string& stored = group.writes[0].cursors[0]->state.log;
  if (!group.needs_index || stored.empty()) return {};
  return live::Store::Peek(SlotFolder(group.environment.workspace, Checkpoint::Parse(stored).slot) /
                           (group.generation + ".db"));
}

Rel FindChanges(Group& group, const GroupWrite& own, live::Tracking& tracking, const Rel& rows, Evaluator& evaluator,
                TableWrite& write) {
  // Only a row's date tells whether it is inside a window, so such a write deletes whole rows.
  std::vector<std::size_t> keys =
      own.target().request().DeletesRange() ? std::vector<std::size_t>() : write.columns.keys;
  if (write.columns.history.has_own_time) keys.push_back(write.columns.history.valid_from);
  live::RowIdentity identity{ValuesAt(rows, keys), write.columns.has_derived_keys};
  identity.needs_counts = write.request.guard.IsSet();
  // Asking the target costs a query, so a snapshot settles whether later batches must.
  std::vector<std::string>& respells = group.draft.memory[group.StateName(own.node, "respells")];
  if (group.IsWhole() || respells != std::vector<std::string>{"no"}) {
    if (group.IsWhole() || group.index) RespellAsHeld(own.target(), identity.key);
    const auto is_column = [](const Expr& part) { return part->op == Expr::Op::kColumn; };
    respells = {std::ranges::all_of(identity.key, is_column) ? "no" : "yes"};
  }

  const live::RowChanges changes = tracking.ChangesOfTable(own.node, rows, std::move(identity));
  GuardOthersRows(group, own, changes.rows, write.columns.keys, evaluator);
  (keys.empty() ? write.deletes.rows : write.deletes.keys) = changes.deleted;
  write.deletes.count = changes.deleted_count;
  // A whole batch may have a key marked that is not its source's, by which the times of commits would be looked up.
  if (group.IsWhole() && !IsUniqueBy(rows, write.columns.keys)) write.commit_times.reset();
  if (IsWithinGuard(changes, write.request)) write.request.guard = {};
  if (!group.keeps_history || group.versions != Group::Versions::kByCommit || !write.request.KeepsDeleted())
    return changes.rows;
  const auto leader = write.columns.history.has_own_time ? std::nullopt : tracking.LeaderOf(rows, keys);
  return WithLeadersTimes(group, own, leader, changes.rows, evaluator, write);
}

Rel WithEarlierColumns(Group& group, const GroupWrite& own, const Rel& rows) {
  std::vector<std::string>& earlier = group.draft.memory[group.StateName(own.node, "columns")];
  std::vector<NamedExpr> columns = rows.Columns();
  if (group.IsWhole() && !earlier.empty()) {
    for (const Column& column : SchemaOfStruct(TypeFromJson(earlier[0]), {})) {
      if (!FindColumn(rows.schema(), column.name)) columns.push_back({column.name, Null(column.type)});
    }
  }
  earlier = {TypeJson(StructType(rows.schema()))};
  return rows.Select(columns);
}

}  // namespace millrace::changes
