#include "connectors/postgres/table.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "connectors/postgres/carry_over.h"
#include "connectors/postgres/constraints.h"
#include "connectors/postgres/copy_in.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/insert_select.h"
#include "connectors/postgres/pass_through.h"
#include "connectors/postgres/type_map.h"

namespace millrace::postgres {
namespace {

using sqldb::kInferredMark;

constexpr const char* kFindTypeSql = "SELECT to_regtype($1)";

bool HasNativeType(const Column& column) { return column.native.system == kSystem && !column.native.name.empty(); }

// Asks in one round trip which of the columns' own types the server has.
void LookUpTypes(Session& session, const Schema& columns) {
  std::vector<std::string> names;
  for (const Column& column : columns) {
    if (HasNativeType(column)) names.push_back(column.native.name);
  }
  session.AboutServerEach(kFindTypeSql, names);
}

// A type of the source's own, such as an enum, may not exist here.
ColumnDefinition Define(Session& session, const Column& column) {
  const bool has_native =
      HasNativeType(column) && !session.AboutServer(kFindTypeSql, {column.native.name}).at(0).at(0).empty();
  return {column.name, has_native ? column.native.name : TypeToCreate(column.type, column.inferred)};
}

bool GetsMark(const Column& column) {
  return column.inferred && (column.type.kind == Kind::kInteger || column.type.kind == Kind::kDate);
}

void MarkIfInferred(Session& session, const TableName& table, const Column& column) {
  if (!GetsMark(column)) return;
  session.Defer(
      fmt::format("COMMENT ON COLUMN {}.{} IS {}", table.Sql(), QuoteName(column.name), QuoteText(kInferredMark)));
}

// The columns of a table that has just been created with just these. The server is asked only about a new type.
std::vector<TableColumn> CreatedColumns(Session& session, const TableName& name, const Schema& columns) {
  std::vector<TableColumn> created;
  for (const Column& column : columns) {
    const std::optional<BaseType> type = CreatedType(session, Define(session, column).type);
    if (!type) break;
    created.push_back({column.name, *type, GetsMark(column) ? kInferredMark : "", column.not_null});
  }
  if (created.size() == columns.size()) return created;
  created = ColumnsOf(session, {.name = name});
  for (std::size_t i = 0; i < columns.size(); ++i)
    NoteCreatedType(session, Define(session, columns[i]).type, created.at(i).type);
  return created;
}

class PostgresTable : public sqldb::SqlTable {
 public:
  // A `table` without an id is one that this transaction has created, with nothing but these columns.
  PostgresTable(Session& session, Table table, std::vector<TableColumn> columns, bool is_fresh = false)
      : session_(session), table_(std::move(table)), columns_(std::move(columns)), is_fresh_(is_fresh) {}

  std::string Sql() const override { return table_.name.Sql(); }

  std::string OwnRowsSql() const override {
    return (table_.has_heirs && !table_.includes_heirs ? "ONLY " : "") + Sql();
  }
  bool MayDropRows() override { return !IsBare() && !TakesRowsPlainly(session_, table_); }

  std::int64_t CountRouted() override {
    if (!table_.has_heirs || !table_.includes_heirs) return 0;
    const std::string sql = fmt::format(
        "SELECT coalesce(sum(pg_stat_get_xact_tuples_inserted(id)), 0) FROM ({}) AS tree WHERE id <> $1", kTreeSql);
    return std::stoll(session_.Column(sql, {table_.oid}).at(0));
  }

  Schema Columns(const Schema& input) const override {
    Schema taken;
    for (const TableColumn& column : columns_) {
      const auto source = FindColumn(input, column.name);
      taken.push_back(
          {column.name, TypeTaken(column, source ? input[*source].type : Type{}), column.comment == kInferredMark});
    }
    return taken;
  }

  ColumnConstraint ConstraintOf(std::size_t ordinal, const Type& input) override {
    return postgres::ConstraintOf(session_, columns_[ordinal], input);
  }

  bool IsGenerated(std::size_t ordinal) const override { return columns_[ordinal].is_generated; }

  std::vector<Message> AdvanceSequences(const std::vector<std::size_t>& ordinals) override {
    if (IsBare()) return {};
    return postgres::AdvanceSequences(session_, table_, Pick(ColumnNames(Columns({})), ordinals));
  }

  bool WouldRetype(std::size_t ordinal, const Column& column) const override {
    const std::vector<ResultColumn> created = session_.Describe("SELECT NULL::" + Define(session_, column).type);
    const BaseType& held = columns_[ordinal].type;
    return created.at(0).type != held.oid || created[0].modifier != held.modifier;
  }

  std::vector<std::string> AlterSql(const TableFit& fit) override {
    std::vector<std::string> statements;
    for (const Column& column : Pick(fit.table, fit.added))
      statements.push_back(AddColumnSql(Sql(), Define(session_, column)));
    for (const Column& column : Pick(fit.table, fit.widened)) {
      statements.push_back(
          fmt::format("ALTER TABLE {} ALTER COLUMN {} TYPE {}", Sql(), QuoteName(column.name),
                      column.inferred ? TypeToCreate(column.type, true) : Define(session_, column).type));
    }
    return statements;
  }

  void Alter(const TableFit& fit) override {
    for (const std::string& sql : AlterSql(fit)) session_.Execute(sql);
    for (const Column& column : Pick(fit.table, fit.added)) MarkIfInferred(session_, table_.name, column);
    if (fit.Changes().empty()) return;
    ForgetTable(session_, table_.name, table_.oid);
    if (table_.is_in_hierarchy) session_.set_catalog(nullptr);  // Its heirs have changed too.
    columns_ = ColumnsOf(session_, table_);
  }

  // Asking for a table's size waits for whoever has locked it, so only a copy, which needs all of its tables, does
  // that.
  bool IsKnownToBeEmpty() override {
    return session_.config().environment.is_copy && table_.IsPlain() &&
           session_.AboutTable("SELECT pg_relation_size($1::oid)", table_.oid).at(0).at(0) == "0";
  }

  // TRUNCATE refuses a table that another refers to, even with no row.
  void Empty() override {
    const auto is_own = [&](const sqldb::ForeignKey& key) { return key.table.Sql() == Sql(); };
    const bool truncates =
        std::ranges::all_of(ReferencesTo(session_, table_), is_own) && table_.kind != 'v' && MayTruncate();
    session_.Defer((truncates ? "TRUNCATE " : "DELETE FROM ") + OwnRowsSql());
    is_fresh_ = truncates;
  }

  Load Append(const Rel& rows, const std::vector<std::size_t>& ordinals, Evaluator& evaluator) override {
    Load load = CopyIn(TargetFor(ordinals), rows, evaluator);
    AnalyzeIfStage();
    return load;
  }

  std::string DelegatedSql(const Delegation& delegation, const std::vector<std::size_t>& ordinals) override {
    const auto query = QueryFor(delegation, ordinals);
    return query ? query->sql : "";
  }

  std::optional<Load> AppendDelegated(Delegation& delegation, const std::vector<std::size_t>& ordinals,
                                      const std::vector<std::size_t>& keys) override {
    const auto query = delegation.may_compute ? QueryFor(delegation, ordinals) : std::nullopt;
    const std::vector<std::string> names = Pick(ColumnNames(Columns({})), ordinals);
    auto load = query ? InsertSelect(session_, table_, names, Pick(names, keys), *query, delegation)
                      : PassThrough(TargetFor(ordinals), keys, delegation);
    if (load) AnalyzeIfStage();
    return load;
  }

  // ON CONFLICT looks up each key, where a join would read the whole table twice. But it locks unchanged rows too,
  // which slows a load of much of the table. It also checks each row as a new one, so it needs every column.
  bool UpsertsOnConflict(const std::vector<std::size_t>& ordinals, const std::vector<std::string>& keys,
                         std::int64_t row_count) override {
    constexpr double kGreatestShare = 0.25;
    return !IsBare() && table_.kind == 'r' && !table_.is_in_hierarchy && ordinals.size() == columns_.size() &&
           static_cast<double>(row_count) <= kGreatestShare * EstimatedRowCount(session_, table_) &&
           std::ranges::is_permutation(SoleUniqueKey(session_, table_), keys) && TakesRowsPlainly(session_, table_);
  }

  std::unique_ptr<SqlTable> NewStage(const std::vector<std::size_t>& ordinals,
                                     const std::vector<std::string>& keys) override {
    const TableName name{"pg_temp", "millrace_" + RandomName()};
    std::vector<std::string> items = Pick(ColumnNames(Columns({})), ordinals);
    for (std::string& item : items) item = QuoteName(item);
    std::vector<TableColumn> columns;
    for (const TableColumn& column : Pick(columns_, ordinals)) columns.push_back({column.name, column.type});
    for (const char* own : {sqldb::kRankColumn, sqldb::kNumberColumn}) {
      items.push_back("0::bigint AS " + QuoteName(own));
      columns.push_back({own, {.oid = kBigintOid, .name = "bigint", .modified_name = "bigint"}});
    }
    session_.Defer(fmt::format("CREATE TEMP TABLE {} ON COMMIT DROP AS SELECT {} FROM {} WITH NO DATA", name.Sql(),
                               Join(items), Sql()));
    auto stage = std::make_unique<PostgresTable>(session_, Table{.name = name}, std::move(columns));
    stage->stage_keys_ = keys;
    return stage;
  }

  void IndexStage() override {
    session_.Defer(fmt::format("CREATE INDEX ON {} ({})", Sql(), QuoteNames(stage_keys_)));
    AnalyzeIfStage();
  }

  // Empties `all`, which has this table, in one statement. Returns false if the user may not.
  bool TruncateWith(const std::vector<SqlTable*>& all) {
    std::vector<std::string> names;
    for (const SqlTable* table : all) {
      names.push_back(table->OwnRowsSql());
      const auto& own = dynamic_cast<const PostgresTable&>(*table);
      if (own.table_.kind == 'v' || !own.MayTruncate()) return false;
    }
    session_.Defer("TRUNCATE " + Join(names));
    for (SqlTable* table : all) dynamic_cast<PostgresTable&>(*table).is_fresh_ = true;
    return true;
  }

 protected:
  Session& session() const { return session_; }

 private:
  bool IsBare() const { return table_.oid.empty(); }

  bool MayTruncate() const {
    return session_.AboutTable("SELECT has_table_privilege($1::oid, 'TRUNCATE')", table_.oid).at(0).at(0) == "t";
  }

  CopyTarget TargetFor(const std::vector<std::size_t>& ordinals) {
    return {session_, table_, Pick(columns_, ordinals), is_fresh_, session_.Defers() && !MayDropRows()};
  }

  // The planner looks each key up in the target's index only if it knows how few rows the stage has.
  void AnalyzeIfStage() {
    if (!stage_keys_.empty()) session_.Defer(fmt::format("ANALYZE {} ({})", Sql(), QuoteNames(stage_keys_)));
  }

  // Ordinals past the last column stand for columns that are yet to be added.
  std::optional<TreeQuery> QueryFor(const Delegation& delegation, const std::vector<std::size_t>& ordinals) {
    std::vector<std::optional<TableColumn>> columns;
    for (const std::size_t ordinal : ordinals)
      columns.push_back(ordinal < columns_.size() ? std::optional(columns_[ordinal]) : std::nullopt);
    return QueryToInsert(session_, delegation, IsBare() ? nullptr : &table_, columns);
  }

  Session& session_;
  Table table_;
  std::vector<TableColumn> columns_;
  bool is_fresh_;
  std::vector<std::string> stage_keys_;
};

class NewTable final : public PostgresTable {
 public:
  NewTable(Session& session, const Table& table, std::vector<TableColumn> columns, std::optional<Table> old,
           TableDesign design)
      : PostgresTable(session, table, std::move(columns), true),
        fresh_(table),
        old_(std::move(old)),
        design_(std::move(design)) {}

  // An index is built faster than it is filled. The old table's readers wait only from the swap to the commit.
  void Publish(bool /*is_needed_now*/) override {
    if (!design_.primary_key.empty()) {
      session().Defer(
          fmt::format("ALTER TABLE {} ADD {}", Sql(), PrimaryKeySql(session(), old_ ? &*old_ : nullptr, design_)));
    }
    if (old_) {
      losses_ = Replace(session(), *old_, fresh_, design_);
      ForgetTable(session(), old_->name, old_->oid);
    }
    IndexDesign lookup;
    for (const std::string& column : design_.lookup) lookup.parts.emplace_back(column, false);
    if (!lookup.parts.empty()) CreateIndex(lookup);
    for (const IndexDesign& index : design_.indexes) CreateIndex(index);
  }

  std::vector<Message> Losses() const override { return losses_; }

 private:
  // An index's name is the whole schema's. PostgreSQL finds another for one that is taken.
  void CreateIndex(const IndexDesign& index) {
    const TableName& table = old_ ? old_->name : fresh_.name;
    const std::string parts = Dialect().IndexParts(index);
    const bool is_free =
        !index.name.empty() &&
        session().Column("SELECT to_regclass($1)", {TableName{table.schema, index.name}.Sql()}).at(0).empty();
    if (!is_free && old_ && HasPlainIndex(session(), fresh_, parts)) return;  // The index has been carried over.
    session().Execute(
        fmt::format("CREATE INDEX {} ON {} ({})", is_free ? QuoteName(index.name) : "", table.Sql(), parts));
  }

  Table fresh_;
  std::optional<Table> old_;
  TableDesign design_;
  std::vector<Message> losses_;
};

}  // namespace

std::unique_ptr<sqldb::SqlTable> OpenTable(Session& session, const Table& table) {
  return std::make_unique<PostgresTable>(session, table, ColumnsOf(session, table));
}

bool TruncateTogether(const std::vector<sqldb::SqlTable*>& tables) {
  return dynamic_cast<PostgresTable&>(*tables.at(0)).TruncateWith(tables);
}

std::string DesignSql(Session& session, const TableName& name, const TableDesign& design) {
  LookUpTypes(session, design.columns);
  return sqldb::DesignSql(name, design, [&](const Column& column) { return Define(session, column); });
}

std::unique_ptr<sqldb::SqlTable> CreateTable(Session& session, const TableName& name, const std::optional<Table>& old,
                                             const TableDesign& design) {
  const TableName fresh = old ? TableName{old->name.schema, "millrace_" + RandomName()} : name;
  // A user's properties, or an event trigger, may add anything to the table.
  const bool is_bare = !old && design.properties.empty() && !FactsOf(session).has_event_triggers;
  const std::string sql = DesignSql(session, fresh, {.columns = design.columns, .properties = design.properties});
  is_bare ? session.Defer(sql) : static_cast<void>(session.Execute(sql));
  ForgetTable(session, fresh);
  for (const Column& column : design.columns) MarkIfInferred(session, fresh, column);
  if (is_bare) {
    return std::make_unique<NewTable>(session, Table{.name = fresh}, CreatedColumns(session, fresh, design.columns),
                                      old, design);
  }
  const Table table = FindTable(session, fresh).value_or(Table{});
  if (old) CarryFillers(session, *old, fresh, design);
  return std::make_unique<NewTable>(session, table, ColumnsOf(session, table), old, design);
}

}  // namespace millrace::postgres
