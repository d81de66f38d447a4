#include "changes/column_changes.h"

#include <algorithm>
#include <map>
#include <string>

#include "base/text.h"
#include "sdk/widening.h"

namespace millrace::changes {
namespace {

using ShapePart = TableShape::Part;

bool HasColumn(const TableShape& shape, const std::string& name) {
  return std::ranges::count(shape.columns, name, &ShapePart::name) > 0;
}

// A name that another column has taken, or had, would make the log's rows ambiguous.
std::map<std::string, std::string> RenamesOf(const LogFeed& input, const Checkpoint& checkpoint) {
  const TableShape& before = checkpoint.shape;
  const TableShape& now = input.table.shape;
  const auto stays = [&](const ShapePart& column) { return HasColumn(now, column.name); };
  if (before.id != now.id || std::ranges::all_of(before.columns, stays)) return {};
  std::map<std::string, std::string> renames = input.channel.log->RenamesSince(input.table, checkpoint.position);
  for (const ShapePart& column : before.columns) {
    const auto same = std::ranges::find(now.columns, column.id, &ShapePart::id);
    if (!column.id.empty() && same != now.columns.end()) renames[column.name] = same->name;
  }
  std::erase_if(renames, [&](const auto& rename) {
    return HasColumn(now, rename.first) || !HasColumn(now, rename.second) || HasColumn(before, rename.second);
  });
  return renames;
}

// Whether the rename can be followed.
bool MayFollow(const Group& group, const LogFeed& input, const ColumnRename& rename, bool is_flow_unchanged) {
  const auto has_setting = [&](const GroupWrite& write) {
    return std::ranges::count(write.target().request().renamed, rename.from, &ColumnRename::from) > 0;
  };
  if (std::ranges::any_of(group.writes, has_setting)) return false;
  const std::string node = is_flow_unchanged ? group.find_mention(rename.from) : "";
  if (node.empty()) return true;
  if (input.on_schema_change != OnSchemaChange::kFail) return false;
  Error error = Error::Failed("changes.renamed_column_in_use",
                              "In the source, {source}, column {from} was renamed to {to}, and node '{node}' mentions "
                              "it or runs a script that may. Use the new name there, and run again.",
                              input.table.whole->Describe(), Excerpt(rename.from), Excerpt(rename.to), node);
  throw Error(error.InNode(input.node).About("changes"));
}

void Rename(Checkpoint& checkpoint, const ColumnRename& rename) {
  std::ranges::find(checkpoint.shape.columns, rename.from, &ShapePart::name)->name = rename.to;
  std::ranges::replace(checkpoint.shape.key, rename.from, rename.to);
  std::ranges::replace(checkpoint.types.names, rename.from, rename.to);
}

// Returns false if the column needs a snapshot. What nodes have kept has a decimal's old digits.
bool Widen(LogFeed& input, Checkpoint& checkpoint, const ShapePart& now) {
  const Schema& schema = input.table.whole->schema();
  const Type& type = std::ranges::find(schema, now.name, &Column::name)->type;
  Type& types = checkpoint.types;
  const auto stored = std::ranges::find(types.names, now.name);
  if (stored == types.names.end()) return true;
  Type& earlier = types.children[stored - types.names.begin()];
  const bool is_alike = earlier == type || (earlier.kind == type.kind && type.kind != Kind::kDecimal);
  if (earlier.kind != Kind::kText || type.kind == Kind::kText) earlier = type;  // A time that is a text stays one.
  return is_alike || !checkpoint.has_index;
}

bool IsUsed(const LogFeed& input, const std::string& column) {
  return input.used.empty() || FindName(input.used, column) || FindName(input.table.shape.key, column);
}

// The plan finds out whether a column that the source has rewritten has kept its values.
void FollowWidenings(Group& group, LogFeed& input, Checkpoint& checkpoint) {
  LoggedTable& table = input.table;
  for (ShapePart& column : checkpoint.shape.columns) {
    const auto now = std::ranges::find(table.shape.columns, column.name, &ShapePart::name);
    if (now == table.shape.columns.end() || now->id != column.id || now->type == column.type) continue;
    const Widening widening = WideningOf(column.type, now->type);
    if (widening == Widening::kNone) continue;
    table.old_types.emplace(column.name, column.type);
    group.widened.insert(column.name);
    column.type = now->type;
    if (Widen(input, checkpoint, *now) && widening != Widening::kInexact) {
      const bool is_rewritten = checkpoint.shape.storage != table.shape.storage && column.version != now->version;
      if (is_rewritten && IsUsed(input, column.name) && std::ranges::count(input.rewritten, column.name) == 0)
        input.rewritten.push_back(column.name);
      if (is_rewritten) column.version = now->version;
      continue;
    }
    // CompareShapes takes such a column for one that was rewritten.
    column.version += " before";
    checkpoint.shape.storage += " before";
  }
}

}  // namespace

void FollowColumnChanges(Group& group, LogFeed& input, Checkpoint& checkpoint, bool is_flow_unchanged) {
  LoggedTable& table = input.table;
  if (table.is_schemaless || checkpoint.shape == table.shape) return;
  for (const auto& [from, to] : RenamesOf(input, checkpoint)) {
    const bool is_stored = HasColumn(checkpoint.shape, from);
    if (is_stored && !MayFollow(group, input, {from, to}, is_flow_unchanged)) continue;
    table.new_names[from] = to;
    if (!is_stored) continue;
    Rename(checkpoint, {from, to});
    if (std::ranges::count(group.renames, from, &ColumnRename::from) > 0) continue;
    group.renames.push_back({from, to});
    // A write remembers the key that it has taken from its input.
    for (auto& [name, choice] : group.memory) {
      if (name.ends_with(".keys")) std::ranges::replace(choice, from, to);
    }
    group.warnings.push_back({input.node, Message("changes.column_renamed",
                                                  "The source's column {from} is now {to}, and the targets follow.",
                                                  Excerpt(from), Excerpt(to))});
  }
  FollowWidenings(group, input, checkpoint);
}

}  // namespace millrace::changes
