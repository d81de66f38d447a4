#include "connectors/postgres/database.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "connectors/postgres/catalog.h"
#include "connectors/postgres/constraints.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/insert_select.h"
#include "connectors/postgres/table.h"
#include "sqldb/messages.h"

namespace millrace::postgres {
namespace {

class PostgresDatabase final : public sqldb::SqlDatabase {
 public:
  PostgresDatabase(SharedState& shared, Session::Access access, const HeirChoices& heirs)
      : shared_(shared),
        config_(shared.config),
        heirs_(heirs),
        writes_(access == Session::Access::kWrite),
        owned_(writes_ ? std::make_unique<Session>(config_, access, config_.environment.stop, shared.idle)
                       : shared.OpenToLook()),
        session_(*owned_) {
    if (writes_) shared_.catalog.Invalidate();  // A load that starts again may have met another's changes.
  }

  void Prepare() override { session_.Execute("SET CONSTRAINTS ALL IMMEDIATE"); }
  void Commit() override {
    shared_.catalog.Invalidate();
    session_.Commit();
  }
  bool IsIdle() const override { return session_.IsIdle(); }
  void BeginAgain() override {
    ForgetCatalog();
    session_.BeginAgain();
  }

  // The catalog is read once to learn what to lock, and again under the locks.
  void ExpectWrites(const std::vector<sqldb::ExpectedWrite>& writes) override {
    std::vector<std::string> tables;
    tables.reserve(writes.size());
    for (const sqldb::ExpectedWrite& write : writes) tables.push_back(write.table);
    const auto read_catalog = [&] {
      session_.set_catalog(std::make_shared<sqldb::CatalogCache>());
      TrackTables(session_, tables);
    };
    read_catalog();
    LockAll(writes);
    read_catalog();
  }
  void ForgetCatalog() override {
    session_.Flush();
    session_.set_catalog(nullptr);
    locked_.clear();
    held_.clear();
  }
  void ActFor(const std::string& node) override { session_.ActFor(node); }
  void Defer(const std::string& sql) override { session_.Defer(sql); }
  void Flush() override { session_.Flush(); }

  const sqldb::Dialect& dialect() const override { return Dialect(); }
  TextRows Query(const std::string& sql) override { return session_.Query(sql); }
  std::int64_t Execute(const std::string& sql) override { return session_.Execute(sql); }

  TableName Resolve(const std::string& table) override {
    TableName name = TableName::Parse(table);
    if (const auto found = FindTable(session_, name)) return found->name;
    if (name.schema.empty()) name.schema = FactsOf(session_).schema;
    return name;
  }

  std::unique_ptr<sqldb::SqlTable> Find(const TableName& name) override {
    const auto table = FindTarget(name);
    if (!table) return nullptr;
    if (writes_ && Hold(*table)) ForgetTable(session_, table->name, table->oid);
    return OpenTable(session_, *table);
  }

  sqldb::TableCheck Check(const TableName& name, const WriteRequest& request) override {
    if (LacksSchema(name)) RequireCreatable(name.schema);
    const auto table = FindTarget(name);
    if (!table) return {};
    if (request.existing == Existing::kRebuild) RequireRebuildable(*table, config_.DescribeTable(request.table));
    const bool deletes = request.existing == Existing::kTruncate || request.DeletesRange();
    sqldb::TableCheck check{.locks = LockNamesOf(session_, *table)};
    for (const sqldb::ForeignKey& key : deletes ? ReferencesTo(session_, *table) : sqldb::Referrers().keys) {
      if (!key.follows_deletes) continue;
      if (request.existing == Existing::kKeep) sqldb::RefuseCascade(config_, request, key.table.name);
      if (request.existing == Existing::kTruncate) check.cascades.push_back(key.table);
    }
    if (table->has_heirs) CheckHeirs(*table, request, deletes || request.MatchesByKey());
    return check;
  }

  sqldb::Constraints ConstraintsOf(const TableName& name) override {
    if (session_.catalog() != nullptr && session_.catalog()->IsTracked(name.Sql()) && !FindTable(session_, name))
      return {};
    return postgres::ConstraintsOf(session_, name);
  }

  sqldb::Referrers ReferrersOf(const TableName& name) override {
    const auto table = FindTarget(name);
    return table ? sqldb::Referrers{ReferencesTo(session_, *table)} : sqldb::Referrers();
  }

  sqldb::KeyChecks key_checks() const override { return sqldb::KeyChecks::kAfterStatement; }

  // The server runs each part when the query first reads from it, which is in their order.
  std::vector<std::int64_t> ExecuteAsOne(const std::vector<std::string>& statements) override {
    if (statements.size() < 2) return SqlDatabase::ExecuteAsOne(statements);
    std::vector<std::string> parts;
    std::vector<std::string> counts;
    for (const std::string& sql : statements) {
      counts.push_back(fmt::format("SELECT count(*) FROM millrace_step_{}", parts.size()));
      parts.push_back(fmt::format("millrace_step_{} AS ({} RETURNING 1)", parts.size(), sql));
    }
    std::vector<std::int64_t> changed;
    for (const std::string& count :
         session_.Column(fmt::format("WITH {} SELECT unnest(ARRAY[({})])", Join(parts), Join(counts, "), ("))))
      changed.push_back(std::stoll(count));
    return changed;
  }

  bool TruncateTogether(const std::vector<sqldb::SqlTable*>& tables) override {
    return postgres::TruncateTogether(tables);
  }

  void Lock(const TableName& name) override {
    if (!TakeLock(name)) return;
    session_.Defer("SELECT FROM pg_class LIMIT 0");  // Opening a relation makes the session see new tables.
    ForgetTable(session_, name);
    ForgetTable(session_, {name.schema, kLedgerName});
  }

  std::string CreateSchemaSql(const TableName& name) override {
    return LacksSchema(name) ? "CREATE SCHEMA IF NOT EXISTS " + QuoteName(name.schema) : "";
  }

  std::string CreateSql(const TableName& name, const TableDesign& design) override {
    return DesignSql(session_, name, design);
  }

  std::unique_ptr<sqldb::SqlTable> Create(const TableName& name, const TableDesign& design) override {
    if (const std::string sql = CreateSchemaSql(name); !sql.empty()) {
      TakeLock({name.schema, ""});
      session_.Query("SELECT FROM pg_class LIMIT 0");
      session_.Execute(sql);
      if (session_.catalog() != nullptr) session_.catalog()->general().clear();
    }
    return CreateTable(session_, name, FindTable(session_, name), design);
  }

  std::string DelegatedSql(const Delegation& delegation) override {
    const auto query = QueryToInsert(session_, delegation, nullptr, {});
    return query ? query->sql : "";
  }

 private:
  // Takes the lock by which loads of a table wait for each other. Returns false if the session is known to hold it.
  bool TakeLock(const TableName& name) {
    if (session_.Defers() && !locked_.insert(name.Sql()).second) return false;
    session_.Defer(
        fmt::format("SELECT pg_advisory_xact_lock(hashtext('millrace'), hashtext({}))", QuoteText(name.Sql())));
    return true;
  }

  // Keeps the table's columns as they are, since the binary form of the rows must be that of the types which the
  // columns have when they arrive. Returns false if that takes no new lock.
  bool Hold(const Table& table) {
    if ((table.kind != 'r' && table.kind != 'p') || table.name.name == kLedgerName) return false;
    if (session_.Defers() && !held_.insert(table.oid).second) return false;
    session_.Defer(fmt::format("LOCK TABLE {} IN ROW EXCLUSIVE MODE", table.name.Sql()));
    return true;
  }

  // Runs that lock in the order of the names do not deadlock. Nor do two that each add to a table which the other
  // empties, if each holds such a table only from its turn on.
  void LockAll(const std::vector<sqldb::ExpectedWrite>& writes) {
    const bool empties_some = std::ranges::any_of(writes, &sqldb::ExpectedWrite::empties);
    std::multimap<std::string, const sqldb::ExpectedWrite*> sorted;
    for (const sqldb::ExpectedWrite& write : writes) sorted.emplace(Resolve(write.table).Sql(), &write);
    for (const auto& [key, write] : sorted) {
      const TableName name = Resolve(write->table);
      const std::optional<Table> table = FindTable(session_, name);
      session_.ActFor(write->node);
      if (write->locks || !table) TakeLock(name);
      if (table && (write->locks || !empties_some)) Hold(*table);
    }
  }

  bool LacksSchema(const TableName& name) {
    return !name.schema.empty() &&
           session_.AboutServer("SELECT FROM pg_namespace WHERE nspname::text = $1", {name.schema}).empty();
  }

  // Throws unless a write may make this schema. A name that differs from another only in letter case is taken for a
  // slip, except in a copy, which has it from the source.
  void RequireCreatable(const std::string& schema) {
    const std::vector<std::string> schemas = FirstTexts(
        session_.AboutServer("SELECT nspname FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)'"));
    Message obstacle;
    if (session_.AboutServer("SELECT $1::text::name::text = $1::text AND $1::text !~ '^pg_'", {schema}).at(0).at(0) !=
        "t") {
      obstacle =
          Message("postgres.bad_schema_name", "A new schema's name has at most 63 bytes, and does not start with pg_.");
    } else if (session_.AboutServer("SELECT has_database_privilege(current_database(), 'CREATE')").at(0).at(0) != "t") {
      obstacle = Message("postgres.cannot_create_schema",
                         "Its user lacks the right CREATE on the database, so cannot make one.");
    } else if (config_.environment.is_copy || !FindName(schemas, schema)) {
      return;
    }
    throw Error(ErrorKind::kInvalid, Message("postgres.no_schema", "Connection '{connection}' has no schema {schema}.",
                                             config_.name, Excerpt(schema))
                                         .Then(obstacle)
                                         .Then(Suggestion(schema, schemas)));
  }

  std::optional<Table> FindTarget(const TableName& name) {
    std::optional<Table> table = FindTable(session_, name);
    if (!table || !table->has_heirs) return table;
    std::optional<Heirs> choice;
    for (const auto& [written, heirs] : heirs_) {
      if (TableName::Parse(written).name == name.name && Resolve(written).schema == table->name.schema) choice = heirs;
    }
    table->includes_heirs = IncludesHeirs(session_, *table, choice);
    return table;
  }

  // Under a trigger the heirs may be the table's partitions, or tables in their own right.
  void CheckHeirs(const Table& table, const WriteRequest& request, bool touches_old_rows) {
    const Message described = config_.DescribeTable(request.table);
    const bool may_route = MayRouteRows(session_, table);
    if (may_route && !request.heirs && touches_old_rows) {
      RefuseSetting("heirs", Message("postgres.heirs_unclear",
                                     "Other tables inherit from {table}, and a trigger or rule could send its rows to "
                                     "them. Set 'heirs: include' if their rows are this table's, to be replaced and "
                                     "matched by this write, or else 'heirs: keep'.",
                                     described));
    }
    if (request.keeps_undo && table.includes_heirs != may_route) {
      RefuseSetting("undo",
                    Message("postgres.undo_with_heirs",
                            "A load of {table} cannot be undone with 'heirs: {choice}'. Leave one of the two out.",
                            described, table.includes_heirs ? "include" : "keep"));
    }
  }

  void RequireRebuildable(const Table& table, const Message& described) {
    if (table.kind != 'r' || table.is_in_hierarchy) sqldb::RefuseRebuild(described, sqldb::NotPlainTable());
    if (table.has_row_security || !session_.AboutTable("SELECT FROM pg_policy WHERE polrelid = $1", table.oid).empty())
      sqldb::RefuseRebuild(described, Message("obstacle.row_security", "its row security would be lost"));
    // A subscriber would hear neither of the rebuild nor of any later change. Our own capture notices the new table.
    const char* sql =
        "SELECT pubname FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = $1 AND "
        "pubname !~ '^millrace_'";
    for (const std::string& name : FirstTexts(session_.AboutTable(sql, table.oid)))
      sqldb::RefuseRebuild(
          described, Message("obstacle.publication", "it would drop out of the publication {name}", Excerpt(name)));
    if (const auto dependents = Dependents(session_, table); !dependents.empty())
      sqldb::RefuseRebuild(described, Message("obstacle.dependents", "that would break {objects}", Join(dependents)));
  }

  SharedState& shared_;
  const ConnectionConfig& config_;
  const HeirChoices& heirs_;
  bool writes_;
  std::unique_ptr<Session> owned_;
  Session& session_;
  std::set<std::string> locked_;  // The names that TakeLock has locked since ExpectWrites.
  std::set<std::string> held_;    // The ids of the tables that Hold has locked since then.
};

}  // namespace

std::unique_ptr<sqldb::SqlDatabase> OpenDatabase(SharedState& shared, Session::Access access,
                                                 const HeirChoices& heirs) {
  return std::make_unique<PostgresDatabase>(shared, access, heirs);
}

}  // namespace millrace::postgres
