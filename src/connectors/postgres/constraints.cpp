#include "connectors/postgres/constraints.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "sql/query_text.h"

namespace millrace::postgres {
namespace {

// The foreign keys that meet a condition on pg_constraint `k`, each as a JSON list that ForeignKeyFrom reads.
std::string ForeignKeysSql(const std::string& condition) {
  const auto side = [](const char* table, const char* numbers) {
    return fmt::format(
        R"((SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = {0}),
        (SELECT relname FROM pg_class WHERE oid = {0}),
        ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = {0} AND attnum = ANY ({1}) ORDER BY array_position({1}, attnum)))",
        table, numbers);
  };
  return fmt::format(
      "SELECT 'f', json_build_array({}, {}, confdeltype NOT IN ('a', 'r'), "
      "CASE confupdtype WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' WHEN 'd' THEN 'SET DEFAULT' ELSE '' END) "
      "FROM pg_constraint k WHERE contype = 'f' AND {}",
      side("k.conrelid", "k.conkey"), side("k.confrelid", "k.confkey"), condition);
}

sqldb::ForeignKey ForeignKeyFrom(const nlohmann::json& list) {
  return {
      {list[0], list[1]}, list[2], {list[3], list[4]}, list[5], list[6], sqldb::OnUpdateOf(list[7].get<std::string>())};
}

// A domain's check as one of a column. The server prints the keyword VALUE in capitals, and any such name in quotes.
std::string AboutColumn(const std::string& check, const std::string& column) {
  std::string sql;
  const char* copied = check.data();
  for (const std::string_view token : SqlTokens(check, Lexicon::kPostgres)) {
    if (token != "VALUE") continue;
    sql.append(copied, token.begin()).append(QuoteName(column));
    copied = token.end();
  }
  return sql + copied;
}

}  // namespace

// A key to a partitioned table is in the catalog once more for each partition.
sqldb::Constraints ConstraintsOf(Session& session, const TableName& table) {
  const std::string sql = ForeignKeysSql(R"(conrelid = to_regclass($1)
        AND NOT EXISTS (SELECT FROM pg_constraint p WHERE p.oid = k.conparentid AND p.conrelid = k.conrelid))") +
                          R"(
      UNION ALL SELECT 'u', json_build_array(ARRAY(
          SELECT CASE WHEN indkey[part] = 0 THEN pg_get_indexdef(indexrelid, part + 1, false)
                      ELSE '"' || replace(attname, '"', '""') || '"' END
          FROM generate_series(0, indnkeyatts - 1) AS part
          LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[part] ORDER BY part),
        coalesce(pg_get_expr(indpred, indrelid), ''), indisprimary)
      FROM pg_index WHERE indrelid = to_regclass($1) AND indisunique AND NOT indisexclusion
      UNION ALL SELECT 'c', json_build_array(conname, pg_get_expr(conbin, conrelid))
      FROM pg_constraint WHERE conrelid = to_regclass($1) AND contype = 'c'
      UNION ALL (WITH RECURSIVE d(name, type) AS (
          SELECT attname, atttypid FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND attgenerated = ''
          UNION ALL SELECT name, typbasetype FROM d JOIN pg_type t ON t.oid = type WHERE typtype = 'd')
        SELECT 'd', json_build_array(conname, pg_get_expr(conbin, 0), name) FROM d JOIN pg_constraint ON contypid = type
        WHERE contype = 'c'
        UNION ALL SELECT 'd', json_build_array(typname || '_not_null', 'num_nulls(VALUE) = 0', name)
        FROM d JOIN pg_type t ON t.oid = type WHERE typnotnull)
      UNION ALL SELECT 'g', json_build_array(attname, pg_get_expr(adbin, adrelid))
      FROM pg_attribute JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
      WHERE attrelid = to_regclass($1) AND attgenerated <> ''
      UNION ALL SELECT 'x', '[]' FROM pg_class c WHERE oid = to_regclass($1)
        AND (relkind = 'p' OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisexclusion)))";
  sqldb::Constraints constraints;
  for (const auto& row : session.AboutTable(sql, table.Sql())) {
    const nlohmann::json list = nlohmann::json::parse(row[1]);
    switch (row[0][0]) {
      case 'f': constraints.foreign_keys.push_back(ForeignKeyFrom(list)); break;
      case 'u': constraints.unique_keys.push_back({list[0], list[1], list[2]}); break;
      case 'c': constraints.checks.push_back({list[0], list[1]}); break;
      case 'd': constraints.checks.push_back({list[0], AboutColumn(list[1], list[2]), true}); break;
      case 'g': constraints.generated.push_back({list[0], list[1]}); break;
      default: constraints.has_others = true;
    }
  }
  return constraints;
}

// A key that a partition has from its table, or that points at a partition for its table's sake, is listed once.
std::vector<sqldb::ForeignKey> ReferencesTo(Session& session, const Table& table) {
  const std::string tree = table.kind == 'p' || table.includes_heirs ? kTreeSql : "$1::oid";
  // No index leads from a table to the keys that refer to it, but each such key gives it triggers.
  const std::string sql = ForeignKeysSql(
      fmt::format("confrelid IN ({0}) AND NOT EXISTS (SELECT FROM pg_constraint p WHERE p.oid = "
                  "k.conparentid AND p.confrelid IN ({0})) "
                  "AND (SELECT relhastriggers OR relhassubclass OR relkind = 'p' FROM pg_class WHERE oid = $1::oid)",
                  tree));
  std::vector<sqldb::ForeignKey> keys;
  for (const auto& row : session.AboutTable(sql, table.oid))
    keys.push_back(ForeignKeyFrom(nlohmann::json::parse(row[1])));
  return keys;
}

// No rollback takes a sequence back, which leaves a gap at worst. With only USAGE, it is moved by drawing from it.
std::vector<Message> AdvanceSequences(Session& session, const Table& table, const std::vector<std::string>& columns) {
  constexpr std::int64_t kMostDraws = 10'000'000;
  const char* sql = R"(
      SELECT attname, attrelid::regclass, seqrelid::regclass, seqincrement, seqmin, seqmax, seqstart,
             has_sequence_privilege(seqrelid, 'UPDATE'), has_sequence_privilege(seqrelid, 'USAGE'),
             has_sequence_privilege(seqrelid, 'SELECT'), has_column_privilege(attrelid, attnum, 'SELECT')
      FROM pg_attribute, LATERAL (
        SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass
          AND refobjid = attrelid AND refobjsubid = attnum AND deptype = 'i'
        UNION SELECT refobjid FROM pg_attrdef d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid
          WHERE adrelid = attrelid AND adnum = attnum AND pg_get_expr(adbin, adrelid) ~ '^\(*nextval\([^+*|]*$') AS used(id),
      LATERAL (SELECT * FROM pg_sequence WHERE seqrelid = id OFFSET 0) AS s
      WHERE attrelid = $1 AND attnum > 0 AND (atthasdef OR attidentity <> '') AND (SELECT typcategory FROM pg_type WHERE oid = atttypid) = 'N')";
  std::vector<Message> warnings;
  for (const auto& row : session.AboutTable(sql, table.oid)) {
    if (std::ranges::count(columns, row[0]) == 0) continue;
    const std::string& sequence = row[2];
    const bool may_draw = row[8] == "t";
    const Message stuck("postgres.sequence_behind",
                        "The sequence {sequence} may be behind the values of column {column}, and this user may not "
                        "move it. Grant it SELECT on the table, and USAGE and UPDATE on the sequence.",
                        Printable(sequence), Excerpt(row[0]));
    if (row[10] != "t" || (!may_draw && row[9] != "t")) {
      warnings.push_back(stuck);
      continue;
    }
    const std::string name = QuoteText(sequence);
    const std::string last =
        row[9] == "t" ? fmt::format("(SELECT last_value::numeric - CASE WHEN is_called THEN 0 ELSE {} END FROM {})",
                                    row[3], sequence)
                      : fmt::format("coalesce(pg_sequence_last_value({}), {}::numeric - ({}))", name, row[6], row[3]);
    const std::string behind_sql = fmt::format(
        "SELECT v::bigint, ceil((v - l) / {0}) FROM (SELECT {1}({2})::numeric AS v, {3} AS l FROM {4} "
        "WHERE {2} BETWEEN {5} AND {6}) AS s WHERE (v - l) / {0} > 0",
        row[3], row[3].starts_with('-') ? "min" : "max", QuoteName(row[0]), last, row[1], row[4], row[5]);
    if (row[7] == "t") {
      session.Defer(fmt::format("SELECT setval({}, v) FROM ({}) AS behind", name, behind_sql));
      continue;
    }
    const TextRows behind = session.Query(behind_sql);
    if (behind.empty()) continue;
    if (may_draw && std::stod(behind[0][1]) <= kMostDraws) {
      session.Query(fmt::format("SELECT count(nextval({})) FROM generate_series(1, {})", name, behind[0][1]));
    } else {
      warnings.push_back(stuck);
    }
  }
  return warnings;
}

}  // namespace millrace::postgres
