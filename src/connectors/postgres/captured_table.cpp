#include "connectors/postgres/captured_table.h"

#include <algorithm>
#include <map>

#include "base/clock.h"
#include "base/text.h"
#include "connectors/postgres/source.h"

namespace millrace::postgres {
namespace {

using Names = std::vector<std::string>;

// Defines `c` as the tables that hold the rows: the table itself, its partitions, or the table and its heirs.
constexpr const char* kMembers = R"(
    WITH RECURSIVE tree(id) AS (SELECT $1::oid UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = id),
    c AS (SELECT * FROM pg_class JOIN tree ON oid = id WHERE relkind <> 'p'))";

// Lists what stored values depend on. A renamed label or a new attribute changes their text, as a new expression
// changes a generated column.
constexpr const char* kValueHolders = R"(
    WITH RECURSIVE used(id) AS (
      SELECT atttypid FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
      UNION
      SELECT unnest(ARRAY[typbasetype, typelem] || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0))
      FROM pg_type JOIN used ON oid = id)
    SELECT format('label %L', enumlabel), oid::text FROM pg_enum JOIN used ON enumtypid = id
    UNION ALL
    SELECT 'composite type', oid || ':' || ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped ORDER BY 1)::text
    FROM pg_type JOIN used ON oid = id WHERE typtype = 'c'
    UNION ALL
    SELECT format('expression for %L', attname), d.oid::text FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
    WHERE adrelid = $1 AND attgenerated <> ''
    ORDER BY 2)";

// Lists the partitions and heirs. Each time that one is attached it gets another id, which starts with its oid.
constexpr const char* kRowHolders = R"(
    SELECT CASE WHEN inhparent IN (SELECT oid FROM pg_class WHERE relkind = 'p') THEN 'partition ' ELSE 'heir ' END || inhrelid,
           inhrelid || ':' || i.xmin
    FROM pg_inherits i JOIN tree ON inhrelid = id WHERE id <> $1 ORDER BY 2)";

// Tells for each table of kMembers whether the log has whole old rows, and otherwise which columns those have.
constexpr const char* kIdentities = R"(
    SELECT c.oid, c.relreplident = 'f', a.attname FROM c
    LEFT JOIN pg_index i ON indrelid = c.oid AND indisvalid AND indimmediate
      AND (relreplident = 'd' AND indisprimary OR relreplident = 'i' AND indisreplident)
    LEFT JOIN generate_series(0, i.indnkeyatts - 1) AS part ON true
    LEFT JOIN pg_attribute a ON attrelid = c.oid AND attnum = indkey[part] ORDER BY c.oid, part)";

// Sets the shape's key to the primary key, or to the replica identity if old rows lack that. The key stays empty if
// nothing tells old rows apart.
void FindKey(Session& session, const Table& table, TableShape& shape) {
  bool is_deferrable = false;
  for (const Names& row : session.Query(R"(
      SELECT attname, condeferrable FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
      WHERE conrelid = $1 AND contype = 'p' ORDER BY array_position(conkey, attnum))",
                                        {table.oid})) {
    shape.key.push_back(row[0]);
    is_deferrable = row[1] == "t";
  }
  shape.is_key_unique = !is_deferrable;
  std::map<std::string, Names> identities;
  for (const Names& row : session.Query(std::string(kMembers) + kIdentities, {table.oid})) {
    if (row[1] == "t") continue;
    Names& identity = identities[row[0]];
    if (!row[2].empty()) identity.push_back(row[2]);
  }
  for (const auto& entry : identities) {
    const Names& identity = entry.second;
    if (!is_deferrable && std::ranges::is_permutation(identity, shape.key)) continue;
    shape.key = table.kind == 'p' ? Names() : identity;
    shape.is_key_unique = true;
    return;
  }
}

TableShape ShapeOf(Session& session, const Table& table) {
  TableShape shape{.id = table.oid};
  shape.storage =
      session
          .Column(fmt::format("{} SELECT md5(string_agg(relfilenode::text, ' ' ORDER BY oid)) FROM c", kMembers),
                  {table.oid})
          .at(0);
  for (const Names& row : session.Query(fmt::format(R"({}
      SELECT attname, format_type(atttypid, atttypmod), attnum, a.xmin, attgenerated <> '' OR EXISTS (
        SELECT FROM pg_attribute own JOIN c ON own.attrelid = c.oid WHERE own.attname = a.attname AND own.atthasmissing)
      FROM pg_attribute a WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum)",
                                                    kMembers),
                                        {table.oid}))
    shape.columns.push_back({row[0], row[1], row[2], row[3], row[4] == "t"});
  for (const std::string& sql : {std::string(kMembers) + kRowHolders, std::string(kValueHolders)}) {
    for (const Names& row : session.Query(sql, {table.oid})) shape.holders.push_back({.name = row[0], .id = row[1]});
  }
  FindKey(session, table, shape);
  return shape;
}

TextForm FormOf(Session& session, const BaseType& type, char delimiter) {
  if (const auto mapped = MapType(type.oid, type.modifier)) return {*mapped};
  TextForm form{MapType(type.is_array ? kTextArrayOid : kTextOid).value_or(WireType()), -1, delimiter};
  if (type.oid == kMoneyOid) form.money_scale = std::stoi(session.Column("SELECT scale(0::money::numeric)").at(0));
  return form;
}

}  // namespace

void AwaitVisible(Session& session, const Names& transactions) {
  const char* sql =
      "SELECT FROM pg_locks WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock' AND transactionid = ANY "
      "($1::xid[])";
  while (!session.Query(sql, {"{" + Join(transactions, ",") + "}"}).empty())
    Pause(kMicrosPerSecond / 200, session.config().environment.stop);
}

CapturedTable::CapturedTable(const ConnectionConfig& config, ReusableSession& side_session, const std::string& name,
                             const Paging& paging, const Names& fallback_key, std::vector<Message> needs)
    : config_(config), side_session_(side_session), name_(name) {
  whole = TableSource(config, name, paging);
  std::ranges::copy(side_session_.Run([&](Session& session) { return Inspect(session); }), std::back_inserter(needs));
  RefuseCapture(whole->Describe(), needs);
  shape = as_found_;
  if (shape.key.empty()) UseFallbackKey(*this, fallback_key);
  for (const std::size_t column : KeyOrdinals(shape)) {
    if (attributes[column].is_reread)
      RefuseCapture(whole->Describe(),
                    {Message("postgres.needs_logged_key", "a key that its log holds, which column {column} is not",
                             Excerpt(shape.columns[column].name))});
  }
}

std::vector<Message> CapturedTable::Inspect(Session& session) {
  constexpr int kPublishesGenerated = 180'000;
  table_ = FindTable(session, TableName::Parse(name_)).value_or(Table{"0"});
  if (table_.kind != 'r' && table_.kind != 'p')
    return {
        Message("postgres.needs_table", "to be a table, since only those have a log. Follow the tables that it reads")};
  is_partitioned = table_.kind == 'p';
  snapshot_ =
      session
          .Command(fmt::format("LOCK TABLE {} IN ACCESS SHARE MODE; SELECT txid_current_snapshot()", table_.name.Sql()))
          .at(0)
          .at(0);
  as_found_ = ShapeOf(session, table_);
  const std::vector<TableColumn> columns = ColumnsOf(session, table_);
  const auto is_same = [](const TableColumn& column, const Column& read) { return column.name == read.name; };
  if (!std::ranges::equal(columns, whole->schema(), is_same))
    throw Error(ErrorKind::kUnavailable, TablesChanged::message());

  // A read casts an array of another type to texts, and for some that is not their text form.
  bool has_virtual = false;
  for (const Names& row : session.Query(R"(
      SELECT atttypid, atttypmod, attgenerated, t.typdelim, t.typtype = 'd' OR e.typtype = 'd' OR EXISTS (
        SELECT FROM pg_cast WHERE castsource = e.oid AND casttarget = 'text'::regtype AND castmethod = 'f')
      FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_type e ON e.oid = t.typelem
      WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum)",
                                        {table_.oid})) {
    const BaseType& type = columns.at(attributes.size()).type;
    const bool is_cast = type.is_array && !MapType(type.oid) && row[4] == "t";
    const bool is_unlogged = row[2] == "v" || (row[2] == "s" && session.ServerVersion() < kPublishesGenerated);
    has_virtual = has_virtual || row[2] == "v";
    const bool is_reread = is_cast || is_unlogged;
    attributes.push_back({static_cast<Oid>(std::stoul(row[0])), std::stoi(row[1]),
                          FormOf(session, type, is_reread ? ',' : row[3].at(0)), is_reread});
  }
  return Needs(session, has_virtual);
}

std::vector<Message> CapturedTable::Needs(Session& session, bool has_virtual) {
  bool is_unlogged = false;
  bool has_full_identity = false;
  bool has_other_identity = false;
  for (const Names& row : session.Query(
           fmt::format("{} SELECT oid, relkind, relpersistence, relreplident FROM c", kMembers), {table_.oid})) {
    relations.push_back(static_cast<Oid>(std::stoul(row[0])));
    is_unlogged = is_unlogged || row[1] != "r" || row[2] != "p";
    (row[3] == "f" ? has_full_identity : has_other_identity) = true;
  }
  const Names rights = session
                           .Query(
                               "SELECT pg_has_role(relowner, 'USAGE'), row_security_active(oid), relowner::regrole, "
                               "current_user::regrole FROM pg_class WHERE oid = $1",
                               {table_.oid})
                           .at(0);
  const bool lacks_key = as_found_.key.empty() && !relations.empty();
  std::vector<Message> needs;
  if (lacks_key && is_partitioned)
    needs.push_back(
        Message("postgres.needs_partition_key", "a primary key that is the replica identity of each partition"));
  if (has_full_identity && has_virtual) {
    needs.push_back(Message(
        "postgres.needs_other_identity",
        "a replica identity other than FULL, with which publishing its virtual column would make its updates fail"));
  }
  if (lacks_key && !is_partitioned && has_other_identity) {
    needs.push_back(Message("postgres.needs_identity",
                            "a replica identity, without which publishing it would make its updates and deletes fail. "
                            "Give it a primary key, or run ALTER TABLE {table} REPLICA IDENTITY FULL",
                            Printable(table_.name.Sql())));
  }
  if (rights[1] == "t")
    needs.push_back(Message("postgres.needs_bypassrls", "a user with BYPASSRLS, since its log ignores row security"));
  if (rights[0] != "t") {
    needs.push_back(Message("postgres.needs_owner", "its owner's rights, to be published (GRANT {owner} TO {user})",
                            Printable(rights[2]), Printable(rights[3])));
  }
  if (is_unlogged)
    needs.push_back(Message("postgres.needs_logged_table", "to be neither unlogged nor foreign, in any part"));
  if (!is_partitioned && relations.size() > 1)
    needs.push_back(Message("postgres.needs_no_heirs", "to have no heirs. Follow each of those, and unite them"));
  return needs;
}

bool CapturedTable::HasChanged(Session& session) const {
  const auto now = FindTable(session, TableName::Parse(name_));
  return !now || ShapeOf(session, *now) != as_found_;
}

// A table that was created as a partition can have had only the rows of the transaction that created it.
bool CapturedTable::CameWithRows(const TableShape::Part& holder) const {
  if (!holder.name.starts_with("partition ")) return false;
  const std::size_t colon = holder.id.find(':');
  return side_session_.Run([&](Session& session) {
    const TextRows found = session.Query(
        "SELECT c.oid::regclass, t.xmin = $2::xid FROM pg_class c JOIN pg_type t ON t.oid = reltype WHERE c.oid = $1",
        {holder.id.substr(0, colon), holder.id.substr(colon + 1)});
    if (found.empty()) return true;
    const char* sql =
        "SELECT FROM {} WHERE tableoid IN (SELECT relid FROM pg_partition_tree($1::oid)) AND ({} OR xmin = $2::xid) "
        "LIMIT 1";
    // A user who may read the partitioned table may still lack the right to read the partition itself.
    const bool is_open =
        session.Column("SELECT has_table_privilege($1::oid, 'SELECT')", {holder.id.substr(0, colon)}).at(0) == "t";
    return !session
                .Query(fmt::format(fmt::runtime(sql), is_open ? found[0][0] : table_.name.Sql(), found[0][1] != "t"),
                       {holder.id.substr(0, colon), holder.id.substr(colon + 1)})
                .empty();
  });
}

// A row has only the low half of its transaction's id, and `age` compares those.
std::unique_ptr<Source> CapturedTable::UnchangedRows(const Names& columns) const {
  const std::string sql = fmt::format(
      "SELECT {0} FROM {1} WHERE age(xmin) > (SELECT age((txid_snapshot_xmax({2}) % 4294967296)::text::xid)) "
      "AND xmin <> ALL (ARRAY(SELECT (id % 4294967296)::text::xid FROM txid_snapshot_xip({2}) AS id))",
      QuoteNames(columns), table_.name.Sql(), QuoteText(snapshot_));
  return QuerySource(config_, {.text = sql}, {});
}

std::string CapturedTable::RereadSql(std::span<const std::string> hints) const {
  Names items;
  for (std::size_t i = 0; i < attributes.size(); ++i) {
    const WireType& wire = attributes[i].form.wire;
    const bool is_cast = attributes[i].is_reread && wire.element_oid == kTextOid;
    items.push_back("t." + QuoteName(shape.columns[i].name) + (is_cast ? "::text[]" : ""));
  }
  Names keys;
  for (const std::string& hint : hints)
    keys.push_back(fmt::format("({}, {})", keys.size(), hint.substr(hint.find(' ') + 1)));
  Names matches;
  for (const std::size_t column : KeyOrdinals(shape)) {
    const TableShape::Part& part = shape.columns[column];
    matches.push_back(fmt::format("t.{} = k.column{}::{}", QuoteName(part.name), matches.size() + 2, part.type));
  }
  return fmt::format("SELECT k.column1, {} FROM (VALUES {}) AS k JOIN {} AS t ON {}", Join(items), Join(keys),
                     table_.name.Sql(), Join(matches, " AND "));
}

void CapturedTable::Reread(std::span<const std::string> hints, const std::function<void(std::size_t, Packed)>& found) {
  Names transactions;
  for (const std::string& hint : hints) transactions.push_back(hint.substr(0, hint.find(' ')));
  Packer row;
  const auto take = [&](const std::vector<ResultColumn>& /*columns*/, const std::vector<const char*>& texts) {
    row.Truncate();
    const std::size_t opened = row.Open(Tag::kList);
    for (const char* text : std::span(texts).subspan(1)) text == nullptr ? row.Put(Tag::kNull) : row.Text(text);
    row.Close(opened);
    found(std::stoul(texts[0]), row.At());
  };
  try {
    side_session_.Run([&](Session& session) {
      AwaitVisible(session, transactions);
      session.RunAlone(RereadSql(hints), take);
      return true;
    });
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInvalid && side_session_.Run([&](Session& session) { return HasChanged(session); }))
      throw TablesChanged();
    throw;
  }
}

}  // namespace millrace::postgres
