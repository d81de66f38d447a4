#include "live/outputs.h"

#include <algorithm>
#include <utility>

#include "base/ordinals.h"

namespace millrace::live {
namespace {

// Finds the net effect of a kept table's differences, since a row may only have moved to another origin.
class Netting {
 public:
  Netting(const Context& context, KeptInput& kept, bool checks_keys, bool may_repeat)
      : puts(context.NewSorter()),
        deletes(context.NewSorter()),
        has_nulls(kept.key().size()),
        kept_(kept),
        checks_keys_(checks_keys),
        may_repeat_(may_repeat) {
    KeptTable& table = kept.table();
    Sorter events(context.host().environment.ScratchFolder());
    const auto add = [&](char sign, const std::string& row) {
      kept.key().empty() ? events.Add(row, {&sign, 1}) : events.Add(table.KeyOf(row).value_or(""), sign + row);
    };
    table.ForEachDifference([&](const KeptTable::Difference& difference) {
      if (difference.before) add('-', *difference.before);
      if (difference.after) add('+', *difference.after);
    });
    events.Finish();
    for (const auto event = events.Read(); !event->HasEnded();) kept.key().empty() ? NetCopies(*event) : NetKey(*event);
    CheckNewKeys();
    puts->Finish();
    deletes->Finish();
  }

  std::shared_ptr<Sorter> puts;
  std::shared_ptr<Sorter> deletes;
  std::int64_t updated_count = 0;  // How many of the puts have a key that was there.
  std::vector<bool> has_nulls;     // For each part of the key, whether it is NULL in a row that has come or gone.

 private:
  void NetCopies(Entries& event) const {
    const std::string row(event.key());
    std::int64_t count = 0;
    for (; !event.HasEnded() && event.key() == row; event.Next()) count += event.value()[0] == '+' ? 1 : -1;
    for (std::int64_t i = 0; i < std::abs(count); ++i) (count > 0 ? puts : deletes)->Add("", row);
  }

  void NetKey(Entries& event) {
    constexpr std::size_t kKeysAtOnce = 10'000;
    const std::string key(event.key());
    std::optional<std::string> before;
    std::optional<std::string> after;
    bool is_repeated = false;
    for (; event.IsUnder(key); event.Next()) {
      const bool has_come = event.value()[0] == '+';
      if (has_come && after) may_repeat_ ? puts->Add("", *after) : Refuse(*after);
      is_repeated = is_repeated || (has_come && after);
      (has_come ? after : before) = event.value().substr(1);
    }
    if (after && (after != before || is_repeated)) puts->Add("", *after);
    updated_count += static_cast<int>(before && after && after != before);
    NoteNulls(after.value_or(before.value_or("")));
    if (before && !after) deletes->Add("", *before);
    if (before || !checks_keys_) return;
    new_keys_.push_back(key);
    if (new_keys_.size() == kKeysAtOnce) CheckNewKeys();
  }

  void NoteNulls(const std::string& row) {
    const std::vector<Cell>& cells = kept_.table().Split(row);
    for (std::size_t i = 0; i < has_nulls.size(); ++i) has_nulls[i] = has_nulls[i] || cells[kept_.key()[i]].IsNull();
  }

  // A row that the batch has left alone may have a key that another now takes.
  void CheckNewKeys() {
    const KeptTable& table = kept_.table();
    const std::vector<std::string> keys = std::exchange(new_keys_, {});
    std::vector<std::string> ids;
    if (keys.empty() || (table.FindIds(keys, 2, ids) && ids.size() == keys.size())) return;
    for (const std::string& key : keys) {
      ids.clear();
      if (table.FindIds({key}, 2, ids) && ids.size() > 1) Refuse(std::string(table.Fetch(ids)->Read()->value()));
    }
  }

  [[noreturn]] void Refuse(const std::string& row) const {
    KeptTable& table = kept_.table();
    const std::string key = DescribeCells(kept_.KeyNames(), Pick(table.Split(row), kept_.key()));
    throw Error(Error::BadValue("changes.repeated_key",
                                "Several rows have the key {key}. Give the write 'keys' that tell its rows apart.", key)
                    .About("keys"));
  }

  KeptInput& kept_;
  bool checks_keys_;
  bool may_repeat_;
  std::vector<std::string> new_keys_;
};

// Those of `keys` that no row has in the columns `ordinals`.
Rel KeysWithout(const Rel& keys, const Rel& rows, const std::vector<std::size_t>& ordinals) {
  std::vector<NamedExpr> columns;
  std::vector<Expr> matches;
  for (const auto& [name, value] : keys.Columns()) {
    columns.push_back({name, OnSide(value, Side::kLeft)});
    matches.push_back(
        Compare(columns.back().value, "IS NOT DISTINCT FROM", OnSide(rows.At(ordinals[matches.size()]), Side::kRight)));
  }
  return Rel::Join(keys, rows, JoinKind::kAnti, AllOf(matches), columns);
}

// Marks a key that no two rows share, which lets a new table take them with no stage.
void MarkKey(const std::vector<Expr>& key, Schema& schema) {
  if (!std::ranges::all_of(key, [](const Expr& part) { return part->op == Expr::Op::kColumn; })) return;
  for (Column& column : schema) column.key_part = 0;
  for (int number = 0; const Expr& part : key) schema[part->index].key_part = ++number;
}

std::string PackedRow(const Schema& schema, const std::vector<Cell>& cells) {
  Packer packed;
  const std::size_t opened = packed.Open(Tag::kStruct);
  for (std::size_t i = 0; i < schema.size(); ++i) {
    packed.Text(schema[i].name);
    PackCell(cells[i], packed);
  }
  packed.Close(opened);
  return packed.bytes();
}

// Calls `visit` with each row that the batch has left alone, as an update that changes nothing.
void ForEachUnchanged(const KeptTable& table, const std::function<void(const KeptTable::Difference&)>& visit) {
  const std::unique_ptr<Entries> row = table.ReadAll();
  const auto visit_until = [&](const std::optional<std::string>& id) {
    for (; !row->HasEnded() && (!id || row->key() <= *id); row->Next()) {
      if (row->key() != id) visit({std::string(row->key()), std::string(row->value()), std::string(row->value())});
    }
  };
  table.ForEachDifference([&](const KeptTable::Difference& difference) { visit_until(difference.id); });
  visit_until(std::nullopt);
}

}  // namespace

RowChanges CompareRows(Context& context, const StateName& name, const StepInput& input, const RowIdentity& identity) {
  const bool checks_keys = !identity.key.empty() && !identity.is_unique && !identity.may_repeat;
  KeptInput kept(context, name, input, {.key = identity.key, .keeps_order = false, .is_indexed = checks_keys});
  Schema schema = input.rows.schema();
  if (context.host().is_snapshot) {
    if (checks_keys && kept.table().RowsPerKey() == 1) MarkKey(identity.key, schema);
    return {kept.All().Restored(schema)};
  }

  const KeptTable& table = kept.table();
  std::vector<std::size_t> cells = Pick(table.cells(), OrdinalsFrom(0, schema.size()));
  const Type& stored = table.holding().columns;
  for (std::size_t cell = 0; cell < stored.names.size(); ++cell) {
    if (std::ranges::count(table.cells(), cell) > 0 || stored.names[cell].starts_with("#key ")) continue;
    schema.push_back({stored.names[cell], stored.children[cell], true});
    cells.push_back(cell);
  }
  const auto scan = [&](const Schema& columns, const std::vector<std::size_t>& at,
                        const std::shared_ptr<Sorter>& rows) {
    if (rows->count() == 0) return Rel({.schema = columns});
    return Changes{context.Scan(name, columns, at, rows), OrdinalsFrom(0, columns.size())}.Restored(columns);
  };
  const Netting net(context, kept, checks_keys, identity.may_repeat);
  // Knowing that a key has no NULL spares the write the queries that would find out.
  Schema key = Pick(table.columns(), kept.key());
  for (std::size_t i = 0; i < key.size(); ++i) {
    key[i].name = kept.KeyNames()[i];
    key[i].not_null = identity.is_unique && !net.has_nulls[i];
    if (key[i].not_null) schema[identity.key[i]->index].not_null = true;
  }
  const std::int64_t inserted = net.puts->count() - net.updated_count;
  RowChanges changes{
      .rows = scan(schema, cells, net.puts),
      .deleted_count = net.deletes->count(),
      .counts = RowCounts{table.holding().row_count - inserted + net.deletes->count(), inserted, net.updated_count}};
  if (changes.deleted_count == 0) return changes;
  changes.deleted =
      key.empty() ? scan(schema, cells, net.deletes) : scan(key, Pick(table.cells(), kept.key()), net.deletes);
  return changes;
}

RowChanges PassRows(const Context& context, const StepInput& input, const std::vector<std::size_t>& key,
                    const cursors::KeyChanges& keys) {
  RowChanges changes{input.changes.Restored(input.rows.schema())};
  if (!input.changes.replaced) return changes;
  Rel deleted = keys.deleted;
  if (keys.drops_rows) {
    context.engine().Stage(changes.rows);
    deleted = KeysWithout(Rel::Union({keys.upserted, keys.deleted}), changes.rows, key);
  }
  context.engine().Stage(deleted);
  changes.deleted_count = CountRows(context.engine(), deleted);
  if (changes.deleted_count > 0) changes.deleted = deleted;
  return changes;
}

Changes EventsOf(Context& context, KeptInput& kept, const Schema& schema, bool repeats_all) {
  KeptTable& table = kept.table();
  const std::shared_ptr<Sorter> events = context.NewSorter();
  const std::shared_ptr<Sorter> ids = context.NewSorter();
  const auto add = [&](const KeptTable::Difference& difference) {
    const auto& [id, before, after] = difference;
    const std::string packed = before ? PackedRow(schema, table.Split(*before)) : "";
    Bytes row;
    for (const Cell& cell : table.Split(after.value_or(before.value_or("")))) AppendCell(cell, row);
    const char* const change = after ? "u" : "d";
    AppendCell({.tag = Tag::kText, .text = before ? change : "i"}, row);
    if (before) AppendCell(Cell::Binary(packed), row);
    events->Add(id, row.view());
    if (before) ids->Add(id);
  };
  table.ForEachDifference(add);
  if (repeats_all && !context.host().is_snapshot) ForEachUnchanged(table, add);
  events->Finish();
  ids->Finish();

  Schema columns = table.columns();
  const std::size_t width = columns.size();
  columns.insert(columns.end(), {{"#op"}, {"#before", {Kind::kBinary}}});
  Changes changes{.rows = context.Scan(table.name(), columns, OrdinalsFrom(0, width + 2), events),
                  .places = OrdinalsFrom(0, schema.size()),
                  .origin = width + 2,
                  .order = width > schema.size() ? std::optional(schema.size()) : std::nullopt,
                  .has_rows = events->count() > 0,
                  .is_whole = context.host().is_snapshot};
  changes.places.insert(changes.places.end(), {width, width + 1});
  if (ids->count() == 0) return changes;
  changes.replaced = [ids](const OriginVisitor& visit) {
    for (const auto id = ids->Read(); !id->HasEnded(); id->Next()) visit(id->key());
  };
  return changes;
}

}  // namespace millrace::live
