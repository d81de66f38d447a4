#include "connectors/postgres/catalog.h"

#include <map>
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

}  // namespace

std::optional<Table> FindTable(Session& session, const TableName& name) {
  // Comparing the names keeps one that is too long from finding the table that it would be cut to.
  const TextRows rows = session.Query(R"(
      SELECT c.oid, n.nspname, c.relkind, c.relrowsecurity, EXISTS (SELECT FROM pg_inherits WHERE c.oid IN (inhrelid, inhparent)),
             c.relkind <> 'p' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid)
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE c.oid = to_regclass($1) AND c.relname::text = $2)",
                                      {name.Sql(), name.name});
  if (rows.empty()) return std::nullopt;
  const std::vector<std::string>& row = rows[0];
  return Table{row[0], {row[1], name.name}, row[2].at(0), row[3] == "t", row[4] == "t", row[5] == "t"};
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

std::vector<TableColumn> ColumnsOf(Session& session, const Table& table) {
  const std::string sql = fmt::format(R"(
      WITH RECURSIVE c(position, name, not_null, type, modifier) AS (
      SELECT attnum, attname, attnotnull, atttypid, atttypmod
      FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT position, name, not_null, typbasetype, typtypmod FROM c JOIN pg_type t ON t.oid = type WHERE typtype = 'd')
      SELECT name, col_description($1, position), not_null,
           coalesce((SELECT array_position(conkey, position) FROM pg_constraint WHERE conrelid = $1 AND contype = 'p'), 0),
           (SELECT attgenerated <> '' FROM pg_attribute WHERE attrelid = $1 AND attnum = position),
           NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = $1 AND attnum = position AND atttypid = type), {}
      FROM c JOIN pg_type t ON t.oid = type WHERE typtype <> 'd' ORDER BY position)",
                                      kBaseTypeColumns);
  std::vector<TableColumn> columns;
  for (const auto& row : session.Query(sql, {table.oid}))
    columns.push_back({row[0], BaseTypeFrom(std::span(row).subspan(6)), row[1], row[2] == "t", std::stoi(row[3]),
                       row[4] == "t", row[5] == "t"});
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
  const char* sql = R"(
      WITH RECURSIVE t(id) AS (SELECT $1::oid UNION SELECT inhrelid FROM pg_inherits JOIN t ON inhparent = id)
      SELECT FROM t JOIN pg_class c ON c.oid = id
      WHERE relkind NOT IN ('r', 'p') OR relhasrules OR relrowsecurity
         OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = id AND NOT tgisinternal))";
  return session.Query(sql, {table.oid}).empty();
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
  const TextRows parts = session.Query(sql, {table.oid});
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
  return std::stod(session.Column("SELECT reltuples::numeric FROM pg_class WHERE oid = $1", {table.oid}).at(0));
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
  return session.Column(R"(
      SELECT DISTINCT coalesce('view ' || r.ev_class::regclass::text, pg_describe_object(d.classid, d.objid, 0))
      FROM pg_depend d LEFT JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid
      WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = $1 AND d.deptype = 'n' AND NOT EXISTS (
        SELECT FROM pg_depend own
        WHERE (own.classid, own.objid, own.refclassid, own.refobjid) = (d.classid, d.objid, d.refclassid, d.refobjid)
          AND own.deptype IN ('a', 'i'))
      ORDER BY 1)",
                        {table.oid});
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
