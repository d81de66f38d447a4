// The steps that are computed again, by their own trees, for the groups of rows that a batch has touched.

#include <algorithm>
#include <utility>

#include "base/ordinals.h"
#include "base/type_text.h"
#include "live/steps.h"

namespace millrace::live {
namespace {

// The rows of the groups that a batch has touched.
struct Touched {
  Changes changes;
  std::vector<std::string> keys;
  std::vector<std::string> ids;
};

// Reads at most `most` rows of each touched group, or else all rows. A step whose columns have changed, as a pivot's
// may, makes other rows of every group.
Touched ReadTouched(Context& context, const StateName& name, const Rel& step, KeptInput& kept, std::size_t most) {
  const bool is_reshaped = context.Renote(name.Part("columns"), TypeJson(StructType(step.schema())));
  if (is_reshaped || kept.table().is_rebuilt()) return {kept.All(true)};
  std::vector<std::string> keys = kept.TouchedKeys();
  std::vector<std::string> ids;
  if (!kept.table().FindIds(keys, most, ids)) return {kept.All(true)};
  Changes changes = kept.Some(kept.table().Fetch(ids), true);
  return {std::move(changes), std::move(keys), std::move(ids)};
}

// All rows of the touched partitions, with their ids for origins.
Changes ReadPartitions(Context& context, const StateName& name, const Rel& step, const StepInput& input,
                       const std::vector<Expr>& partition) {
  KeptInput kept(context, name, input, {.key = partition});
  auto [rows, keys, ids] = ReadTouched(context, name, step, kept, SIZE_MAX);
  for (const KeptTable::Difference& difference : kept.table().differences()) {
    if (!difference.after) ids.push_back(difference.id);
  }
  rows.replaced = Naming(std::move(ids));
  return rows;
}

// The first rows of each touched group, with the group's key for an origin.
Changes ReadFirstRows(Context& context, const StateName& name, const Rel& step, KeptInput& kept, std::int64_t count) {
  auto [changes, keys, ids] = ReadTouched(context, name, step, kept, static_cast<std::size_t>(count));
  SetOrigins(changes, context.KeyOf(ValuesAt(changes.rows, kept.key())));
  changes.replaced = Naming(std::move(keys));
  return changes;
}

}  // namespace

Changes FollowGroups(Context& context, const StateName& name, const Rel& step, const StepInput& input) {
  const std::vector<Expr> groups(step->expressions.begin(), step->expressions.begin() + step->count);
  KeptInput kept(context, name, input, {.key = groups});
  auto [rows, keys, ids] = ReadTouched(context, name, step, kept, SIZE_MAX);
  Rel::Node node = *step.identity();
  node.inputs = {rows.rows};
  for (Expr& value : node.expressions) value = rows.Mapped(value);

  Changes changes{.rows = Rel(std::move(node)),
                  .places = OrdinalsFrom(0, step.schema().size()),
                  // With no groups there is a row even for no rows.
                  .has_rows = rows.has_rows || (groups.empty() && (rows.is_whole || !keys.empty())),
                  .is_whole = rows.is_whole,
                  .replaced = Naming(std::move(keys))};
  SetOrigins(changes, context.KeyOf(ValuesAt(changes.rows, OrdinalsFrom(0, groups.size()))));
  return changes.IsEmpty() ? Unchanged(changes) : changes;
}

Changes FollowWindows(Context& context, const StateName& name, const Rel& step, const Ordinals& needed,
                      const StepInput& input) {
  const std::vector<Expr> partition = PartitionOf(step).value_or(std::vector<Expr>());
  return FollowRowByRow(step, needed, ReadPartitions(context, name, step, input, partition));
}

Changes FollowSimpleQuery(Context& context, const StateName& name, const Rel& step, const QueryShape& shape,
                          const StepInput& input) {
  Changes changes = shape.partition.empty()
                        ? input.changes
                        : ReadPartitions(context, name, step, input, ValuesAt(input.rows, shape.partition));
  std::vector<NamedExpr> columns;
  for (const auto& [own_name, value] : input.rows.Columns())
    columns.push_back({own_name, changes.rows.At(changes.places[value->index])});
  columns.push_back({kCarriedColumns[0], changes.rows.At(changes.origin)});
  columns.push_back({kCarriedColumns[1], changes.order ? changes.rows.At(*changes.order) : Null(kKeyType)});
  Rel::Node node = *step.identity();
  node.text = shape.carrying_text;
  node.inputs = {changes.rows.Select(columns)};
  for (const char* carried : kCarriedColumns) node.schema.push_back({carried, kKeyType});
  changes.rows = Rel(std::move(node));
  changes.places = OrdinalsFrom(0, step.schema().size());
  changes.origin = step.schema().size();
  if (changes.order) changes.order = changes.origin + 1;
  return changes;
}

Changes FollowRanks(Context& context, const StateName& name, const Rel& step, const Ordinals& needed,
                    const StepInput& input, const TopRows& top) {
  KeptInput kept(context, name, input, {.key = PartitionOf(step).value_or(std::vector<Expr>()), .rank = top.order});
  return FollowRowByRow(step, needed, ReadFirstRows(context, name, step, kept, top.count));
}

Changes FollowLimit(Context& context, const StateName& name, const Rel& step, const StepInput& input) {
  KeptInput kept(context, name, input, {.rank = std::vector<SortKey>()});
  Changes changes = ReadFirstRows(context, name, step, kept, step->count);
  changes.rows = changes.rows.First(step->count);
  return changes;
}

Changes FollowQuery(Context& context, const StateName& name, const Rel& step, const std::vector<StepInput>& inputs) {
  Rel::Node node = *step.identity();
  bool has_changed = context.Renote(name.Part("columns"), TypeJson(StructType(step.schema())));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const KeptInput kept(context, name.Part(std::to_string(i)), inputs[i], {});
    has_changed = has_changed || kept.table().HasChanged();
    node.inputs[i] = kept.All(true).Restored(inputs[i].rows.schema());
  }
  const Changes changes = WholeRows(context, Rel(std::move(node)), {});
  return has_changed ? changes : Unchanged(changes);
}

}  // namespace millrace::live
