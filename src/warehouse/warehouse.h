#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "load/table_design.h"
#include "sdk/connector.h"
#include "warehouse/catalog_queries.h"
#include "warehouse/link.h"
#include "warehouse/publication.h"

// What a connector supplies for a store that has no temporary tables or no transactions to rely on. A load goes into a
// stage, which is an ordinary table, and the commit moves it from there.

namespace millrace::warehouse {

using Statements = std::vector<std::string>;

// What kind of table a write's stage is.
enum class StageKind : std::uint8_t {
  kPlain,
  kTwin,         // The stage has the table's own definition.
  kMergingTwin,  // The same, and that definition merges or drops rows, so the stage's count says nothing.
};

// A user's query in the form in which it can stand in brackets after FROM.
struct DerivedQuery {
  std::string select;
  std::string with;  // What must then start the whole statement, with a space after it. Usually empty.
};

// A connection to a warehouse, and its dialect. The default statements are standard SQL.
class Warehouse : public TableFacet, public WriteFacet, public QueryFacet, public sqldb::Dialect {
 public:
  static constexpr Capabilities kCapabilities{.upserts = true,
                                              .deletes_keys = true,
                                              .deletes_ranges = Capabilities::Ranges::kOfDateColumn,
                                              .primary_keys = true,
                                              .table_properties = true,
                                              .stages_in_tables = true,
                                              .own_sql = Capabilities::OwnSql::kAtCommit,
                                              .undo = Capabilities::Undo::kOnRequest};

  explicit Warehouse(ConnectionConfig config) : config_(std::move(config)) {}

  std::vector<BaseTable> BaseTables() final;
  std::unique_ptr<Source> ReadTable(const std::string& table, const Paging& paging) final;
  std::unique_ptr<Source> ReadQuery(const UserQuery& query, const Paging& paging) final;
  std::unique_ptr<millrace::Table> OpenTable(const WriteRequest& request) final;
  void DropTable(const std::string& table) final {
    Open(config_.environment.stop)->Execute(DropSql(TableName::Parse(table)));
  }

  Schemas schemas() const override { return Schemas::kBeside; }
  virtual CatalogQueries catalog_queries() const { return {}; }

  Lexicon lexicon() const override { return Lexicon::kPostgres; }
  bool SeeksByRowValues() const override { return false; }
  std::string Literal(const Value& value) const override;

  const ConnectionConfig& config() const { return config_; }
  // The names of the stages that this command is using.
  std::set<std::string>& stages() { return stages_; }
  // The tables for which this command has dropped the stages that killed runs left.
  std::set<std::string>& tidied_tables() { return tidied_tables_; }
  // The load, if it is still open, that empties a table for a full refresh. Later loads of the run add to its rows.
  std::weak_ptr<Transaction>& refresh_of(const TableName& table) { return refreshes_[table.Text()]; }

  virtual std::unique_ptr<Link> Open(const std::stop_token& stop) = 0;
  // The product's name, for messages, and the host and database, for Source::Identity.
  virtual std::string Product() const = 0;
  virtual std::string Address() const = 0;
  virtual bool HasTransactions() const { return false; }
  // Whether a read may come in pages, which takes a transaction that sees one snapshot and keeps no writer waiting.
  virtual bool PagesReads() { return HasTransactions(); }
  virtual DerivedQuery Derive(const std::string& query) const { return {query}; }
  // Whether one transaction may both rename a table and change rows.
  virtual bool MixesDefinitionsWithRows() const { return true; }
  // Whether `SELECT ... FROM (query) q (a, b)` names the query's columns.
  virtual bool NamesDerivedColumns() const { return false; }
  // Whether a table may take two texts for one, as by a collation that ignores letter case.
  virtual bool MayFoldKeys() const { return false; }
  // Whether `(a, b) IN (SELECT ...)` finds rows better than EXISTS does.
  virtual bool FindsKeysByIn() const { return false; }
  // Throws for a name that the warehouse would refuse, shorten or take for another.
  virtual void CheckNames(const TableName& table, const Schema& columns) const;

  virtual std::string CreateSchemaSql(const std::string& schema) const { return "CREATE SCHEMA " + Name(schema); }
  // What follows a column's name in a CREATE TABLE.
  virtual std::string Declaration(const Column& column) = 0;
  // Creates a table. Later loads find its rows by `upsert_key`, unless that is empty.
  virtual Statements CreateSql(const TableName& table, const TableDesign& design,
                               const std::vector<std::string>& upsert_key);
  // The `table_properties` that a table of our own needs in order to be stored as `model` is.
  virtual std::string PropertiesLike(Link& /*link*/, const TableName& /*model*/) { return ""; }
  // Creates an empty stage with these columns of `table`, and then the columns `more`.
  virtual void CreateStage(Link& link, const TableName& stage, const TableName& table, const RemoteColumns& columns,
                           const Schema& more);
  // Creates the stage of a publication that needs no change to its table. `columns` are the table's that it loads.
  virtual StageKind CreateStageFor(Link& link, const Publication& publication, const RemoteColumns& columns);
  virtual std::string AddColumnSql(const TableName& table, const Column& column);
  // Whether Widen can follow a source's column that has got more digits or a greater length.
  virtual bool FollowsWidening() const { return false; }
  // Gives the publication's table these columns' types. They are marked as inferred, or widened in the source.
  virtual void Widen(Link& /*link*/, const Publication& /*publication*/, const Schema& /*columns*/) {}
  virtual std::string RenameSql(const TableName& from, const TableName& to) const;
  virtual std::string RenameColumnSql(const TableName& table, const RemoteColumn& column, const std::string& name);
  // Gives that column of the publication's table the new `name`.
  virtual void RenameColumn(Link& link, const Publication& publication, const RemoteColumn& column,
                            const std::string& name);
  virtual std::string DropSql(const TableName& table) const { return "DROP TABLE " + Table(table); }
  // What follows FROM in a query of the table's current rows, which leaves out superseded ones.
  virtual std::string CurrentRowsSql(Link& /*link*/, const TableName& table) { return Table(table); }
  // Set for a table that makes one row of several: some or all of the columns in which those rows agree.
  virtual std::optional<std::vector<std::string>> MergeKey(Link& /*link*/, const TableName& /*table*/) {
    return std::nullopt;
  }
  // The condition that a row of the publication's table, which has no alias, has a key that the table `source` has.
  virtual std::string KeyIsAmong(const Publication& publication, const std::string& source) const;
  virtual std::string DeleteWhereSql(const TableName& table, const std::string& condition) const;

  // Throws if the table, which exists, could not take such a publication, or with `swaps` be replaced by another.
  // The publication has no stage yet. Returns advice.
  virtual std::vector<Message> CheckPublication(Link& /*link*/, const Publication& /*publication*/, bool /*swaps*/) {
    return {};
  }
  // Throws for a staged value that the server would change on its way into its column among `targets`.
  virtual void CheckStage(Link& /*link*/, const TableName& /*stage*/, const RemoteColumns& /*targets*/) {}
  // Moves the staged rows into the table. Returns warnings.
  virtual std::vector<Message> Publish(Link& link, const Publication& publication);
  // The publication's stage takes the place of its table, which is dropped.
  virtual void Swap(Link& link, const Publication& publication);
  virtual Receipt ReceiptOfSwap(Link& /*link*/, const Publication& /*publication*/) { return {}; }
  // Whether the publication with this `own` receipt has happened, or nothing if that is not known. One that has begun
  // counts as having happened, and with `finishes` the rest of it is done now.
  virtual std::optional<bool> Conclude(Link& /*link*/, const TableName& /*table*/, const std::string& /*own*/,
                                       bool /*finishes*/) {
    return std::nullopt;
  }

  // The condition that the rows called `a` and `b` have the same key.
  std::string KeysAreEqual(const Publication& publication, std::string_view a = "t", std::string_view b = "s") const;

 protected:
  // The statements by which CreateStage makes a stage with these columns of `table`.
  virtual Statements StageSql(const TableName& stage, const TableName& table, const RemoteColumns& columns);
  virtual Statements UpsertSql(const Publication& publication) const;
  std::string AppendSql(const Publication& publication) const;
  // `a = s.a, b = s.b`, with `prefix` before each target.
  std::string Assignments(const std::vector<std::string>& columns, std::string_view prefix = "") const;
  // An upsert for those that lack MERGE, where the table has no alias.
  Statements UpdateThenInsertSql(const Publication& publication) const;
  std::string InsertUnmatchedSql(const Publication& publication) const;
  void RefuseLongNames(const TableName& table, const Schema& columns, std::size_t most_bytes) const;

 private:
  ConnectionConfig config_;
  std::set<std::string> stages_;
  std::set<std::string> tidied_tables_;
  std::map<std::string, std::weak_ptr<Transaction>> refreshes_;
};

void ExecuteAll(Link& link, const Statements& statements);
std::int64_t CountOf(Link& link, const std::string& from);
// Those of the `columns` that are NULL in some row of `from`.
std::vector<std::string> ColumnsWithNulls(const Warehouse& warehouse, Link& link, const std::string& from,
                                          const std::vector<std::string>& columns);

// What the names of our own tables start with.
inline constexpr std::string_view kStageStart = "millrace_stage_";
inline constexpr std::string_view kJournalName = "millrace_journal";
inline constexpr std::string_view kUndoName = "millrace_undo";  // With an underscore, it starts the images' names.

}  // namespace millrace::warehouse
