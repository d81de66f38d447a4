#include "connectors/postgres/pgoutput.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "connectors/postgres/copy_codec.h"
#include "sql/statements.h"

namespace millrace::postgres {
namespace {

struct LoggedColumn {
  std::string name;
  bool identifies = false;
  std::uint32_t type = 0;
  int modifier = -1;
};

// Finds the table's columns among the logged ones. A reread column that the log lacks gets an ordinal past the last.
std::optional<LogPlaces> FitToTable(const PublishedTable& table, const std::vector<LoggedColumn>& columns,
                                    char identity) {
  std::vector<std::string> names;
  for (const LoggedColumn& column : columns) names.push_back(column.name);
  for (std::size_t i = 0; i < table.attributes.size(); ++i) {
    const std::string& name = table.shape.columns[i].name;
    if (table.attributes[i].is_reread && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  std::optional<LogPlaces> ordinals = PlacesInLog(table, names);
  if (!ordinals || (!table.shape.is_key_unique && identity != 'f')) return std::nullopt;
  for (std::size_t i = 0; i < ordinals->size(); ++i) {
    const std::size_t ordinal = (*ordinals)[i].value_or(SIZE_MAX);
    const bool is_key = std::ranges::count(table.shape.key, table.shape.columns[i].name) > 0;
    if (ordinal >= columns.size()) {
      if (is_key) return std::nullopt;
      continue;
    }
    const LoggedColumn& column = columns[ordinal];
    // The text of a narrower type is one of the wider type too.
    const bool fits = table.old_types.contains(table.shape.columns[i].name) ||
                      (column.type == table.attributes[i].type && column.modifier == table.attributes[i].modifier);
    if (!fits || (is_key && !column.identifies)) return std::nullopt;
  }
  return ordinals;
}

}  // namespace

std::string PositionOf(Lsn lsn) { return fmt::format("{:016X}", lsn); }

Lsn LsnOfPosition(const std::string& position) {
  Lsn lsn = 0;
  std::from_chars(position.data(), position.data() + position.size(), lsn, 16);
  return lsn;
}

void PublishedTable::Widen(Packed row, Schema& schema) const {
  std::size_t column = 0;
  for (const Packed value : row.Items()) {
    const TextForm& form = attributes[column].form;
    if (value.tag() == Tag::kText && form.MayOutgrow()) form.Widen(value.Text(), schema[column].type);
    ++column;
  }
}

bool PgoutputDecoder::Decode(std::string_view message, ChangeReceiver& receiver) {
  ByteReader in(message);
  const auto kind = in.Take<char>();
  if (kind == 'w') {
    in.Take(24);  // Two positions in the log, and the server's clock.
    DecodeLogical(in, receiver);
    return false;
  }
  if (kind != 'k') FailOnBadBytes();
  const auto end = in.Take<Lsn>();
  in.Take(8);  // The server's clock.
  received_ = std::max(received_, end);
  if (!transaction_) receiver.Reach(PositionOf(end), 0);
  return in.Take<char>() != 0;
}

void PgoutputDecoder::DecodeLogical(ByteReader in, ChangeReceiver& receiver) {
  const auto kind = in.Take<char>();
  if (kind == 'O' || kind == 'Y' || kind == 'M') return;  // An origin, a type's name, or an application's message.
  if (transaction_.has_value() == (kind == 'B')) FailOnBadBytes();
  switch (kind) {
    case 'B': {
      const auto commit = in.Take<Lsn>();
      const auto time = static_cast<Micros>(in.Take<std::uint64_t>() + kEpochMicros);
      transaction_ = in.Take<std::uint32_t>();
      return receiver.Reach(PositionOf(commit), time);
    }
    case 'C': {
      in.Take(9);  // Flags, and where the commit's record starts.
      const auto end = in.Take<Lsn>();
      transaction_.reset();
      received_ = std::max(received_, end);
      return receiver.Reach(PositionOf(end), 0);
    }
    case 'R': return Describe(in);
    case 'I':
    case 'U':
    case 'D': return Change(kind, in, receiver);
    case 'T': return Truncate(in, receiver);
    default: FailOnBadBytes();
  }
}

void PgoutputDecoder::Describe(ByteReader in) {
  const auto id = in.Take<std::uint32_t>();
  in.TakeName();  // The relation's schema and name, which may have changed since.
  in.TakeName();
  const auto identity = in.Take<char>();
  Relation relation;
  std::vector<LoggedColumn> columns;
  for (int count = in.Take<std::uint16_t>(); count > 0; --count) {
    LoggedColumn& column = columns.emplace_back();
    column.identifies = (in.Take<std::uint8_t>() & 1) != 0;
    column.name = in.TakeName();
    column.type = in.Take<std::uint32_t>();
    column.modifier = in.Take<std::int32_t>();
    relation.identifies.push_back(column.identifies);
  }
  for (const PublishedTable* table : tables_) {
    if (std::ranges::count(table->relations, id) == 0) continue;
    const auto is_new = [&](const LoggedColumn& column) {
      return std::ranges::count(table->shape.columns, column.name, &TableShape::Part::name) == 0 &&
             !table->new_names.contains(column.name);
    };
    TableMapping mapping{table, FitToTable(*table, columns, identity), KeyOrdinals(table->shape)};
    mapping.is_doubtful = !mapping.ordinals || std::ranges::any_of(columns, is_new);
    relation.mappings.push_back(std::move(mapping));
  }
  // An unknown relation may be a new partition, also of a table that is a partition itself.
  relation.is_doubtful = std::ranges::any_of(tables_, [&](const PublishedTable* table) {
    return table->is_partitioned && std::ranges::count(table->relations, id) == 0;
  });
  relations_[id] = std::move(relation);
}

PgoutputDecoder::Relation& PgoutputDecoder::RelationAt(std::uint32_t id) {
  const auto found = relations_.find(id);
  if (found == relations_.end()) FailOnBadBytes();
  if (std::exchange(found->second.is_doubtful, false)) check_tables_(transaction_.value_or(0));
  return found->second;
}

void PgoutputDecoder::TakeTuple(ByteReader& in, std::size_t width, std::vector<Cell>& cells) {
  if (in.Take<std::uint16_t>() != width) FailOnBadBytes();
  cells.resize(width);
  for (Cell& cell : cells) {
    cell.kind = in.Take<char>();
    if (cell.kind != 't' && cell.kind != 'n' && cell.kind != 'u') FailOnBadBytes();
    cell.text = cell.kind == 't' ? in.Take(in.Take<std::uint32_t>()) : std::string_view();
  }
}

void PgoutputDecoder::Change(char kind, ByteReader in, ChangeReceiver& receiver) {
  Relation& relation = RelationAt(in.Take<std::uint32_t>());
  const std::size_t width = relation.identifies.size();
  const auto mark = in.Take<char>();
  const bool has_old = mark == 'K' || mark == 'O';
  const bool has_new = kind != 'D';
  if (has_old ? kind == 'I' : mark != 'N' || !has_new) FailOnBadBytes();
  if (has_old) TakeTuple(in, width, old_);
  if (has_old && has_new && in.Take<char>() != 'N') FailOnBadBytes();
  if (has_new) TakeTuple(in, width, new_);
  if (in.size() > 0) FailOnBadBytes();
  // An old row has NULL for whatever does not identify it.
  for (std::size_t i = 0; has_old && i < width; ++i) {
    if (!relation.identifies[i]) old_[i].kind = 'u';
  }
  for (TableMapping& mapping : relation.mappings) {
    if (!receiver.Wants(*mapping.table)) continue;
    if (std::exchange(mapping.is_doubtful, false)) check_tables_(transaction_.value_or(0));
    Deliver(mapping, has_old, has_new, receiver);
  }
}

void PgoutputDecoder::Deliver(const TableMapping& mapping, bool has_old, bool has_new, ChangeReceiver& receiver) {
  const PublishedTable& table = *mapping.table;
  if (!mapping.ordinals) return receiver.Reload(table, LoggedOtherwise());
  const LogPlaces& ordinals = *mapping.ordinals;
  bool lacks_values = false;
  const auto pack = [&](const std::vector<Cell>& cells, Packer& out) {
    lacks_values = false;
    return PackLogged(ordinals, out, [&](std::size_t ordinal, std::size_t column) {
      if (table.attributes[column].is_reread || cells[ordinal].kind == 'u') {
        lacks_values = true;
        return out.Put(Tag::kKept);
      }
      cells[ordinal].kind == 't' ? out.Text(cells[ordinal].text) : out.Put(Tag::kNull);
    });
  };
  const auto before = has_old ? std::optional(pack(old_, before_)) : std::nullopt;
  const auto after = has_new ? std::optional(pack(new_, after_)) : std::nullopt;
  const bool needs_hint = has_new && lacks_values;
  const std::string hint = needs_hint ? HintFor(mapping, ordinals, has_old) : "";
  if (needs_hint && hint.empty())
    return receiver.Reload(table,
                           Message("postgres.incomplete_row", "its log has a row that lacks values and has no key"));
  receiver.Change(table, before, after, hint);
}

// Returns an empty hint if the key has a NULL.
std::string PgoutputDecoder::HintFor(const TableMapping& mapping, const LogPlaces& ordinals, bool has_old) const {
  std::vector<std::string> literals;
  for (const std::size_t column : mapping.key) {
    const std::size_t ordinal = ordinals[column].value_or(0);
    const Cell& cell = new_[ordinal].kind == 'u' && has_old ? old_[ordinal] : new_[ordinal];
    if (cell.kind != 't') return "";
    literals.push_back(QuoteText(cell.text));
  }
  return fmt::format("{} {}", transaction_.value_or(0), Join(literals));
}

void PgoutputDecoder::Truncate(ByteReader in, ChangeReceiver& receiver) {
  std::map<const PublishedTable*, std::size_t> emptied;
  const auto count = in.Take<std::uint32_t>();
  in.Take(1);  // CASCADE and RESTART IDENTITY.
  for (std::uint32_t i = 0; i < count; ++i) {
    for (const TableMapping& mapping : RelationAt(in.Take<std::uint32_t>()).mappings) ++emptied[mapping.table];
  }
  for (const auto& [table, relation_count] : emptied) {
    if (!receiver.Wants(*table)) continue;
    relation_count == table->relations.size()
        ? receiver.Empty(*table)
        : receiver.Reload(*table, Message("postgres.partition_emptied", "a partition was emptied"));
  }
}

}  // namespace millrace::postgres
