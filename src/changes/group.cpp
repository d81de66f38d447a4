#include "changes/group.h"

#include <algorithm>

#include "base/type_text.h"
#include "changes/slots.h"

namespace millrace::changes {

namespace {

// Takes out of an earlier shape the lost columns that every write has a setting for. Returns whether there are any.
bool ExcuseLostColumns(TableShape& before, const Input& input, const std::list<Lane>& lanes) {
  const auto is_excused = [&](const TableShape::Part& column) {
    const auto has_setting = [&](const Lane& lane) {
      const WriteRequest& write = lane.target->request();
      return (write.allows_missing_columns && input.on_schema_change == OnSchemaChange::kFail) ||
             std::ranges::count(write.renamed, column.name, &ColumnRename::from) > 0;
    };
    return std::ranges::count(input.table.shape.columns, column.name, &TableShape::Part::name) == 0 &&
           std::ranges::all_of(lanes, has_setting);
  };
  if (std::erase_if(before.columns, is_excused) == 0) return false;
  for (const ColumnRename& rename : lanes.front().target->request().renamed) {
    if (std::ranges::count(input.table.shape.key, rename.from) == 0)
      std::ranges::replace(before.key, rename.from, rename.to);
  }
  return true;
}

}  // namespace

bool Lane::IsNew() const {
  return std::ranges::all_of(cursors, [](const auto& entry) { return entry.second.is_new; });
}

void Group::StartOver(Due how) {
  due = how;
  new_generation = RandomName();
  index.reset();
  reads_plain_inputs = true;
  if (how != Due::kSnapshot) return;
  for (Input* input : inputs) input->reads_snapshot = true;
}

void Group::Meet(const Input& input, const Alteration& alteration) {
  if (alteration.kind == Alteration::Kind::kFollowed) return;
  const bool breaks = alteration.kind == Alteration::Kind::kBreaking;
  const std::string news =
      fmt::format("The source, {}, has changed: {}", input.table.whole->Describe(), alteration.cause);
  if (breaks && input.on_schema_change == OnSchemaChange::kFail) {
    Error error(ErrorKind::kFailed,
                "{}. For a renamed or dropped column, set 'renamed' or 'on_missing_column: default' on the write. "
                "Otherwise run with --full-refresh to resnapshot, or set 'on_schema_change: rebuild'.",
                news);
    throw Error(error.InNode(input.node).About("changes"));
  }
  rebuilds = rebuilds || breaks;
  warnings.push_back({input.node, fmt::format("{}. The target is {} from a new snapshot.", news,
                                              breaks ? "rebuilt" : "brought up to date")});
  StartOver(Due::kSnapshot);
}

void Group::Resume(const std::vector<std::pair<Input*, Bookmark>>& bookmarks) {
  const Bookmark& first = bookmarks.at(0).second;
  std::string cause;
  bool is_behind = has_plain_inputs;
  for (const auto& [input, bookmark] : bookmarks) {
    if (input->stored.empty() || bookmark.position < input->stored) {
      input->position = input->stored = bookmark.position;
      input->receipt = bookmark.receipt;
    }
    input->Recall(bookmark.types);
    input->reads_snapshot = false;
    is_behind = is_behind || bookmark.shape != input->table.shape;
    // Applying a change twice does no harm, unless an index or a count goes by it.
    const bool must_agree = first.has_index || !input->table.shape.is_key_unique;
    if (bookmark.generation != first.generation || (must_agree && bookmark.step != first.step))
      cause = "The writes that share this input stand at different places in its log";
    if (bookmark.logic != logic) cause = "The flow has changed since its snapshot";
  }
  generation = first.generation;
  step = first.step;
  needs_index = first.has_index;
  if (first.logic == logic) memory = first.memory;
  due = is_behind ? Due::kChanges : Due::kNothing;
  reads_plain_inputs = true;
  for (const auto& [input, bookmark] : bookmarks) {
    TableShape before = bookmark.shape;
    if (ExcuseLostColumns(before, *input, lanes)) cause = "A column of the source has been renamed or dropped";
    Meet(*input, CompareShapes(before, input->table, input->used));
  }
  if (cause.empty() || due == Due::kSnapshot) return;
  warnings.push_back({inputs[0]->node, cause + ", so it takes a new one."});
  StartOver(Due::kSnapshot);
}

Path Group::IndexPath(const Path& workspace, const std::string& of_generation) const {
  return SlotFolder(workspace, inputs[0]->channel.slot) / (of_generation + ".db");
}

Index& Group::RequireIndex(const Environment& environment) {
  if (index) return *index;
  if (!IsWhole()) {
    throw Error(ErrorKind::kFailed,
                "A column's type has changed, so that the target's keys are no longer the source's. Run with "
                "--full-refresh to resnapshot.");
  }
  index = Index::Create(IndexPath(environment.workspace, new_generation), environment.stop);
  index->Begin();
  return *index;
}

Bookmark Group::BookmarkOf(const Input& input) const {
  const bool is_moving = due == Due::kChanges || IsWhole();
  Schema schema = input.schema;
  if (input.reads_snapshot) {
    schema = input.table.whole->schema();
    if (!refreshes && !rebuilds) std::ranges::copy(input.Vanished(), std::back_inserter(schema));
  }
  return {.slot = input.channel.slot,
          .receipt = input.receipt,
          .position = input.position,
          .shape = input.table.shape,
          .types = StructType(schema),
          .logic = logic,
          .generation = IsWhole() ? new_generation : generation,
          .step = is_moving ? step + 1 : step,
          .has_index = index != nullptr,
          .memory = is_moving ? draft.memory : memory};
}

}  // namespace millrace::changes
