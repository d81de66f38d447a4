#include "live/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/digest.h"
#include "base/ordinals.h"
#include "base/type_text.h"
#include "live/steps.h"
#include "sql/duckdb_dialect.h"

namespace millrace::live {
namespace {

// Calls `visit` with the key of each row of a tree, and the row's cells.
void ForEachKey(const Context& context, const Rel& rows,
                const std::function<void(std::string_view key, const std::vector<Cell>& cells)>& visit) {
  Bytes key;
  std::vector<Cell> cells(rows.schema().size());
  std::vector<Packer> scratch(cells.size());
  context.ForEachRow(rows, [&](const Batch& batch, std::size_t row) {
    key.Truncate();
    for (std::size_t i = 0; i < cells.size(); ++i) AppendKey(cells[i] = CellOf(batch.columns[i], row, scratch[i]), key);
    visit(key.view(), cells);
  });
}

bool HasAnyRow(const Context& context, const Rel& rows) {
  return rows->op != Rel::Op::kEmpty && context.engine().Stream(rows)->Next() != nullptr;
}

[[noreturn]] void RefuseRepeatedKey(const Schema& key, std::string_view row) {
  std::vector<Cell> cells(key.size());
  SplitRow(row, cells);
  throw Error(Error::Failed("changes.repeated_source_key",
                            "The table has no primary key, and several of its rows have {key}. Give it one, or give "
                            "the write 'keys' that tell its rows apart.",
                            DescribeCells(ColumnNames(key), cells))
                  .About("changes"));
}

// Sorts the batch's keys, each gone one with an empty value and each upserted one with its cells.
Sorter KeyEvents(const Context& context, const cursors::KeyChanges& keys) {
  Sorter events(context.host().environment.ScratchFolder());
  for (const Rel* rows : {&keys.deleted, &keys.upserted}) {
    ForEachKey(context, *rows, [&](std::string_view key, const std::vector<Cell>& cells) {
      Bytes row;  // Empty for a key that is gone.
      for (const Cell& cell : rows == &keys.upserted ? cells : std::vector<Cell>()) AppendCell(cell, row);
      events.Add(key, row.view());
    });
  }
  events.Finish();
  return events;
}

// A change goes by its key, so a second row with that key would take the first one's place. A tree has the keys that
// the source has.
void CountKeys(Context& context, const StateName& name, const cursors::KeyChanges& keys) {
  const bool is_snapshot = context.host().is_snapshot;
  const Sorter events = KeyEvents(context, keys);
  Store& store = context.store(name);
  Holding& holding = context.HoldingOf(name.Part("keys"), is_snapshot);
  if (is_snapshot) holding.trees = {store.NewTree()};
  BlockWriter writer = store.Write(holding.trees[0]);
  const std::unique_ptr<TreeCursor> stored = store.Read(holding.trees[0]);
  Edits edits;
  for (const auto event = events.Read(); !event->HasEnded();) {
    const std::string key(event->key());
    const int before = !is_snapshot && stored->Find(key) ? 1 : 0;
    int count = before;
    for (; event->IsUnder(key); event->Next()) {
      count = event->value().empty() ? 0 : count + 1;
      if (count > 1) RefuseRepeatedKey(keys.upserted.schema(), event->value());
    }
    if (count == before) continue;
    holding.row_count += count - before;
    holding.bytes += (count - before) * std::ssize(key);
    is_snapshot ? writer.Add(key, "") : static_cast<void>(edits[key] = count > 0 ? std::optional("") : std::nullopt);
  }
  writer.Finish();
  store.EditsOf(holding.trees[0]) = std::move(edits);
}

// The origin of a row that has no key: a digest of its values, which a new column of NULLs leaves as it is.
std::string DigestOfRow(const Batch& batch, std::size_t row, std::size_t width, Packer& scratch) {
  Bytes text;
  for (std::size_t i = 0; i < width; ++i) {
    if (batch.columns[i].IsNull(row)) continue;
    text.AddVarint(i);
    AppendKey(CellOf(batch.columns[i], row, scratch), text);
  }
  const std::string digits = Digest(text.view());
  std::string origin(12, '\0');
  for (std::size_t i = 0; i < origin.size(); ++i) {
    unsigned byte = 0;
    std::from_chars(&digits[2 * i], &digits[(2 * i) + 2], byte, 16);
    origin[i] = static_cast<char>(byte);
  }
  return origin;
}

// Adds to `rows` the kept copies of each touched row that are not among the `events`' deletes, and then its new ones.
void CountCopies(const KeptTable& table, const Sorter& events, Sorter& rows, Sorter& replaced) {
  const std::unique_ptr<TreeCursor> kept = table.ReadEarlier();
  for (const auto event = events.Read(); !event->HasEnded();) {
    const std::string origin(event->key());
    replaced.Add(origin);
    for (kept->Seek(origin); kept->IsUnder(origin); kept->Next()) {
      const bool is_deleted = event->IsUnder(origin) && event->value().empty();
      is_deleted ? event->Next() : rows.Add(origin, kept->value());
    }
    for (; event->IsUnder(origin); event->Next()) {
      if (!event->value().empty()) rows.Add(origin, event->value().substr(1));
    }
  }
}

// Equal rows have one origin, so keeping them gives each copy an id of its own.
Changes FollowMultiset(Context& context, const StateName& name, const Rel& upserts, const cursors::KeyChanges& keys,
                       const Ordinals& needed) {
  const std::vector<std::size_t> places(needed.begin(), needed.end());
  Schema columns = upserts.schema();
  for (std::size_t i = 0; const std::string& own : duckdb_dialect::DistinctNames(columns)) columns[i++].name = own;
  KeptTable table(context, name.Part("copies"), {.columns = Pick(columns, places)});

  const bool is_whole = context.host().is_snapshot || keys.is_whole;
  if (!is_whole && table.holding().trees.empty()) context.host().lose(name.node);
  const Path folder = context.host().environment.ScratchFolder();
  Sorter events(folder);  // A row that came starts with a plus, and one that went is empty.
  const std::shared_ptr<Sorter> rows = context.NewSorter();
  Sorter replaced(folder);
  Packer scratch;
  const std::size_t width = keys.ordinals.size();
  if (!is_whole) {
    context.ForEachRow(keys.deleted, [&](const Batch& batch, std::size_t row) {
      events.Add(DigestOfRow(batch, row, width, scratch));
    });
  }
  context.ForEachRow(upserts, [&](const Batch& batch, std::size_t row) {
    const std::string origin = DigestOfRow(batch, row, width, scratch);
    const std::string_view stored = table.Encode(batch, row, places);
    is_whole ? rows->Add(origin, stored) : events.Add(origin, "+" + std::string(stored));
  });
  events.Finish();
  if (!is_whole) CountCopies(table, events, *rows, replaced);
  rows->Finish();
  replaced.Finish();
  table.Update(rows, replaced, is_whole);

  Changes changes = table.Differing();
  changes.places.assign(columns.size(), kAbsent);
  for (std::size_t i = 0; i < places.size(); ++i) changes.places[places[i]] = i;
  return changes;
}

Changes FollowKeys(Context& context, const StateName& name, const Rel& upserts, const cursors::KeyChanges& keys) {
  Changes changes = WholeRows(context, upserts, keys.ordinals);
  const bool is_whole = context.host().is_snapshot || keys.is_whole;
  if (context.host().store(context.host().keeps_matches) != nullptr) {
    std::vector<Type> types;
    for (const Column& column : Pick(upserts.schema(), keys.ordinals)) types.push_back(column.type);
    context.CompareKeyTypes(name, types, is_whole);
  }
  if (is_whole) return changes;
  changes.is_whole = false;
  changes.has_rows = HasAnyRow(context, keys.upserted);
  if (!changes.has_rows && !HasAnyRow(context, keys.deleted)) return changes;
  changes.replaced = NamingKeys(context, keys);
  return changes;
}

}  // namespace

std::function<void(const OriginVisitor&)> NamingKeys(const Context& context, const cursors::KeyChanges& keys) {
  return [&context, keys](const OriginVisitor& visit) {
    for (const Rel* rows : {&keys.upserted, &keys.deleted})
      ForEachKey(context, *rows, [&](std::string_view key, const std::vector<Cell>& /*cells*/) { visit(key); });
  };
}

Changes FollowFeed(Context& context, const StateName& name, const Rel& upserts, const cursors::KeyChanges& keys,
                   const Ordinals& needed) {
  if (keys.is_multiset) return FollowMultiset(context, name, upserts, keys, needed);
  if (keys.may_repeat) CountKeys(context, name, keys);
  const Changes changes = FollowKeys(context, name, upserts, keys);
  return keys.may_be_whole ? KeptInput(context, name.Part("read"), {upserts, needed, changes}, {}).Differing()
                           : changes;
}

// The types of a file may be guessed anew whenever it is opened, and the kept rows must be of those types.
Changes FollowPlain(Context& context, const StateName& name, const Rel& rows) {
  const bool is_retyped = context.Renote(name.Part("columns"), TypeJson(StructType(rows.schema())));
  if (is_retyped || context.host().reads_plain_inputs) return WholeRows(context, rows, PrimaryKey(rows.schema()));
  Schema schema = rows.schema();
  schema.push_back({"#origin", kKeyType});
  return {.rows = Rel({.schema = schema}), .places = OrdinalsFrom(0, schema.size() - 1), .origin = schema.size() - 1};
}

}  // namespace millrace::live
