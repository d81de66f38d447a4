// The table of a SQL database as the target of a write: the order of a load's steps inside its transaction.

#include <algorithm>
#include <list>
#include <set>
#include <utility>

#include "base/error.h"
#include "load/write_plan.h"
#include "sdk/bad_rows.h"
#include "sdk/column_renames.h"
#include "sqldb/carry_over.h"
#include "sqldb/database.h"
#include "sqldb/definition_text.h"
#include "sqldb/dropped_rows.h"
#include "sqldb/joint_load.h"
#include "sqldb/ledger.h"
#include "sqldb/merge.h"
#include "sqldb/script.h"
#include "sqldb/table_order.h"
#include "sqldb/trial.h"
#include "sqldb/undo.h"

namespace millrace::sqldb {
namespace {

// What the database is to check. A full refresh empties the table as `truncate` does.
WriteRequest RequestToCheck(const WritePlan& plan) {
  WriteRequest request = plan.request();
  if (plan.cursors().refreshes && !request.Replaces()) request.existing = Existing::kTruncate;
  return request;
}

// A column may take its type from the input's, which the table knows under the name from before the renames.
SchemaChange ChangeOf(const SqlTable& table, const WritePlan& plan) {
  const Schema input = plan.request().renamed.empty()
                           ? plan.input()
                           : BeforeRenames(plan.input(), PendingRenames(table.Columns({}), plan.write()));
  SchemaChange change = plan.Fit(table.Columns(input));
  TableFit& fit = change.fit;
  for (const std::string& name : plan.write().widened) {
    const std::size_t given = FindColumn(plan.input(), name).value_or(0);
    const std::size_t ordinal = fit.ordinals[given];
    if (fit.Alters(ordinal) || !table.WouldRetype(ordinal, plan.input()[given])) continue;
    fit.table[ordinal] = {
        .name = fit.table[ordinal].name, .type = plan.input()[given].type, .native = plan.input()[given].native};
    fit.widened.push_back(ordinal);
  }
  return change;
}

bool Alters(const SchemaChange& change) { return !change.renames.empty() || !change.fit.Changes().empty(); }

void VerifyCursors(Ledger ledger, const CursorUpdate& cursors) {
  const TableState state = ledger.Read();
  cursors.Verify(state.cursors);
  if (state.was_emptied) ledger.Clear();
}

// The undo looks only at the rows' keys where the load can touch no others.
std::unique_ptr<UndoRecorder> StartRecording(SqlDatabase& database, const TableName& name, const WritePlan& plan,
                                             Evaluator& evaluator) {
  const auto whole = [&] {
    return std::make_unique<UndoRecorder>(database, name, nullptr, std::vector<std::string>());
  };
  const std::vector<std::size_t> key = plan.TouchedKey();
  // Rows that refer to their own table may follow a new key.
  const auto table = key.empty() || plan.write().deletes.moved ? nullptr : database.Find(name);
  if (!table) return whole();
  const SchemaChange change = ChangeOf(*table, plan);
  const ReadyTable ready = AsReady(*table, change.fit.ordinals, false);
  const auto is_never_null = [&](std::size_t part) {
    return plan.request().MatchesByKey() || ready.constraint_of(part, plan.input()[part].type).not_null;
  };
  if (Alters(change) || !std::ranges::all_of(key, is_never_null)) return whole();
  const LoadTarget target{database, *table, plan, change.fit.ordinals};
  return std::make_unique<UndoRecorder>(database, name,
                                        StageKeys(target, key, plan.AdmittedKeys(key, ready, evaluator), evaluator),
                                        ColumnNames(Pick(target.Columns(), key)));
}

// The table that a load's rows go into, once it has been created or altered to take them.
struct ShapedTable {
  std::unique_ptr<SqlTable> table;
  std::vector<std::size_t> ordinals;  // The ordinal in the table of each of the write's columns.
  bool is_new = false;
  bool has_renamed = false;
  std::vector<std::string> gone;  // The old table's columns that a rebuild leaves out.
  std::vector<Message> losses;    // What a rebuild does not carry over.
  std::vector<Message> warnings;
};

// A new table gets those of the old one's constraints whose columns remain, and the write's keys as its primary key.
Constraints OfNewTable(Constraints old, const std::vector<std::string>& gone, const LoadTarget& target) {
  const Dialect& dialect = target.database.dialect();
  const auto is_lost = [&](const std::string& sql) { return !ColumnUsed(sql, dialect.lexicon(), gone).empty(); };
  std::erase_if(old.foreign_keys, [&](const ForeignKey& key) {
    return is_lost(dialect.Names(key.columns)) ||
           (key.parent.Sql() == key.table.Sql() && is_lost(dialect.Names(key.parent_columns)));
  });
  std::erase_if(old.checks, [&](const NamedSql& check) { return check.is_of_type || is_lost(check.sql); });
  const WriteColumns& columns = target.plan.write().columns;
  std::erase_if(old.unique_keys, [&](const UniqueKey& key) {
    const bool is_replaced = !columns.keys.empty() || !columns.inherits_key || !PrimaryKey(target.plan.input()).empty();
    return (key.is_primary && is_replaced) || is_lost(Join(key.parts) + ", " + key.where);
  });
  if (!columns.keys.empty() && !target.plan.request().MatchesByKey()) {
    UniqueKey& key = old.unique_keys.emplace_back();
    for (const Column& column : Pick(target.Columns(), columns.keys)) key.parts.push_back(dialect.Name(column.name));
  }
  old.generated.clear();
  return old;
}

// Whether the load must keep other loads of its table waiting.
bool NeedsLock(const WritePlan& plan) {
  const WriteRequest& request = plan.request();
  return !plan.cursors().after.empty() || request.keeps_undo || plan.write().Empties() || request.DeletesRange() ||
         request.MatchesByKey();
}

const std::string& NodeOf(const PlannedWrite& write) { return write.plan->request().bad_rows->node(); }

// A user's SQL may change any table at any step.
void Announce(SqlDatabase& database, std::span<const PlannedWrite> writes) {
  std::vector<ExpectedWrite> expected;
  for (const PlannedWrite& write : writes) {
    const WritePlan& plan = *write.plan;
    if (plan.request().HasOwnSql()) return database.ForgetCatalog();
    expected.push_back({plan.request().table, NodeOf(write), NeedsLock(plan), plan.write().Empties()});
  }
  database.ExpectWrites(expected);
}

// The same writes, which tell the database whose work it does.
std::vector<PlannedWrite> ActingOn(SqlDatabase& database, std::span<const PlannedWrite> writes) {
  std::vector<PlannedWrite> acting;
  for (const PlannedWrite& write : writes) {
    acting.push_back({write.table, write.plan, [&database, &write](const std::function<void()>& work) {
                        database.ActFor(NodeOf(write));
                        write.within(work);
                      }});
  }
  return acting;
}

// One write between the steps before its rows and those after them.
struct BegunWrite {
  TableName name;
  ShapedTable shaped;
  std::unique_ptr<UndoRecorder> recorder;
  std::unique_ptr<TableRows> rows;
  std::int64_t routed_before = 0;
};

class DatabaseTable final : public Table {
 public:
  DatabaseTable(SqlConnection& connection, const WriteRequest& request)
      : Table(connection.config(), request), connection_(connection), own_sql_(request, connection.dialect()) {
    connection.Expect(request);
  }

  Capabilities capabilities() const override { return SqlConnection::kCapabilities; }

  TableState Inspect(bool /*refreshes*/) override {
    const auto database = connection_.OpenToLook();
    return database ? Ledger(*database, NameIn(*database)).Inspect() : TableState();
  }

  Schema Columns() override {
    if (!created_columns_.empty()) return std::exchange(created_columns_, {});
    const auto database = connection_.OpenToLook();
    const auto table = database ? database->Find(NameIn(*database)) : nullptr;
    return table ? table->Columns({}) : Schema();
  }

  std::unique_ptr<Source> Read() override { return connection_.ReadBack(request()); }

  WriteCheck Check(const WritePlan& plan) override {
    connection_.CheckNames(request().table, plan.input());
    const bool rebuilds = plan.request().Rebuilds();
    WriteCheck check;
    if (const Message warning = connection_.RebuildWarning(); rebuilds && !warning.empty()) check.warnings = {warning};
    // `pre_sql` may make the table what it must be.
    const auto database = own_sql_.before.may_define() ? nullptr : connection_.OpenToLook();
    if (!database) return check;
    const TableName name = NameIn(*database);
    const TableCheck found = database->Check(name, RequestToCheck(plan));
    check.locks = found.locks;
    check.name = name.Sql();
    for (const TableName& other : found.cascades)
      check.cascades.emplace(other.Sql(), CascadeError(config(), request(), other.name));
    const auto table = database->Find(name);
    check.exists = table != nullptr;
    if (table) check.commits_ddl = Alters(ChangeOf(*table, plan)) && !rebuilds && !connection_.CanUndoDdl();
    return check;
  }

  DryRunSteps DryRun(const WritePlan& plan, Evaluator& evaluator) override {
    DryRunSteps steps{.pre_sql = own_sql_.before.statements(), .post_sql = own_sql_.after.statements()};
    const auto database = connection_.OpenToLook();
    const TableName name = database ? NameIn(*database) : TableName::Parse(request().table);
    const auto table = database ? database->Find(name) : nullptr;
    if (!table || plan.request().Rebuilds()) {
      if (const std::string sql = database ? database->CreateSchemaSql(name) : ""; !sql.empty())
        steps.ddl.push_back(sql);
      if (table) steps.ddl.push_back("DROP TABLE " + table->Sql());
      steps.ddl.push_back(connection_.CreateSql(name, plan.Design(evaluator)));
      return steps;
    }
    const auto [renames, fit] = ChangeOf(*table, plan);
    for (const ColumnRename& rename : renames) steps.ddl.push_back(table->RenameSql(rename));
    std::ranges::copy(table->AlterSql(fit), std::back_inserter(steps.ddl));
    for (const std::size_t ordinal : fit.ordinals) {
      const Type& given = plan.input()[steps.constraints.size()].type;
      steps.constraints.push_back(fit.Alters(ordinal) ? ColumnConstraint{fit.table[ordinal].type}
                                                      : table->ConstraintOf(ordinal, given));
    }
    return steps;
  }

  std::string DelegatedSql(const WritePlan& plan) override {
    const Delegation* delegation = plan.delegation();
    const auto is_held = [&](const Delegation::Input& input) { return connection_.Holds(*input.source); };
    if (delegation == nullptr || !std::ranges::all_of(delegation->inputs, is_held)) return "";
    const auto database = connection_.OpenToLook();
    if (!database) return "";
    const auto table = plan.request().Rebuilds() ? nullptr : database->Find(NameIn(*database));
    if (!table) return database->DelegatedSql(*delegation);
    const SchemaChange change = ChangeOf(*table, plan);
    return change.renames.empty() ? table->DelegatedSql(*delegation, change.fit.ordinals) : "";
  }

  void Arrange(const WritePlan& plan, Evaluator& evaluator) override {
    if (connection_.CanUndoDdl()) return;
    arranged_in_ = connection_.Join();
    const TableName name = NameIn(*arranged_in_);
    if (!plan.cursors().after.empty()) Ledger(*arranged_in_, name).CreateIfMissing();
    if (!own_sql_.before.may_define()) arranged_ = Shape(*arranged_in_, plan, evaluator);
    if (request().keeps_undo) UndoRecorder::Arrange(*arranged_in_, name);
  }

  Load Apply(const WritePlan& plan, Evaluator& evaluator) override {
    const PlannedWrite write{this, &plan, [](const std::function<void()>& work) { work(); }};
    return ApplyAll({&write, 1}, evaluator).at(0);
  }

  std::vector<Load> ApplyAll(std::span<const PlannedWrite> given, Evaluator& evaluator) override {
    std::shared_ptr<SqlDatabase> database;
    given[0].within([&] {
      database = connection_.Join();
      Announce(*database, given);
    });
    const std::vector<PlannedWrite> writes = ActingOn(*database, given);
    std::vector<TableOrder::Entry> entries;
    std::vector<Constraints> constraints;
    for (const PlannedWrite& write : writes) {
      write.within([&] {
        Of(write).arranged_in_.reset();
        const TableName name = Of(write).NameIn(*database);
        entries.push_back({name, constraints.emplace_back(database->ConstraintsOf(name)).foreign_keys});
      });
    }
    std::vector<Load> loads(writes.size());
    bool may_be_altered = false;
    const auto apply = [&](std::span<const std::size_t> group) {
      std::list<BegunWrite> begun;
      std::vector<TableRows*> tables;
      for (const std::size_t i : group) {
        writes[i].within([&] {
          may_be_altered = may_be_altered || Of(writes[i]).MayAlterConstraints();
          Of(writes[i]).Begin(*database, writes[i], may_be_altered ? nullptr : &constraints[i], begun.emplace_back(),
                              evaluator);
        });
        tables.push_back(begun.back().rows.get());
      }
      LoadTogether(*database, tables, evaluator);
      for (const std::size_t i : group) {
        writes[i].within([&] { loads[i] = Of(writes[i]).Finish(*database, begun.front(), evaluator); });
        loads[i].transaction = database;
        begun.pop_front();
      }
    };
    for (const std::vector<std::size_t>& group : TableOrder(entries).Groups()) {
      // A second write of one table builds on the first.
      std::set<std::string> names;
      for (const std::size_t i : group) names.insert(entries[i].name.Sql());
      const std::size_t size = names.size() == group.size() ? group.size() : 1;
      for (std::size_t first = 0; first < group.size(); first += size) apply(std::span(group).subspan(first, size));
    }
    return loads;
  }

  std::vector<ConstraintTrial> TryConstraints(std::span<const PlannedWrite> writes, Evaluator& evaluator) override {
    const auto database = connection_.OpenToTry();
    return database ? sqldb::TryConstraints(*database, writes, evaluator) : Table::TryConstraints(writes, evaluator);
  }

  TableLinks Links() override {
    const auto database = connection_.OpenToLook();
    if (!database) return {};
    const TableName name = NameIn(*database);
    TableLinks links{.name = name.Sql()};
    for (const ForeignKey& key : database->ConstraintsOf(name).foreign_keys) links.parents.push_back(key.parent.Sql());
    return links;
  }

  std::shared_ptr<Transaction> MoveCursors(const CursorUpdate& cursors) override {
    const std::shared_ptr<SqlDatabase> database = connection_.Join();
    const TableName name = NameIn(*database);
    database->Lock(name);
    Ledger ledger(*database, name);
    VerifyCursors(ledger, cursors);
    ledger.Store(cursors.after);
    if (request().keeps_undo) UndoBook(*database, name).FollowCursors(cursors);
    return database;
  }

  std::shared_ptr<Transaction> Undo(std::int64_t run) override {
    const std::shared_ptr<SqlDatabase> database = connection_.Join();
    UndoLoads(connection_, *database, request().table, run);
    return database;
  }

 private:
  TableName NameIn(SqlDatabase& database) const { return database.Resolve(request().table); }

  static DatabaseTable& Of(const PlannedWrite& write) { return dynamic_cast<DatabaseTable&>(*write.table); }

  bool MayAlterConstraints() const {
    return own_sql_.before.may_define() || own_sql_.after.may_define() || request().Rebuilds();
  }

  // Takes the steps before a write's rows. `known`, which may be null, has the table's constraints as they were.
  void Begin(SqlDatabase& database, const PlannedWrite& write, const Constraints* known, BegunWrite& begun,
             Evaluator& evaluator) {
    const WritePlan& plan = *write.plan;
    const CursorUpdate& cursors = plan.cursors();
    const bool has_cursors = !cursors.after.empty();
    TableName& name = begun.name = NameIn(database);
    if (NeedsLock(plan)) database.Lock(name);
    if (has_cursors) VerifyCursors(Ledger(database, name), cursors);
    if (request().keeps_undo) begun.recorder = StartRecording(database, name, plan, evaluator);
    own_sql_.before.Run([&](const std::string& sql) { database.Execute(sql); });
    if (own_sql_.before.may_define()) name = NameIn(database);

    Constraints constraints = known != nullptr ? *known : database.ConstraintsOf(name);
    ShapedTable& shaped = begun.shaped = arranged_.table ? std::move(arranged_) : Shape(database, plan, evaluator);
    const LoadTarget target{database, *shaped.table, plan, shaped.ordinals};
    if (shaped.has_renamed) constraints = shaped.is_new ? Constraints() : database.ConstraintsOf(name);
    if (shaped.is_new) constraints = OfNewTable(std::move(constraints), shaped.gone, target);
    const bool empties = (cursors.refreshes && database.StartRefresh(name)) || plan.Replaces();
    if (empties) Ledger(database, name).Clear();
    begun.routed_before = shaped.table->CountRouted();
    begun.rows = std::make_unique<TableRows>(write, target, name, std::move(constraints), shaped.is_new, empties);
  }

  Load Finish(SqlDatabase& database, BegunWrite& begun, Evaluator& evaluator) {
    const WritePlan& plan = begun.rows->plan();
    const CursorUpdate& cursors = plan.cursors();
    const bool has_cursors = !cursors.after.empty();
    ShapedTable& shaped = begun.shaped;
    SqlTable& table = *shaped.table;
    Load load = begun.rows->Finish(evaluator);
    JudgeDroppedRows(plan.request(), Describe(), table.CountRouted() - begun.routed_before, load);

    // MySQL swaps tables outside the transaction, and no cursor may commit for rows that never get the table's name.
    const bool publishes_now = !own_sql_.after.empty() || has_cursors;
    if (shaped.is_new && !request().HasOwnSql()) created_columns_ = table.Columns({});
    if (shaped.is_new) table.Publish(publishes_now);
    if (!shaped.is_new || connection_.CanUndoDdl())  // A table that has been swapped in no longer has its name.
      std::ranges::copy(table.AdvanceSequences(shaped.ordinals), std::back_inserter(shaped.warnings));
    std::ranges::copy(table.Losses(), std::back_inserter(shaped.losses));
    std::ranges::copy(shaped.warnings, std::back_inserter(load.warnings));
    WarnOfLosses(shaped.losses, load.warnings);
    Ledger ledger(database, begun.name);
    if (has_cursors) ledger.Store(cursors.after);  // Before `post_sql`, which in MySQL may commit the rows.
    own_sql_.after.Run([&](const std::string& sql) { database.Execute(sql); });
    if (has_cursors) ledger.NoteRows();
    if (begun.recorder) {
      const bool knows_count = !request().HasOwnSql() && !plan.request().MatchesByKey() && !shaped.has_renamed;
      begun.recorder->Finish(publishes_now ? begun.name : table.InterimName().value_or(begun.name),
                             config().environment, cursors.after,
                             knows_count ? std::optional(load.row_count) : std::nullopt, plan.request());
    }
    return load;
  }

  ShapedTable Shape(SqlDatabase& database, const WritePlan& plan, Evaluator& evaluator) const {
    const TableName name = NameIn(database);
    const bool rebuilds = plan.request().Rebuilds();
    ShapedTable shaped{database.Find(name)};
    std::unique_ptr<SqlTable>& table = shaped.table;
    if (!table || rebuilds) {
      database.Lock(name);  // Two flows may both find it missing.
      table = database.Find(name);
    }
    if (rebuilds || own_sql_.before.may_define()) database.Check(name, RequestToCheck(plan));
    SchemaChange change = table ? ChangeOf(*table, plan) : SchemaChange();
    if (table && rebuilds) {
      // Under their new names, the old table's columns pass on what was added to them.
      change.renames = PendingRenames(connection_.CanUndoDdl() ? table->Columns({}) : Schema(), request().renamed);
    }
    if (!change.renames.empty()) database.ForgetCatalog();
    for (const ColumnRename& rename : change.renames) database.Execute(table->RenameSql(rename));
    shaped.has_renamed = !change.renames.empty();
    if (shaped.has_renamed) table = database.Find(name);
    shaped.is_new = !table || rebuilds;
    if (shaped.is_new) {
      const TableDesign design = plan.Design(evaluator, table ? DeclaredColumns(database, name, *table) : Schema());
      if (table) shaped.gone = GoneColumns(ColumnNames(table->Columns({})), design.columns, true);
      table = database.Create(name, design);
      change.fit = plan.FitExactly(table->Columns(plan.input()));
      shaped.losses = design.losses;
      shaped.warnings = design.warnings;
    }
    table->Alter(change.fit);
    shaped.ordinals = change.fit.ordinals;
    std::ranges::copy(change.fit.Changes(), std::back_inserter(shaped.warnings));
    return shaped;
  }

  SqlConnection& connection_;
  OwnSql own_sql_;
  // What Arrange has done, until Apply takes it over.
  std::shared_ptr<SqlDatabase> arranged_in_;
  ShapedTable arranged_;
  Schema created_columns_;  // Those of a table that the load has created, which the run records after the commit.
};

}  // namespace

std::unique_ptr<Table> SqlConnection::OpenTable(const WriteRequest& request) {
  return std::make_unique<DatabaseTable>(*this, request);
}

}  // namespace millrace::sqldb
