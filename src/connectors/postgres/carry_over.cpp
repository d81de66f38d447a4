#include "connectors/postgres/carry_over.h"

#include <algorithm>
#include <optional>
#include <span>

#include "base/text.h"
#include "sqldb/carry_over.h"
#include "sqldb/database.h"
#include "sqldb/definition_text.h"

namespace millrace::postgres {
namespace {

// The statements that give the new table ($2) what the old one ($1) has, once it has the old one's name. Step 0 comes
// before the old one is dropped. $3 says whether the primary key stays, $4 whether the write has no table_properties,
// and $5 is the comment that marks an inferred type.
//
// Each row has its step, its kind and name, whether it only completes an earlier row, whether it needs a column that is
// gone, its statement, and for a trigger the function's source. What cannot be carried over has no statement.
constexpr const char* kAdditionsSql = R"(
    WITH old AS (
      SELECT c.*, c.oid AS id, format('%I.%I', nspname, relname) AS name, format('ALTER TABLE %I.%I ', nspname, relname) AS alter
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = $1),
    col AS (
      SELECT a.*, f.attnum IS NULL AS is_gone, f.attcollation AS new_collation, f.attgenerated AS new_generated, format_type(f.atttypid, f.atttypmod) AS new_type,
             format('%sALTER %I ', alter, a.attname) AS alter, format('%s.%I', name, a.attname) AS name
      FROM old JOIN pg_attribute a ON a.attrelid = id LEFT JOIN pg_attribute f ON f.attrelid = $2 AND f.attname = a.attname
      WHERE a.attnum > 0 AND NOT a.attisdropped),
    broken AS (
      SELECT classid, objid FROM pg_depend JOIN col ON (refobjid, refobjsubid) = (attrelid, attnum)
      WHERE refclassid = 'pg_class'::regclass AND is_gone),
    con AS (
      SELECT *, oid AS id, ('pg_constraint'::regclass, oid) IN (TABLE broken)
                           OR contype = 'x' AND ('pg_class'::regclass, conindid) IN (TABLE broken) AS is_gone
      FROM pg_constraint WHERE conrelid = $1 AND (contype IN ('c', 'u', 'x', 'f') OR contype = 'p' AND $3::bool)),
    ind AS (
      SELECT i.*, c.relname, format('%s.%I', c.relnamespace::regnamespace, c.relname) AS name, con.id IS NULL AS stands_alone,
             coalesce(con.is_gone, ('pg_class'::regclass, indexrelid) IN (TABLE broken)) AS is_gone
      FROM pg_index i JOIN pg_class c ON c.oid = indexrelid LEFT JOIN con ON conindid = indexrelid AND contype <> 'f'
      WHERE indrelid = $1 AND indisvalid AND (NOT indisprimary OR $3::bool)),
    seq AS (
      SELECT col.*, s.*, deptype FROM col
      JOIN pg_depend ON (classid, refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, 'pg_class'::regclass, attrelid, attnum)
      JOIN pg_sequence s ON seqrelid = objid),
    act AS (
      SELECT 'trigger' AS kind, tgname AS name, tgenabled AS enabled, pg_get_triggerdef(t.oid) AS sql, prosrc AS body,
             obj_description(t.oid, 'pg_trigger') AS comment, ('pg_trigger'::regclass, t.oid) IN (TABLE broken) AS is_gone
      FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid WHERE tgrelid = $1 AND NOT tgisinternal
      UNION ALL
      SELECT 'rule', rulename, ev_enabled, pg_get_ruledef(oid), '', obj_description(oid, 'pg_rewrite'),
             ('pg_rewrite'::regclass, oid) IN (TABLE broken)
      FROM pg_rewrite WHERE ev_class = $1)
    SELECT * FROM (
      SELECT 0, 'default', attname::text, true, is_gone, format('ALTER SEQUENCE %s OWNED BY NONE', seqrelid::regclass), ''
      FROM seq WHERE deptype = 'a'
      UNION ALL SELECT 1, 'owner', pg_get_userbyid(relowner), false, false, alter || 'OWNER TO ' || relowner::regrole, ''
      FROM old WHERE pg_get_userbyid(relowner) <> current_user AND pg_has_role(relowner, 'USAGE')
        AND (has_schema_privilege(relowner, relnamespace, 'CREATE') OR current_setting('is_superuser')::bool)
      UNION ALL SELECT 1, 'options', relname, false, false, alter || option, ''
      FROM old, LATERAL (VALUES ('SET (' || array_to_string(reloptions, ', ') || ')'),
                                (CASE relpersistence WHEN 'u' THEN 'SET UNLOGGED' END),
                                ((SELECT format('SET TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = reltablespace))) AS o(option)
      WHERE option IS NOT NULL AND $4::bool
      UNION ALL SELECT 2, 'collation', attname, false, is_gone OR new_collation = 0,
             format('%sTYPE %s COLLATE %s.%I', alter, new_type, collnamespace::regnamespace, collname), ''
      FROM col JOIN pg_type t ON t.oid = atttypid JOIN pg_collation c ON c.oid = attcollation WHERE attcollation <> typcollation
      UNION ALL SELECT 3, CASE attgenerated WHEN '' THEN 'default' ELSE 'expression' END, attname,
             false, is_gone, CASE attgenerated WHEN '' THEN alter || 'SET DEFAULT ' || pg_get_expr(adbin, adrelid) END, ''
      FROM col JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE coalesce(new_generated = '', true)
      UNION ALL SELECT 3, 'identity', attname, false, is_gone,
             format('%sSET NOT NULL, ALTER %I ADD GENERATED %s AS IDENTITY (INCREMENT %s MINVALUE %s %s START %s CACHE %s %s)',
                    alter, attname, CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, seqincrement, seqmin,
                    CASE WHEN seqmax NOT IN (32767, 2147483647, 9223372036854775807) THEN 'MAXVALUE ' || seqmax END,
                    seqstart, seqcache, CASE WHEN seqcycle THEN 'CYCLE' END), ''
      FROM seq WHERE deptype = 'i'
      UNION ALL SELECT 4, CASE deptype WHEN 'a' THEN 'default' ELSE 'identity' END, attname, true, is_gone,
             CASE deptype WHEN 'a' THEN format('ALTER SEQUENCE %s OWNED BY %s', seqrelid::regclass, name)
             ELSE format('SELECT setval(pg_get_serial_sequence(%L, %L), %L)', (SELECT name FROM old), attname,
                         pg_sequence_last_value(seqrelid)) END, ''
      FROM seq
      UNION ALL SELECT 4, 'statistics_target', attname, false, is_gone, alter || 'SET STATISTICS ' || attstattarget, ''
      FROM col WHERE attstattarget >= 0
      UNION ALL SELECT 5, 'index', relname, false, is_gone, pg_get_indexdef(indexrelid), '' FROM ind WHERE stands_alone
      UNION ALL SELECT CASE contype WHEN 'f' THEN 6 ELSE 5 END, 'constraint', conname, false, is_gone,
             format('%sADD CONSTRAINT %I %s', alter, conname, pg_get_constraintdef(con.id)), ''
      FROM old, con WHERE contype <> 'p'
      UNION ALL SELECT 7, kind, name, false, is_gone, sql, body FROM act
      UNION ALL SELECT 7, 'statistics', stxname, false, ('pg_statistic_ext'::regclass, oid) IN (TABLE broken),
             pg_get_statisticsobjdef(oid), ''
      FROM pg_statistic_ext WHERE stxrelid = $1
      UNION ALL SELECT 8, kind, act.name, true, is_gone, more, body
      FROM old, act, LATERAL (VALUES
        (alter || CASE enabled WHEN 'D' THEN 'DISABLE ' WHEN 'R' THEN 'ENABLE REPLICA ' WHEN 'A' THEN 'ENABLE ALWAYS ' END
               || kind || ' ' || quote_ident(act.name)),
        (format('COMMENT ON %s %I ON %s IS ', kind, act.name, old.name) || quote_literal(comment))) AS m(more)
      WHERE more IS NOT NULL
      UNION ALL SELECT 8, 'index', ind.relname, true, is_gone, more, ''
      FROM old, ind, LATERAL (VALUES
        (CASE WHEN indisclustered THEN format('%sCLUSTER ON %I', alter, ind.relname) END),
        (CASE WHEN indisreplident THEN format('%sREPLICA IDENTITY USING INDEX %I', alter, ind.relname) END),
        ('COMMENT ON INDEX ' || ind.name || ' IS ' || quote_literal(obj_description(indexrelid, 'pg_class')))) AS m(more)
      WHERE more IS NOT NULL
      UNION ALL SELECT 8, 'constraint', conname, true, is_gone, format('COMMENT ON CONSTRAINT %I ON %s IS %L', conname, name, comment), ''
      FROM old, con, obj_description(con.id, 'pg_constraint') AS comment WHERE comment IS NOT NULL
      UNION ALL SELECT 8, 'replica_identity', relname, false, false,
             alter || 'REPLICA IDENTITY ' || CASE relreplident WHEN 'f' THEN 'FULL' ELSE 'NOTHING' END, ''
      FROM old WHERE relreplident IN ('f', 'n')
      UNION ALL SELECT 8, 'comment_on_table', relname, false, false, format('COMMENT ON TABLE %s IS %L', name, comment), ''
      FROM old, obj_description(id, 'pg_class') AS comment WHERE comment IS NOT NULL
      UNION ALL SELECT 8, 'comment_on_column', attname, false, is_gone, format('COMMENT ON COLUMN %s IS %L', name, comment), ''
      FROM col, col_description(attrelid, attnum) AS comment WHERE comment <> $5
    ) AS additions ORDER BY 1, 2, 3)";

struct Addition {
  bool precedes_drop = false;
  Message what;
  std::string sql;
};

// `kind` is one of those of kAdditionsSql.
Message DescribeAddition(const std::string& kind, const std::string& name) {
  return Message("postgres.table_part",
                 "the {kind, select, default {default of column} options {storage options of table} collation "
                 "{collation of column} "
                 "expression {expression of the generated column} identity {identity of column} "
                 "statistics_target {statistics target of column} replica_identity {replica identity of table} "
                 "comment_on_table {comment on table} comment_on_column {comment on column} "
                 "other {{kind}}} {name}",
                 kind, Excerpt(name));
}

// The name and the definition of the old table's primary key, if the design's has the same columns.
std::optional<std::vector<std::string>> KeptKey(Session& session, const Table& old, const TableDesign& design) {
  std::vector<std::string> key;
  for (const TableColumn& column : ColumnsOf(session, old)) {
    if (column.key_part > 0) key.push_back(column.name);
  }
  if (key.empty() || !std::ranges::is_permutation(key, design.primary_key)) return std::nullopt;
  const char* sql = R"(
      SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint
      WHERE conrelid = $1 AND contype = 'p' AND (SELECT indnatts = indnkeyatts FROM pg_index WHERE indexrelid = conindid))";
  const TextRows rows = session.AboutTable(sql, old.oid);
  return rows.empty() ? std::nullopt : std::optional(rows[0]);
}

std::vector<Addition> AdditionsTo(Session& session, const Table& old, const Table& fresh, const TableDesign& design,
                                  bool keeps_key, std::vector<Message>& losses) {
  std::vector<std::string> names;
  for (const TableColumn& column : ColumnsOf(session, old)) names.push_back(column.name);
  const std::vector<std::string> gone = sqldb::GoneColumns(names, design.columns, false);
  std::vector<Addition> additions;
  for (const auto& row : session.Query(kAdditionsSql, {old.oid, fresh.oid, keeps_key ? "t" : "f",
                                                       design.properties.empty() ? "t" : "f", sqldb::kInferredMark})) {
    // An index that a script declares is made anew.
    if (row[1] == "index" && std::ranges::count(design.indexes, row[2], &IndexDesign::name) > 0) continue;
    const Message what = DescribeAddition(row[1], row[2]);
    const bool stays = row[4] != "t" && !row[5].empty() &&
                       sqldb::ColumnUsedByTrigger(row[6], Lexicon::kPostgres, old.name.name, gone).empty();
    if (stays) additions.push_back({row[0] == "0", what, row[5]});
    if (!stays && row[3] != "t") losses.push_back(what);
  }
  return additions;
}

}  // namespace

void CarryFillers(Session& session, const Table& old, const TableName& fresh, const TableDesign& design) {
  const char* sql = R"(
      SELECT CASE attgenerated WHEN '' THEN format('ALTER %I SET DEFAULT %s', attname, pg_get_expr(adbin, adrelid))
             ELSE format('DROP %1$I, ADD %1$I %2$s GENERATED ALWAYS AS (%3$s) %4$s', attname, format_type(atttypid, atttypmod),
                         pg_get_expr(adbin, adrelid), CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END) END
      FROM pg_attribute JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE attrelid = $1 AND attname = $2)";
  for (const Column& column : std::span(design.columns).last(design.unfilled_count)) {
    try {
      for (const std::string& change : session.Column(sql, {old.oid, column.name}))
        session.Execute(fmt::format("ALTER TABLE {} {}", fresh.Sql(), change));
    } catch (const Error& error) {
      sqldb::FailToCarry(session.config().DescribeTable(old.name.name),
                         Message("postgres.column_filler", "what fills column {column}", Excerpt(column.name)), error);
    }
  }
}

std::string PrimaryKeySql(Session& session, const Table* old, const TableDesign& design) {
  const auto kept = old == nullptr ? std::nullopt : KeptKey(session, *old, design);
  return kept ? kept->at(1) : fmt::format("PRIMARY KEY ({})", QuoteNames(design.primary_key));
}

std::vector<Message> Replace(Session& session, const Table& old, const Table& fresh, const TableDesign& design) {
  // Nothing may be added to the old table between reading its definition and dropping it.
  session.Defer(fmt::format("LOCK TABLE {} IN ACCESS EXCLUSIVE MODE", old.name.Sql()));
  const auto kept_key = KeptKey(session, old, design);
  std::vector<Message> losses;
  const std::vector<Addition> additions = AdditionsTo(session, old, fresh, design, kept_key.has_value(), losses);
  const auto add = [&](bool precedes_drop) {
    for (const Addition& addition : additions) {
      session.Flush();  // The failure of an earlier statement is not this one's.
      try {
        if (addition.precedes_drop == precedes_drop) session.Execute(addition.sql);
      } catch (const Error& error) {
        sqldb::FailToCarry(session.config().DescribeTable(old.name.name), addition.what, error);
      }
    }
  };
  for (const std::string& grant : GrantsLike(session, old, fresh.name.Sql())) session.Defer(grant);
  add(true);
  session.Defer("DROP TABLE " + old.name.Sql());
  session.Defer(fmt::format("ALTER TABLE {} RENAME TO {}", fresh.name.Sql(), QuoteName(old.name.name)));
  const TableName index{old.name.schema, kept_key ? kept_key->at(0) : old.name.name + "_pkey"};
  if (!design.primary_key.empty() && session.Column("SELECT to_regclass($1)", {index.Sql()}).at(0).empty()) {
    session.Defer(fmt::format("ALTER INDEX IF EXISTS {} RENAME TO {}",
                              TableName{index.schema, fresh.name.name + "_pkey"}.Sql(), QuoteName(index.name)));
  }
  add(false);
  return losses;
}

}  // namespace millrace::postgres
