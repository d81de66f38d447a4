#include "connectors/sqlite/table.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "connectors/sqlite/carry_over.h"
#include "connectors/sqlite/dialect.h"
#include "connectors/sqlite/insert.h"
#include "connectors/sqlite/retype.h"
#include "connectors/sqlite/type_map.h"
#include "sqldb/carry_over.h"
#include "sqldb/messages.h"

namespace millrace::sqlite {
namespace {

ColumnDefinition Define(const Column& column) {
  return {column.name,
          column.native.system == kSystem ? column.native.name : TypeToCreate(column.type, column.inferred)};
}

void CreateIndex(Database& database, const TableName& table, const std::vector<std::string>& columns) {
  database
      .Prepare(fmt::format("CREATE INDEX {} ON {} ({})", TableName{table.schema, "millrace_" + RandomName()}.Sql(),
                           QuoteName(table.name), QuoteNames(columns)))
      .Run();
}

class SqliteTable : public sqldb::SqlTable {
 public:
  SqliteTable(Database& database, TableName name) : database_(database), name_(std::move(name)) { ReadColumns(); }

  bool Exists() const { return !columns_.empty(); }
  std::string Sql() const override { return name_.Sql(); }

  bool MayDropRows() override { return !IsView() && HasObject("trigger"); }

  Schema Columns(const Schema& input) const override {
    Schema taken;
    for (const ColumnDefinition& column : columns_) {
      const auto source = FindColumn(input, column.name);
      taken.push_back({column.name, TypeTaken(column.type, source ? input[*source].type : Type{})});
    }
    return taken;
  }

  ColumnConstraint ConstraintOf(std::size_t ordinal, const Type& input) override {
    const std::string& declared = columns_[ordinal].type;
    return {TypeTaken(declared, input), ObjectionOf(declared), not_null_[ordinal]};
  }

  bool IsGenerated(std::size_t ordinal) const override { return is_generated_[ordinal]; }

  // Only a number's declared digits limit what is loaded. An INTEGER that is the primary key is the row's id.
  bool WouldRetype(std::size_t ordinal, const Column& column) const override {
    const ColumnDefinition& held = columns_[ordinal];
    const char* sql =
        "SELECT 1 FROM pragma_table_info(?) WHERE name = ? AND pk > 0 AND type = 'INTEGER' COLLATE NOCASE";
    return Outgrows(column.type, IntendedType(held.type)) && !database_.Prepare(sql, name_.name, held.name).Step();
  }

  std::vector<std::string> AlterSql(const TableFit& fit) override {
    std::vector<ColumnDefinition> widened;
    for (const Column& column : Pick(fit.table, fit.widened)) widened.push_back(Define(column));
    std::vector<std::string> statements = RetypeSql(database_, name_.name, widened);
    for (const Column& column : Pick(fit.table, fit.added)) statements.push_back(AddColumnSql(Sql(), Define(column)));
    return statements;
  }

  void Alter(const TableFit& fit) override {
    for (const std::string& sql : AlterSql(fit)) database_.Prepare(sql).Run();
    ReadColumns();
  }

  void Empty() override { database_.Prepare("DELETE FROM " + Sql()).Run(); }

  Load Append(const Rel& rows, const std::vector<std::size_t>& ordinals, Evaluator& evaluator) override {
    Load load = Insert(database_, Sql(), Pick(columns_, ordinals), !HasObject("trigger"), rows, evaluator);
    // SQLite does not count the rows that a view's trigger takes.
    if (load.dropped_count > 0 && IsView()) load = {.row_count = load.row_count + load.dropped_count};
    // The planner looks each key up in the target's index only if it knows how few rows the stage has.
    if (name_.schema == "temp") database_.Prepare("ANALYZE " + Sql()).Run();
    return load;
  }

  std::unique_ptr<SqlTable> NewStage(const std::vector<std::size_t>& ordinals,
                                     const std::vector<std::string>& keys) override {
    const TableName name{"temp", "millrace_" + RandomName()};
    std::vector<ColumnDefinition> definitions = Pick(columns_, ordinals);
    for (ColumnDefinition& column : definitions)
      column.type += " COLLATE " + QuoteName(database_.CollationOf(name_.name, column.name));
    for (const char* own : {sqldb::kRankColumn, sqldb::kNumberColumn}) definitions.push_back({own, "INTEGER"});
    const bool is_numbered = keys == std::vector<std::string>{sqldb::kNumberColumn};
    if (is_numbered) definitions.back().type += " PRIMARY KEY";
    database_.Prepare(CreateTableSql(name.Sql(), definitions)).Run();
    if (!keys.empty() && !is_numbered) CreateIndex(database_, name, keys);
    return std::make_unique<SqliteTable>(database_, name);
  }

 private:
  bool HasObject(std::string_view type) const {
    return database_
        .Prepare("SELECT 1 FROM sqlite_schema WHERE type = ? AND tbl_name = ? COLLATE NOCASE", type, name_.name)
        .Step();
  }
  bool IsView() const { return HasObject("view"); }

  void ReadColumns() {
    columns_.clear();
    not_null_.clear();
    is_generated_.clear();
    // In a strict table, ANY is no type at all.
    const char* sql =
        "SELECT name, iif(type = 'ANY' AND (SELECT strict FROM pragma_table_list(?1)), '', type), \"notnull\", hidden "
        "FROM pragma_table_xinfo(?1) WHERE hidden <> 1";
    for (auto row = database_.Prepare(sql, name_.name); row.Step();) {
      columns_.push_back({std::string(row.Text(0)), std::string(row.Text(1))});
      not_null_.push_back(row.Integer(2) != 0);
      is_generated_.push_back(row.Integer(3) != 0);
    }
  }

  Database& database_;
  TableName name_;
  std::vector<ColumnDefinition> columns_;
  std::vector<bool> not_null_;
  std::vector<bool> is_generated_;
};

// A new table, which gets the indexes and triggers of the one that it replaces after its rows.
class CreatedTable final : public SqliteTable {
 public:
  CreatedTable(Database& database, TableName name, Message described, Additions additions)
      : SqliteTable(database, std::move(name)),
        file_(database),
        described_(std::move(described)),
        additions_(std::move(additions)) {}

  void Publish(bool /*is_needed_now*/) override {
    for (const auto& [what, sql] : additions_.objects) {
      try {
        file_.Prepare(sql).Run();
      } catch (const Error& error) {
        sqldb::FailToCarry(described_, what, error);
      }
    }
  }

  std::vector<Message> Losses() const override { return additions_.losses; }

 private:
  Database& file_;
  Message described_;
  Additions additions_;
};

std::string CreateSql(const TableName& name, TableDesign design, const Additions& additions) {
  const std::vector<std::string> key = std::exchange(design.primary_key, {});
  const std::string properties = additions.lacks_row_ids ? "WITHOUT ROWID" : design.properties;
  design.properties.clear();
  std::size_t ordinal = 0;
  std::string sql = sqldb::DesignSql(name, design, [&](const Column& column) {
    ColumnDefinition definition = Define(column);
    if (additions.has_row_id_key && column.name == key[0]) definition.type = "INTEGER";
    definition.type += additions.column_clauses[ordinal++];
    return definition;
  });
  std::vector<std::string> constraints = additions.constraints;
  if (!key.empty()) {
    constraints.insert(constraints.begin(), fmt::format("PRIMARY KEY ({}{})", QuoteNames(key),
                                                        additions.increments ? " AUTOINCREMENT" : ""));
  }
  for (const std::string& constraint : constraints) sql.insert(sql.size() - 1, ", " + constraint);
  return std::string(Trim(sql + " " + properties));
}

std::vector<std::string> WorkingViews(const Database& database) {
  std::vector<std::string> views;
  for (auto row = database.Prepare("SELECT name FROM sqlite_schema WHERE type = 'view'"); row.Step();)
    views.emplace_back(row.Text(0));
  std::erase_if(views, [&](const std::string& view) {
    try {
      database.Prepare("SELECT * FROM " + QuoteName(view));
      return false;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid) throw;
      return true;
    }
  });
  return views;
}

}  // namespace

std::unique_ptr<sqldb::SqlTable> OpenTable(Database& database, const TableName& name) {
  auto table = std::make_unique<SqliteTable>(database, name);
  return table->Exists() ? std::move(table) : nullptr;
}

std::string DesignSql(const TableName& name, const TableDesign& design) {
  return sqldb::DesignSql(name, design, Define);
}

std::unique_ptr<sqldb::SqlTable> CreateTable(Database& database, const TableName& name, const Message& described,
                                             const TableDesign& design) {
  const std::vector<std::string> views = WorkingViews(database);
  Additions additions = AdditionsTo(database, name.name, design);
  database.Prepare("DROP TABLE IF EXISTS " + name.Sql()).Run();
  database.Prepare(CreateSql(name, design, additions)).Run();
  if (!design.lookup.empty()) CreateIndex(database, name, design.lookup);
  for (const IndexDesign& index : design.indexes) {
    // An index's name is the whole file's.
    const bool is_taken =
        database.Prepare("SELECT 1 FROM sqlite_schema WHERE name = ? COLLATE NOCASE", index.name).Step();
    const std::string own_name = is_taken ? name.name + "_" + index.name : index.name;
    database
        .Prepare(fmt::format("CREATE INDEX {} ON {} ({})", QuoteName(own_name), QuoteName(name.name),
                             Dialect().IndexParts(index)))
        .Run();
  }
  const std::vector<std::string> still_working = WorkingViews(database);
  for (const std::string& view : views) {
    if (std::ranges::count(still_working, view) == 0) sqldb::RefuseRebuild(described, sqldb::BreaksView(view));
  }
  return std::make_unique<CreatedTable>(database, name, described, std::move(additions));
}

}  // namespace millrace::sqlite
