#include "connectors/mysql/row_events.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "connectors/mysql/row_reader.h"
#include "sdk/widening.h"

namespace millrace::mysql {
namespace {

constexpr std::size_t kTableIdWidth = 6;

Message Cascaded() {
  return Message("mysql.cascade_unlogged", "a foreign key may have changed its rows, which this server does not log");
}

std::string TakeShortName(LogBytes& in) {
  const std::string_view name = in.Take(in.Little(1));
  in.Take(1);
  return std::string(name);
}

bool HasAllColumns(LogBytes& in, std::uint64_t count) {
  const std::string_view bits = in.Take((count / 8) + static_cast<std::uint64_t>(count % 8 > 0));
  for (std::size_t i = 0; i < count; ++i) {
    if (!HasBit(bits, i)) return false;
  }
  return true;
}

void TakeCells(LogBytes& rows, const std::vector<MappedColumn>& columns,
               std::vector<std::optional<std::string_view>>& cells) {
  const std::string_view nulls = rows.Take((columns.size() + 7) / 8);
  cells.assign(columns.size(), std::nullopt);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!HasBit(nulls, i)) cells[i] = columns[i].Take(rows);
  }
}

// An unsigned integer may have been widened to a signed type since, which has another size.
std::vector<Declaration> DeclarationsAsLogged(const BinlogTable& table, const LogPlaces& places,
                                              const std::vector<MappedColumn>& logged) {
  std::vector<Declaration> declarations = table.declarations;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const std::optional<std::size_t>& place = places[i];
    const auto old = table.old_types.find(table.shape.columns[i].name);
    if (place && old != table.old_types.end() && old->second.ends_with(" unsigned") &&
        std::cmp_equal(logged[*place].size, IntegerBytesOf(old->second)))
      declarations[i].is_unsigned = true;
  }
  return declarations;
}

}  // namespace

void BinlogTable::Widen(Packed row, Schema& schema) const {
  auto column = schema.begin();
  for (const Packed value : row.Items()) {
    if (column->type.kind == Kind::kTime && !value.IsNull() && !ParseTime(value.Text())) {
      column->type = {Kind::kText};
      column->native = {};
    }
    ++column;
  }
}

bool BinlogTable::Set(std::size_t /*column*/, Packed value, Vector& out, std::size_t row) const {
  return value.tag() == Tag::kText && ParseValue(value.Text(), out, row);
}

void RowEvents::Map(LogBytes in) {
  const std::string_view event = in.rest();
  const std::uint64_t id = in.Little(kTableIdWidth);
  if (const auto known = mapped_.find(id); known != mapped_.end() && known->second.event == event) return;
  in.Take(2);  // Flags.
  const TableName name{TakeShortName(in), TakeShortName(in)};
  Mapped mapped{name.Sql(), std::string(event)};
  Connect(name, in, mapped);
  mapped_.erase(id);
  if (mapped.mappings.empty() && mapped.descendants.empty()) return;
  std::erase_if(mapped_, [&](const auto& earlier) { return earlier.second.table == mapped.table; });
  mapped_.emplace(id, std::move(mapped));
}

bool RowEvents::Concerns(LogBytes in) const { return mapped_.contains(in.Little(kTableIdWidth)); }

void RowEvents::Connect(const TableName& name, LogBytes in, Mapped& mapped) const {
  const auto is_it = [&](const TableName& other) { return other.name == name.name && other.schema == name.schema; };
  for (const BinlogTable* table : tables_) {
    if (is_it(table->name)) mapped.mappings.push_back({table});
    for (const BinlogTable::Ancestor& ancestor : table->ancestors) {
      if (is_it(ancestor.name)) mapped.descendants.emplace_back(table, &ancestor);
    }
  }
  if (mapped.mappings.empty() && mapped.descendants.empty()) return;
  mapped.columns = MapColumns(in);
  std::vector<std::string> names;
  for (const MappedColumn& column : mapped.columns) names.push_back(column.name);
  for (TableMapping& mapping : mapped.mappings) {
    mapping.ordinals = PlacesInLog(*mapping.table, names).value_or(LogPlaces());
    mapping.is_doubtful = mapping.ordinals.empty() || names.size() > mapping.ordinals.size();
    mapping.declarations = DeclarationsAsLogged(*mapping.table, mapping.ordinals, mapped.columns);
  }
}

void RowEvents::Decode(Kind kind, bool is_version_2, std::string (*expand)(LogBytes), LogBytes in,
                       ChangeReceiver& receiver) {
  const auto found = mapped_.find(in.Little(kTableIdWidth));
  if (found == mapped_.end()) return;
  Mapped& mapped = found->second;
  in.Take(2);                                   // Flags.
  if (is_version_2) in.Take(in.Little(2) - 2);  // The length counts itself.
  const std::uint64_t count = in.Count();
  const bool is_whole = count > 0 && count == mapped.columns.size() && kind != Kind::kPartialUpdate &&
                        HasAllColumns(in, count) && (kind != Kind::kUpdate || HasAllColumns(in, count));
  for (TableMapping& mapping : mapped.mappings) {
    if (!receiver.Wants(*mapping.table)) continue;
    changed.insert(mapping.table);
    if (std::exchange(mapping.is_doubtful, false)) check_tables_();
    if (mapping.ordinals.empty()) receiver.Reload(*mapping.table, LoggedOtherwise());
    if (!is_whole)
      receiver.Reload(*mapping.table, Message("mysql.partial_rows", "a session has logged only parts of its rows"));
  }
  if (is_whole) return DecodeRows(kind, mapped, expand == nullptr ? in : LogBytes(expand(in)), receiver);
  for (const auto& [descendant, ancestor] : mapped.descendants) {
    if (kind != Kind::kInsert && receiver.Wants(*descendant)) receiver.Reload(*descendant, Cascaded());
  }
}

void RowEvents::DecodeRows(Kind kind, const Mapped& mapped, LogBytes rows, ChangeReceiver& receiver) {
  const bool has_old = kind != Kind::kInsert;
  const bool has_new = kind != Kind::kDelete;
  while (!rows.empty()) {
    if (has_old) TakeCells(rows, mapped.columns, old_);
    if (has_new) TakeCells(rows, mapped.columns, new_);
    for (const TableMapping& mapping : mapped.mappings) {
      if (mapping.ordinals.empty() || !receiver.Wants(*mapping.table)) continue;
      receiver.Change(*mapping.table, has_old ? std::optional(PackRow(mapped, mapping, old_, before_)) : std::nullopt,
                      has_new ? std::optional(PackRow(mapped, mapping, new_, after_)) : std::nullopt, "");
    }
    for (const auto& [descendant, ancestor] : mapped.descendants) {
      if (Cascades(kind, mapped, *ancestor) && receiver.Wants(*descendant)) receiver.Reload(*descendant, Cascaded());
    }
  }
}

bool RowEvents::Cascades(Kind kind, const Mapped& mapped, const BinlogTable::Ancestor& ancestor) const {
  for (std::size_t i = 0; kind == Kind::kUpdate && i < old_.size(); ++i) {
    if (old_[i] != new_[i] && ancestor.on_update.contains(FoldCase(mapped.columns[i].name))) return true;
  }
  return kind == Kind::kDelete && ancestor.on_delete;
}

Packed RowEvents::PackRow(const Mapped& mapped, const TableMapping& mapping, const Cells& cells, Packer& out) {
  const BinlogTable& table = *mapping.table;
  return PackLogged(mapping.ordinals, out, [&](std::size_t ordinal, std::size_t column) {
    const std::optional<std::string_view>& cell = cells[ordinal];
    if (!cell) return out.Put(Tag::kNull);
    const Declaration& declared = mapping.declarations[column];
    text_.clear();
    mapped.columns[ordinal].Spell(*cell, declared, text_);
    const bool is_valid = declared.charset.empty() || table.Recode(declared.charset, text_);
    out.Text(text_, is_valid ? Tag::kText : Tag::kBinary);
  });
}

}  // namespace millrace::mysql
