#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "load/column_constraint.h"
#include "load/table_design.h"
#include "load/table_fit.h"
#include "sdk/connector.h"
#include "sdk/delegation.h"
#include "sqldb/constraints.h"
#include "sqldb/dialect.h"
#include "sqldb/executor.h"

// What a SQL connector supplies, so that its tables can be loaded in every mode.
namespace millrace::sqldb {

// The two integer columns that end every stage. The second numbers the rows of a load that may have to name some.
inline constexpr const char* kRankColumn = "#rank";
inline constexpr const char* kNumberColumn = "#number";

// A table that exists, on one session.
class SqlTable {
 public:
  virtual ~SqlTable() = default;

  // The table's quoted name.
  virtual std::string Sql() const = 0;
  // The table in a statement that reads, updates or deletes the rows that a load answers for.
  virtual std::string OwnRowsSql() const { return Sql(); }
  // Whether a trigger or rule may keep an inserted row out of the table.
  virtual bool MayDropRows() { return false; }
  // A running count of the rows that the table's triggers have sent to tables that hold its rows.
  virtual std::int64_t CountRouted() { return 0; }
  // The table's columns, each with the type as which it takes the column of `input` with its name.
  virtual Schema Columns(const Schema& input) const = 0;
  // What the column at `ordinal` needs of values that now have the type `input`.
  virtual ColumnConstraint ConstraintOf(std::size_t ordinal, const Type& input) = 0;

  // Whether the table computes the column at `ordinal` from its others, and takes no value for it.
  virtual bool IsGenerated(std::size_t ordinal) const = 0;
  // Moves each sequence that fills one of the columns at `ordinals` past that column's values. Returns warnings.
  virtual std::vector<Message> AdvanceSequences(const std::vector<std::size_t>& /*ordinals*/) { return {}; }
  // Whether the column at `ordinal` can be given the type with which `column` would be created, and has another.
  virtual bool WouldRetype(std::size_t /*ordinal*/, const Column& /*column*/) const { return false; }
  // The statements that would add and widen columns as `fit` says, which Alter runs.
  virtual std::vector<std::string> AlterSql(const TableFit& fit) = 0;
  virtual void Alter(const TableFit& fit) = 0;
  // The statement that renames a column. After it has run, the table must be found again.
  virtual std::string RenameSql(const ColumnRename& rename) {
    return "ALTER TABLE " + Sql() + " RENAME COLUMN " + QuoteName(rename.from) + " TO " + QuoteName(rename.to);
  }
  // Whether the catalog shows that the table has no row. False if it does not tell.
  virtual bool IsKnownToBeEmpty() { return false; }
  // Deletes every row.
  virtual void Empty() = 0;
  // Inserts each column of `rows`, which has its constraint's type, into the column at the same index in `ordinals`.
  // The result has no transaction.
  virtual Load Append(const Rel& rows, const std::vector<std::size_t>& ordinals, Evaluator& evaluator) = 0;
  // The query by which the database would compute the delegated rows for the columns at `ordinals`. It is empty if the
  // rows could come out otherwise than in the engine.
  virtual std::string DelegatedSql(const Delegation& /*delegation*/, const std::vector<std::size_t>& /*ordinals*/) {
    return "";
  }
  // Inserts the delegated rows by DelegatedSql, and counts the inputs' rows. With no such query, or at a bad value, it
  // changes nothing and gives nothing. NULL is bad in the rows' columns at `keys`.
  virtual std::optional<Load> AppendDelegated(Delegation& /*delegation*/, const std::vector<std::size_t>& /*ordinals*/,
                                              const std::vector<std::size_t>& /*keys*/) {
    return std::nullopt;
  }
  // Whether an upsert of so many rows into the columns at `ordinals` is best left to ON CONFLICT, and means the same.
  virtual bool UpsertsOnConflict(const std::vector<std::size_t>& /*ordinals*/, const std::vector<std::string>& /*keys*/,
                                 std::int64_t /*row_count*/) {
    return false;
  }
  // An empty temporary table with the types and collations of the columns at `ordinals`, and then kRankColumn and
  // kNumberColumn. Rows will be looked up by the columns named `keys`. If that is just kNumberColumn, each row has a
  // number of its own.
  virtual std::unique_ptr<SqlTable> NewStage(const std::vector<std::size_t>& ordinals,
                                             const std::vector<std::string>& keys) = 0;
  // Lets a stage take NULL in the columns in which its table does not.
  virtual void AcceptNulls() {}
  // Gives a filled stage an index on its keys, if it was made without one.
  virtual void IndexStage() {}
  // The name of a new table until the commit, if it gets its own name only then.
  virtual std::optional<TableName> InterimName() const { return std::nullopt; }
  // Finishes a new table that has its rows. If `is_needed_now`, the session's next statement must find it by its name.
  virtual void Publish(bool /*is_needed_now*/) {}
  // What the table that a published one replaces had, and the new one has not, as in "the index 'by_day'".
  virtual std::vector<Message> Losses() const { return {}; }
};

// What SqlDatabase::Check has found out.
struct TableCheck {
  std::vector<std::string> locks;   // As in WriteCheck.
  std::vector<TableName> cascades;  // The other tables whose rows would change if all of this one's were deleted.
};

// A table that a transaction is about to load.
struct ExpectedWrite {
  std::string table;  // As the write names it.
  std::string node;
  bool locks = false;    // True if the load will call SqlDatabase::Lock, even if the table exists.
  bool empties = false;  // True if the load removes the table's rows.
};

// A session with one open transaction.
class SqlDatabase : public Transaction {
 public:
  virtual const Dialect& dialect() const = 0;
  virtual TextRows Query(const std::string& sql) = 0;
  // Runs a statement, and returns the count of rows that it changed.
  virtual std::int64_t Execute(const std::string& sql) = 0;

  // Says that only these loads follow, with no SQL of a user's. The session may then take all of their locks and read
  // the catalog at once. It may also put off the statements whose results are not needed, and send them together.
  virtual void ExpectWrites(const std::vector<ExpectedWrite>& /*writes*/) {}
  // Makes the session ask the database from now on, and not go by what it or its connection has read earlier.
  virtual void ForgetCatalog() {}
  // Names the node that is to blame if a statement that is put off from now on fails.
  virtual void ActFor(const std::string& /*node*/) {}
  // Runs a statement that holds no SQL of a user's, either now or before the session's next one.
  virtual void Defer(const std::string& sql) { Execute(sql); }
  // Runs the statements that have been put off.
  virtual void Flush() {}

  // The one spelling of the table that a flow names so, whether or not it exists.
  virtual TableName Resolve(const std::string& table) = 0;
  // The table with that name, or null if there is none.
  virtual std::unique_ptr<SqlTable> Find(const TableName& name) = 0;
  // Throws if the table cannot be created, emptied or rebuilt, as the request needs.
  virtual TableCheck Check(const TableName& name, const WriteRequest& request) = 0;
  // Keeps other loads that lock the table waiting, until this transaction ends.
  virtual void Lock(const TableName& name) = 0;

  // The constraints of a table, or none if there is no such table.
  virtual Constraints ConstraintsOf(const TableName& name) = 0;
  virtual Referrers ReferrersOf(const TableName& name) = 0;
  virtual KeyChecks key_checks() const = 0;
  // With KeyChecks::kAfterRow, turns the session's checks and actions of foreign keys off or on.
  virtual void SuspendKeyChecks(bool /*suspends*/) {}
  // Runs a DELETE or an UPDATE under the checks and actions of foreign keys.
  virtual std::int64_t DeleteChecked(const std::string& sql) { return Execute(sql); }
  // Runs statements in turn, and returns the count of rows that each changed. With KeyChecks::kAfterStatement they are
  // one statement, so none sees another's changes and the foreign keys are checked after the last.
  virtual std::vector<std::int64_t> ExecuteAsOne(const std::vector<std::string>& statements);
  // Empties tables to which no other refers, at once. Returns false, with nothing done, if it has no faster way to.
  virtual bool TruncateTogether(const std::vector<SqlTable*>& /*tables*/) { return false; }
  virtual bool HasWindowFunctions() const { return true; }
  // Does `work` under a savepoint. If the database refuses a value, this takes the work back and returns the refusal.
  std::optional<Error> Attempt(const std::function<void()>& work);
  // An expression for the next statement that numbers its rows from 1, by `order` if the database can.
  virtual std::string RowNumberSql(const std::string& order) {
    return "row_number() OVER (" + (order.empty() ? "" : "ORDER BY " + order) + ")";
  }
  // What follows the name in a CREATE TABLE ... AS SELECT, for a server that takes no table without a key.
  virtual std::string RequiredKeySql() { return ""; }

  // The statement by which Create would first make the table's schema. Empty if the schema is there.
  virtual std::string CreateSchemaSql(const TableName& /*name*/) { return ""; }
  virtual std::string CreateSql(const TableName& name, const TableDesign& design) = 0;
  // Creates a table. Once it is published and committed it has replaced any table of that name, and has that table's
  // indexes, constraints, defaults, triggers and comments where their columns remain.
  virtual std::unique_ptr<SqlTable> Create(const TableName& name, const TableDesign& design) = 0;
  // SqlTable::DelegatedSql for a table that is yet to be created.
  virtual std::string DelegatedSql(const Delegation& /*delegation*/) { return ""; }
  // Creates a table of our own, such as that of the cursors, which no failed load takes away again.
  void CreateIfMissing(const TableName& name, const TableDesign& design);

  // Whether the session has committed, and can serve for another transaction.
  virtual bool IsIdle() const { return false; }
  // Starts another transaction on an idle session. Throws if the session has been lost meanwhile.
  virtual void BeginAgain() {}

  // Returns true only the first time for each table, which is when a full refresh empties it.
  bool StartRefresh(const TableName& name) { return refreshed_.insert(name.Sql()).second; }

 private:
  virtual void CreateOwn(const TableName& name, const TableDesign& design) { Create(name, design)->Publish(true); }

  std::set<std::string> refreshed_;
};

// A connection to a SQL database.
class SqlConnection : public TableFacet, public WriteFacet, public QueryFacet, public CallFacet {
 public:
  static constexpr Capabilities kCapabilities{.upserts = true,
                                              .merges = true,
                                              .patches = true,
                                              .deletes_keys = true,
                                              .deletes_unmatched = true,
                                              .deletes_rows = true,
                                              .deletes_ranges = Capabilities::Ranges::kOfAnyDate,
                                              .repeated_keys = Capabilities::RepeatedKeys::kStore,
                                              .primary_keys = true,
                                              .table_properties = true,
                                              .own_sql = Capabilities::OwnSql::kWithRows,
                                              .undo = Capabilities::Undo::kOnRequest};

  explicit SqlConnection(ConnectionConfig config) : config_(std::move(config)) {}

  std::unique_ptr<Table> OpenTable(const WriteRequest& request) final;
  void DropTable(const std::string& table) final;
  std::unique_ptr<Executor> OpenExecutor(Micros timeout) final;

  const ConnectionConfig& config() const { return config_; }
  virtual const Dialect& dialect() const = 0;
  // Whether a rollback also takes back CREATE and ALTER.
  virtual bool CanUndoDdl() const { return true; }
  // Is told of each write, before that looks at its table.
  virtual void Expect(const WriteRequest& /*request*/) {}
  // The table's rows that a write with this request answers for.
  virtual std::unique_ptr<Source> ReadBack(const WriteRequest& request) { return ReadTable(request.table, {}); }
  // What a user should know before `existing: rebuild`, if anything.
  virtual Message RebuildWarning() const { return {}; }
  // Whether a statement of a write could read the source's rows by itself.
  virtual bool Holds(const Source& /*source*/) const { return false; }
  // Throws for a name that the database would refuse, shorten or take for another.
  virtual void CheckNames(const std::string& table, const Schema& columns) const = 0;
  // The CREATE TABLE for a user to read. Indexes and the swap with an old table are left out.
  virtual std::string CreateSql(const TableName& name, const TableDesign& design) {
    return OpenToLook()->CreateSql(name, design);
  }
  // A session that reads one snapshot. It is null for a database that the first write will make.
  virtual std::unique_ptr<SqlDatabase> OpenToLook() = 0;
  // A session that can make temporary tables, and is never committed. It may be null as OpenToLook's is.
  virtual std::unique_ptr<SqlDatabase> OpenToTry() { return OpenToWrite(); }
  virtual std::unique_ptr<CallSession> OpenForCalls(bool writes, const std::stop_token& stop) = 0;
  // The transaction that the connection's tables share, for as long as any holds it.
  std::shared_ptr<SqlDatabase> Join();

 private:
  virtual std::unique_ptr<SqlDatabase> OpenToWrite() = 0;

  ConnectionConfig config_;
  std::weak_ptr<SqlDatabase> transaction_;
  std::unique_ptr<SqlDatabase> idle_;
};

// The standard CREATE TABLE, with the primary key.
std::string DesignSql(const TableName& name, const TableDesign& design,
                      const std::function<ColumnDefinition(const Column&)>& define);

// Errors of SqlDatabase::Check. `obstacle` is a clause, and `other` a table whose foreign key follows deletes.
Error CascadeError(const ConnectionConfig& config, const WriteRequest& request, const std::string& other);
[[noreturn]] void RefuseRebuild(const Message& table, const Message& obstacle);
[[noreturn]] void RefuseCascade(const ConnectionConfig& config, const WriteRequest& request, const std::string& other);

// The comment that marks a column as ours to widen. Tables keep it, so it never changes.
inline constexpr const char* kInferredMark = "Type inferred by Millrace, which widens it when a load needs that.";

}  // namespace millrace::sqldb
