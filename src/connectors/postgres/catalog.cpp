#include "connectors/postgres/catalog.h"

#include <map>
#include <set>
#include <span>

#include "base/text.h"

namespace millrace::postgres {
namespace {

// The items that BaseTypeFrom reads, in a query that has a pg_type `t` and a `modifier`.
constexpr const char* kBaseTypeColumns =
    "t.oid, modifier, t.typtype = 'e', t.typinput = 'array_in'::regproc, format_type(t.oid, -1), format_type(t.oid, "
    "modifier)";

BaseType BaseTypeFrom(std::span<const std::string> row) {
  return {static_cast<Oid>(std::stoul(row[0])), std::stoi(row[1]), row[2] == "t", row[3] == "t", row[4], row[5]};
}

constexpr const char* kFindSql = R"(
    SELECT c.oid, n.nspname, c.relkind, c.relrowsecurity,
           c.relhassubclass AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
           EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid), c.relname
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = (SELECT to_regclass($1)))";

// Comparing the names keeps one that is too long from finding the table that it would be cut to.
std::optional<Table> TableFrom(const TextRows& rows, const TableName& name) {
  if (rows.empty() || rows[0][6] != name.name) return std::nullopt;
  const std::vector<std::string>& row = rows[0];
  const char kind = row[2].at(0);
  const bool is_parent = row[4] == "t";
  return Table{row[0], {row[1], name.name}, kind, row[3] == "t", is_parent || row[5] == "t", is_parent && kind != 'p'};
}

// Returns the schemas that the tables lie in, or would be created in.
std::set<std::string> TrackNames(Session& session, const std::vector<TableName>& names) {
  using enum sqldb::CatalogCache::Kind;
  sqldb::CatalogCache& cache = *session.catalog();
  std::vector<std::string> keys;
  keys.reserve(names.size());
  for (const TableName& name : names) keys.push_back(name.Sql());
  const std::vector<TextRows> answers = session.QueryEach(kFindSql, keys);
  std::set<std::string> schemas;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::optional<Table> table = TableFrom(answers[i], names[i]);
    TableName full = table ? table->name : names[i];
    if (full.schema.empty()) full.schema = FactsOf(session).schema;
    cache.Track(keys[i], kAlias);
    cache.Track(full.Sql(), table ? kName : kAbsent);
    if (table) cache.Track(table->oid, kId);
    for (const std::string& key : {keys[i], full.Sql()}) cache.Note(kFindSql, key, answers[i]);
    schemas.insert(full.schema);
  }
  return schemas;
}

std::vector<std::string> LockNames(Session& session, std::vector<std::string> ids) {
  const std::string prefix = FactsOf(session).lock_prefix;
  for (std::string& id : ids) id.insert(0, prefix);
  return ids;
}

}  // namespace

DatabaseFacts FactsOf(Session& session) {
  const std::vector<std::string> row = session
                                           .AboutServer(R"(
      SELECT current_database(), current_schema(), format('postgres/%s/%s/', pg_postmaster_start_time(), current_database()),
             pg_is_in_recovery(), has_function_privilege('pg_control_system()', 'execute'),
             EXISTS (SELECT FROM pg_event_trigger), EXISTS (SELECT FROM pg_cursors WHERE name <> ''))")
                                           .at(0);
  return {row[0], row[1], row[2], row[3] == "t", row[4] == "t", row[5] == "t", row[6] == "t"};
}

void TrackTables(Session& session, const std::vector<std::string>& tables) {
  std::vector<TableName> names;
  names.reserve(tables.size() + 1);
  for (const std::string& table : tables) names.push_back(TableName::Parse(table));
  const std::string usual = FactsOf(session).schema;
  names.push_back({usual, kLedgerName});
  std::set<std::string> schemas = TrackNames(session, names);
  schemas.erase(usual);
  names.clear();
  for (const std::string& schema : schemas) names.push_back({schema, kLedgerName});
  if (!names.empty()) TrackNames(session, names);
}

void ForgetTable(Session& session, const TableName& name, const std::string& oid) {
  if (session.catalog() == nullptr) return;
  for (const std::string& key : {name.Sql(), QuoteName(name.name), oid}) session.catalog()->Forget(key);
}

std::optional<BaseType> CreatedType(Session& session, const std::string& declared) {
  if (session.catalog() == nullptr) return std::nullopt;
  const auto known = session.catalog()->general().find("type " + declared);
  return known == session.catalog()->general().end() ? std::nullopt : std::optional(BaseTypeFrom(known->second.at(0)));
}

void NoteCreatedType(Session& session, const std::string& declared, const BaseType& type) {
  if (session.catalog() == nullptr) return;
  session.catalog()->general()["type " + declared] = {{std::to_string(type.oid), std::to_string(type.modifier),
                                                       type.is_enum ? "t" : "f", type.is_array ? "t" : "f", type.name,
                                                       type.modified_name}};
}

std::vector<std::string> HeldLockNames(Session& session) {
  return LockNames(
      session, session.Column("SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation'"));
}

std::vector<std::string> LockNamesOf(Session& session, const Table& table) {
  return LockNames(session, table.is_in_hierarchy ? session.Column(kTreeSql, {table.oid}) : std::vector{table.oid});
}

std::optional<Table> FindTable(Session& session, const TableName& name) {
  return TableFrom(session.AboutTable(kFindSql, name.Sql()), name);
}

bool HasHeirs(Session& session, const Table& table) {
  return !session.Query("SELECT FROM pg_inherits WHERE inhparent = $1 LIMIT 1", {table.oid}).empty();
}

// In `tgtype`, 1 is FOR EACH ROW, 2 is BEFORE and 4 is INSERT.
bool MayRouteRows(Session& session, const Table& table) {
  const char* sql = R"(
      SELECT FROM pg_trigger WHERE tgrelid = $1 AND tgtype & 7 = 7 AND tgenabled IN ('O', 'A')
      UNION ALL SELECT FROM pg_rewrite WHERE ev_class = $1 AND ev_type = '3' AND ev_enabled IN ('O', 'A'))";
  return !session.Query(sql, {table.oid}).empty();
}

bool IncludesHeirs(Session& session, const Table& table, std::optional<Heirs> choice) {
  return choice ? *choice == Heirs::kInclude : MayRouteRows(session, table);
}

std::vector<std::string> TableNames(Session& session) {
  return session.Column(R"(
      SELECT CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE n.nspname || '.' END || c.relname
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$)' ORDER BY 1)");
}

// The default schema is the first on the search path that has a table. An extension's own tables and schemas are left
// out, so the chunks of a TimescaleDB table are read through it.
std::vector<BaseTable> BaseTables(Session& session) {
  std::vector<BaseTable> tables;
  std::map<std::string, std::size_t> indexes;
  for (const auto& row : session.Query(R"(
    SELECT c.oid, n.nspname, c.relname, pg_table_is_visible(c.oid),
           array_position(current_schemas(false), n.nspname) > min(array_position(current_schemas(false), n.nspname)) OVER ()
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema$)'
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_namespace'::regclass AND objid = n.oid AND deptype = 'e')
    ORDER BY 2, 3)")) {
    indexes[row[0]] = tables.size();
    tables.push_back({{row[1], row[2]}, row[3] == "t", row[4] == "t"});
  }
  for (const auto& row : session.Query(R"(
    WITH RECURSIVE line(parent, heir) AS (
      SELECT inhparent, inhrelid FROM pg_inherits JOIN pg_class c ON c.oid = inhparent WHERE relkind = 'r'
      UNION SELECT parent, inhrelid FROM line JOIN pg_inherits ON inhparent = heir)
    SELECT parent, heir FROM line ORDER BY 1, 2)")) {
    if (indexes.contains(row[0]) && indexes.contains(row[1]))
      tables[indexes[row[0]]].heirs.push_back(tables[indexes[row[1]]].name);
  }
  return tables;
}

// OFFSET 0 has the server look each type up, where it would otherwise hash all types for each table.
std::vector<TableColumn> ColumnsOf(Session& session, const Table& table) {
  const auto sql = [](const char* relation) {
    return fmt::format(R"(
      SELECT attname, (SELECT description FROM pg_description WHERE (objoid, classoid, objsubid) = (attrelid, 'pg_class'::regclass, attnum)),
             attnotnull,
             coalesce(array_position((SELECT conkey FROM pg_constraint WHERE conrelid = {0} AND contype = 'p'), attnum), 0),
             attgenerated <> '', format_type(atttypid, atttypmod), {1}
      FROM pg_attribute, LATERAL (
        WITH RECURSIVE d(type, modifier) AS (
          SELECT atttypid, atttypmod
          UNION ALL SELECT typbasetype, typtypmod FROM d, LATERAL (SELECT * FROM pg_type WHERE oid = type OFFSET 0) AS t
          WHERE type >= 10000 AND typtype = 'd')
        SELECT * FROM d) AS d, LATERAL (SELECT * FROM pg_type WHERE oid = type OFFSET 0) AS t
      WHERE attrelid = {0} AND attnum > 0 AND NOT attisdropped AND typtype <> 'd' ORDER BY attnum)",
                       relation, kBaseTypeColumns);
  };
  std::vector<TableColumn> columns;
  for (const auto& row : table.oid.empty() ? session.Query(sql("$1::regclass"), {table.name.Sql()})
                                           : session.AboutTable(sql("$1::oid"), table.oid)) {
    columns.push_back({row[0], BaseTypeFrom(std::span(row).subspan(6)), row[1], row[2] == "t", std::stoi(row[3]),
                       row[4] == "t", row[5]});
  }
  return columns;
}

// The snapshot shows the row of pg_class as it was, and the function reads the latest.
bool HasLockedNewerTable(Session& session) {
  const char* sql = R"(
      SELECT FROM pg_locks l
      WHERE pid = pg_backend_pid() AND locktype = 'relation' AND NOT EXISTS (
        SELECT FROM pg_class c WHERE c.oid = l.relation AND c.relfilenode IN (0, pg_relation_filenode(l.relation))))";
  return !session.Query(sql).empty();
}

bool TakesRowsPlainly(Session& session, const Table& table) {
  const std::string sql = fmt::format(R"(
      SELECT FROM pg_class c WHERE oid IN ({}) AND (relkind NOT IN ('r', 'p') OR relhasrules OR relrowsecurity
         OR relhastriggers AND EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal OFFSET 0)))",
                                      table.is_in_hierarchy ? kTreeSql : "$1::oid");
  return session.AboutTable(sql, table.oid).empty();
}

std::vector<std::string> SoleUniqueKey(Session& session, const Table& table) {
  const char* sql = R"(
      SELECT a.attname, i.indexrelid, i.indisunique AND i.indisvalid AND i.indimmediate AND NOT i.indisexclusion
             AND i.indpred IS NULL AND o.opcdefault AND i.indcollation[part] = a.attcollation
             AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = $1 AND NOT convalidated)
      FROM pg_index i CROSS JOIN generate_series(0, i.indnkeyatts - 1) AS part
      JOIN pg_opclass o ON o.oid = i.indclass[part]
      LEFT JOIN pg_attribute a ON a.attrelid = $1 AND a.attnum = i.indkey[part]
      WHERE i.indrelid = $1 AND (i.indisunique OR i.indisexclusion))";
  const TextRows parts = session.AboutTable(sql, table.oid);
  std::vector<std::string> names;
  for (const auto& part : parts) {
    if (part[1] != parts[0][1] || part[2] != "t") return {};
    names.push_back(part[0]);
  }
  return names;
}

bool HasPlainIndex(Session& session, const Table& table, const std::string& parts) {
  const char* sql = R"(
      SELECT FROM pg_index WHERE indrelid = $1 AND indpred IS NULL AND $2 = (
        SELECT string_agg(format('"%s"%s', replace(attname, '"', '""'), CASE indoption[part] & 1 WHEN 1 THEN ' DESC' END),
                          ', ' ORDER BY part)
        FROM generate_series(0, indnkeyatts - 1) AS part LEFT JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[part])))";
  return !session.Query(sql, {table.oid, parts}).empty();
}

double EstimatedRowCount(Session& session, const Table& table) {
  return std::stod(session.AboutTable("SELECT reltuples::numeric FROM pg_class WHERE oid = $1", table.oid).at(0).at(0));
}

std::vector<ResultType> TypesOf(Session& session, const std::vector<ResultColumn>& columns) {
  std::vector<std::string> rows;
  rows.reserve(columns.size());
  for (const ResultColumn& column : columns) {
    rows.push_back(fmt::format("({}, {}::oid, {}, {}::oid, {})", rows.size(), column.type, column.modifier,
                               column.table, column.position));
  }
  const std::string sql = fmt::format(R"(
      SELECT CASE WHEN t.typtype <> 'p' AND coalesce(e.typtype, '') <> 'p'
                  THEN coalesce(format_type(a.atttypid, a.atttypmod), format_type(t.oid, modifier)) END, {}
      FROM (VALUES {}) AS c(place, type, modifier, relation, position)
      JOIN pg_type t ON t.oid = type
      LEFT JOIN pg_type e ON e.oid = t.typelem
      LEFT JOIN pg_attribute a ON a.attrelid = relation AND a.attnum = position
      ORDER BY place)",
                                      kBaseTypeColumns, Join(rows));
  std::vector<ResultType> types;
  for (const auto& row : session.Query(sql)) types.push_back({BaseTypeFrom(std::span(row).subspan(1)), row[0]});
  return types;
}

std::vector<std::string> Dependents(Session& session, const Table& table) {
  // The table's own constraints and triggers depend on it too, but also go with it.
  return FirstTexts(session.AboutTable(R"(
      SELECT DISTINCT coalesce('view ' || r.ev_class::regclass::text, pg_describe_object(d.classid, d.objid, 0))
      FROM pg_depend d LEFT JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid
      WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = $1 AND d.deptype = 'n' AND NOT EXISTS (
        SELECT FROM pg_depend own
        WHERE (own.classid, own.objid, own.refclassid, own.refobjid) = (d.classid, d.objid, d.refclassid, d.refobjid)
          AND own.deptype IN ('a', 'i'))
      ORDER BY 1)",
                                       table.oid));
}

std::vector<std::string> GrantsLike(Session& session, const Table& table, const std::string& other) {
  return session.Column(R"(
      SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, columns, $2::text,
                    CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                    CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
      FROM (SELECT '', coalesce(relacl, acldefault('r', relowner)) FROM pg_class WHERE oid = $1
            UNION ALL
            SELECT format('(%I)', attname), attacl FROM pg_attribute
            WHERE attrelid = $1 AND attacl IS NOT NULL
              AND attname IN (SELECT attname FROM pg_attribute WHERE attrelid = to_regclass($2::text))) AS lists(columns, list),
           aclexplode(list)
      WHERE grantee = 0 OR pg_get_userbyid(grantee) <> current_user)",
                        {table.oid, other});
}

}  // namespace millrace::postgres
