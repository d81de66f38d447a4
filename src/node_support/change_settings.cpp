#include "node_support/change_settings.h"

#include <algorithm>
#include <string>
#include <vector>

#include "load/own_key.h"
#include "load/table_design.h"
#include "node_support/columns.h"
#include "sdk/batch_memory.h"

namespace millrace {
namespace {

// Whether a script keeps the key shows only in its records, so every batch goes by the snapshot.
std::vector<std::size_t> DefaultKey(TransformContext& node, const Rel& rows, const Place& place, Mode mode) {
  std::vector<std::size_t> key = DerivedKey(rows);
  // A table that full runs have replaced has its input's primary key. But united inputs may share values of theirs,
  // which only an upsert forbids.
  const std::vector<std::size_t> primary = PrimaryKey(rows.schema());
  if (mode == Mode::kInsert ? !primary.empty() && !HasUnion(rows) : key.empty()) key = primary;
  std::vector<std::string> names = Pick(ColumnNames(rows.schema()), key);
  if (BatchMemory* memory = node.batch_memory()) names = memory->FirstChoice("keys", names);
  key.clear();
  for (const std::string& name : names) key.push_back(PickColumn(node, rows, {name, place}).value->index);
  return key;
}

}  // namespace

void ChooseKeysForChanges(TransformContext& node, const Rel& rows, const Place& keys_place, TableWrite& write) {
  WriteRequest& request = write.request;
  WriteColumns& columns = write.columns;
  if (request.DeletesRange()) {
    request.existing = Existing::kKeep;
    return;
  }
  const bool declines_key = request.mode == Mode::kInsert && !columns.inherits_key;
  if (columns.keys.empty() && !declines_key) columns.keys = DefaultKey(node, rows, keys_place, request.mode);
  if (columns.keys.empty() && request.KeepsDeleted()) {
    node.Refuse(keys_place, Message("write.key_lost",
                                    "The rows have no key of their own by which to keep a deleted one. Name the 'keys' "
                                    "that tell them apart."));
  }
  columns.inherits_key = false;
  columns.has_derived_keys = !columns.keys.empty() && std::ranges::is_permutation(columns.keys, DerivedKey(rows));
  request.existing = Existing::kKeep;
  if (request.mode != Mode::kHistory) request.mode = columns.keys.empty() ? Mode::kInsert : Mode::kUpsert;
}

Rel WithDeletionMark(NodeContext& node, const Rel& rows, TableWrite& write) {
  if (write.request.on_delete != OnDelete::kMark) return rows;
  std::vector<NamedExpr> columns = rows.Columns();
  write.columns.deleted_at = columns.size();
  AddColumn(node, columns, {"deleted_at", Null({Kind::kTimestampTz})}, node.PlaceOf(kOnDelete));
  return rows.Select(columns);
}

}  // namespace millrace
