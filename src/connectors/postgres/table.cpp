#include "connectors/postgres/table.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "connectors/postgres/carry_over.h"
#include "connectors/postgres/constraints.h"
#include "connectors/postgres/copy_in.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/insert_select.h"
#include "connectors/postgres/type_map.h"

namespace millrace::postgres {
namespace {

using sqldb::kInferredMark;

// A type of the source's own, such as an enum, may not exist here.
ColumnDefinition Define(Session& session, const Column& column) {
  const NativeType& native = column.native;
  const bool has_native = native.system == kSystem && !native.name.empty() &&
                          !session.Column("SELECT to_regtype($1)", {native.name}).at(0).empty();
  return {column.name, has_native ? native.name : TypeToCreate(column.type, column.inferred)};
}

void MarkIfInferred(Session& session, const TableName& table, const Column& column) {
  if (!column.inferred || (column.type.kind != Kind::kInteger && column.type.kind != Kind::kDate)) return;
  session.Execute(
      fmt::format("COMMENT ON COLUMN {}.{} IS {}", table.Sql(), QuoteName(column.name), QuoteText(kInferredMark)));
}

class PostgresTable : public sqldb::SqlTable {
 public:
  PostgresTable(Session& session, Table table, bool is_fresh = false)
      : session_(session), table_(std::move(table)), columns_(ColumnsOf(session_, table_)), is_fresh_(is_fresh) {}

  std::string Sql() const override { return table_.name.Sql(); }

  std::string OwnRowsSql() const override {
    return (table_.has_heirs && !table_.includes_heirs ? "ONLY " : "") + Sql();
  }
  bool MayDropRows() override { return !TakesRowsPlainly(session_, table_); }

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
    if (!fit.Changes().empty()) columns_ = ColumnsOf(session_, table_);
  }

  // TRUNCATE refuses a table that another refers to, even with no row.
  void Empty() override {
    const auto is_own = [&](const sqldb::ForeignKey& key) { return key.table.Sql() == Sql(); };
    const bool truncates =
        std::ranges::all_of(ReferencesTo(session_, table_), is_own) && table_.kind != 'v' &&
        session_.Column("SELECT has_table_privilege($1::oid, 'TRUNCATE')", {table_.oid}).at(0) == "t";
    session_.Execute((truncates ? "TRUNCATE " : "DELETE FROM ") + OwnRowsSql());
    is_fresh_ = truncates;
  }

  Load Append(const Rel& rows, const std::vector<std::size_t>& ordinals, Evaluator& evaluator) override {
    Load load = CopyIn(session_, table_, is_fresh_, Pick(columns_, ordinals), rows, evaluator);
    AnalyzeIfStage();
    return load;
  }

  std::string DelegatedSql(const Delegation& delegation, const std::vector<std::size_t>& ordinals) override {
    const auto query = QueryFor(delegation, ordinals);
    return query ? query->sql : "";
  }

  std::optional<Load> AppendDelegated(Delegation& delegation, const std::vector<std::size_t>& ordinals,
                                      const std::vector<std::size_t>& keys) override {
    const auto query = QueryFor(delegation, ordinals);
    if (!query) return std::nullopt;
    const std::vector<std::string> names = Pick(ColumnNames(Columns({})), ordinals);
    auto load = InsertSelect(session_, table_, names, Pick(names, keys), *query, delegation);
    if (load) AnalyzeIfStage();
    return load;
  }

  // ON CONFLICT looks up each key, where a join would read the whole table twice. But it locks unchanged rows too,
  // which slows a load of much of the table. It also checks each row as a new one, so it needs every column.
  bool UpsertsOnConflict(const std::vector<std::size_t>& ordinals, const std::vector<std::string>& keys,
                         std::int64_t row_count) override {
    constexpr double kGreatestShare = 0.25;
    return table_.kind == 'r' && !table_.is_in_hierarchy && ordinals.size() == columns_.size() &&
           static_cast<double>(row_count) <= kGreatestShare * EstimatedRowCount(session_, table_) &&
           std::ranges::is_permutation(SoleUniqueKey(session_, table_), keys) && TakesRowsPlainly(session_, table_);
  }

  std::unique_ptr<SqlTable> NewStage(const std::vector<std::size_t>& ordinals,
                                     const std::vector<std::string>& keys) override {
    const TableName name{"pg_temp", "millrace_" + RandomName()};
    std::vector<std::string> items;
    // Without its domains, a stage takes the rows that their checks will refuse.
    for (const TableColumn& column : Pick(columns_, ordinals))
      items.push_back(QuoteName(column.name) + (column.has_domain ? "::" + column.type.modified_name : ""));
    for (const char* own : {sqldb::kRankColumn, sqldb::kNumberColumn})
      items.push_back("0::bigint AS " + QuoteName(own));
    session_.Execute(fmt::format("CREATE TEMP TABLE {} ON COMMIT DROP AS SELECT {} FROM {} WITH NO DATA", name.Sql(),
                                 Join(items), Sql()));
    auto stage = std::make_unique<PostgresTable>(session_, FindTable(session_, name).value_or(Table{}));
    stage->stage_keys_ = keys;
    return stage;
  }

  void IndexStage() override {
    session_.Execute(fmt::format("CREATE INDEX ON {} ({})", Sql(), QuoteNames(stage_keys_)));
    AnalyzeIfStage();
  }

  // Empties `all`, which has this table, in one statement. Returns false if the user may not.
  bool TruncateWith(const std::vector<SqlTable*>& all) {
    std::vector<std::string> names;
    std::vector<std::string> tests;
    for (const SqlTable* table : all) {
      names.push_back(table->OwnRowsSql());
      tests.push_back(fmt::format("has_table_privilege({}, 'TRUNCATE')", QuoteText(table->Sql())));
      if (dynamic_cast<const PostgresTable&>(*table).table_.kind == 'v') return false;
    }
    if (session_.Column("SELECT " + Join(tests, " AND ")).at(0) != "t") return false;
    session_.Execute("TRUNCATE " + Join(names));
    for (SqlTable* table : all) dynamic_cast<PostgresTable&>(*table).is_fresh_ = true;
    return true;
  }

 protected:
  Session& session() const { return session_; }

 private:
  // The planner looks each key up in the target's index only if it knows how few rows the stage has.
  void AnalyzeIfStage() {
    if (!stage_keys_.empty()) session_.Execute(fmt::format("ANALYZE {} ({})", Sql(), QuoteNames(stage_keys_)));
  }

  // Ordinals past the last column stand for columns that are yet to be added.
  std::optional<TreeQuery> QueryFor(const Delegation& delegation, const std::vector<std::size_t>& ordinals) {
    std::vector<std::optional<TableColumn>> columns;
    for (const std::size_t ordinal : ordinals)
      columns.push_back(ordinal < columns_.size() ? std::optional(columns_[ordinal]) : std::nullopt);
    return QueryToInsert(session_, delegation, &table_, columns);
  }

  Session& session_;
  Table table_;
  std::vector<TableColumn> columns_;
  bool is_fresh_;
  std::vector<std::string> stage_keys_;
};

class NewTable final : public PostgresTable {
 public:
  NewTable(Session& session, const Table& table, std::optional<Table> old, TableDesign design)
      : PostgresTable(session, table, true), fresh_(table), old_(std::move(old)), design_(std::move(design)) {}

  // An index is built faster than it is filled. The old table's readers wait only from the swap to the commit.
  void Publish(bool /*is_needed_now*/) override {
    if (!design_.primary_key.empty()) {
      session().Execute(
          fmt::format("ALTER TABLE {} ADD {}", Sql(), PrimaryKeySql(session(), old_ ? &*old_ : nullptr, design_)));
    }
    if (old_) losses_ = Replace(session(), *old_, fresh_, design_);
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
  return std::make_unique<PostgresTable>(session, table);
}

bool TruncateTogether(const std::vector<sqldb::SqlTable*>& tables) {
  return dynamic_cast<PostgresTable&>(*tables.at(0)).TruncateWith(tables);
}

std::string DesignSql(Session& session, const TableName& name, const TableDesign& design) {
  return sqldb::DesignSql(name, design, [&](const Column& column) { return Define(session, column); });
}

std::unique_ptr<sqldb::SqlTable> CreateTable(Session& session, const TableName& name, const std::optional<Table>& old,
                                             const TableDesign& design) {
  const TableName fresh = old ? TableName{old->name.schema, "millrace_" + RandomName()} : name;
  session.Execute(DesignSql(session, fresh, {.columns = design.columns, .properties = design.properties}));
  for (const Column& column : design.columns) MarkIfInferred(session, fresh, column);
  if (old) CarryFillers(session, *old, fresh, design);
  return std::make_unique<NewTable>(session, FindTable(session, fresh).value_or(Table{}), old, design);
}

}  // namespace millrace::postgres
