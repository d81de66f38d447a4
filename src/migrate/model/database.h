#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "migrate/model/schema.h"
#include "migrate/model/values.h"
#include "sdk/changes.h"
#include "sqldb/dialect.h"

// What a connector supplies for `millrace migrate`.
namespace millrace::migrate {

// How alike a source and a target are.
enum class Likeness : std::uint8_t {
  kNone,
  kDialect,  // They share a dialect, as MySQL and MariaDB do, so views and routines are tried as they are.
  kSame,
};

// What is to be read of a source's schema.
struct Scope {
  Likeness likeness = Likeness::kNone;
  std::string target_schema;         // What the source's default schema is called in the target.
  std::vector<std::string> schemas;  // The schemas that the user has named.
  // Whether a table is migrated. `root` is the partitioned table that it is a part of, or else the table again.
  std::function<bool(const TableName& table, const TableName& root)> is_chosen;
  // The type that the user wants for a column. Empty if the choice is ours.
  std::function<std::string(const TableDef&, const ColumnDef&)> cast_of = [](const auto&, const auto&) { return ""; };
  bool looks_at_rows = true;  // Where a declared type says too little, the values are consulted.
};

struct Traits {
  std::string product;  // Two databases are of one kind if they have the same.
  std::string dialect;
  std::string default_schema;  // Empty if there are no schemas.
  std::string identity;        // Tells the database from others, and holds no secret.
  bool folds_table_names = false;
  bool folds_column_names = false;
  bool has_transactional_ddl = true;
  bool checks_foreign_keys = true;      // Adding a foreign key checks the rows that are there.
  bool names_indexes_by_table = false;  // Two tables may have indexes of one name.
  bool names_primary_keys = false;
  bool needs_equal_key_types = false;  // A foreign key's columns need the very types of those that they refer to.
  bool has_parallel_writes = true;
  bool holds_any_value = false;  // A column may hold values of other types than it declares.
  bool takes_own_form = false;   // A load takes the values of a kOpaque column as a read gives them.
  bool is_local = false;         // The server runs on this machine, so it has only this machine's cores.
  std::string long_text = "text";
  std::size_t longest_name = SIZE_MAX;
  bool counts_name_bytes = true;  // If not, `longest_name` is in characters.
};

// Some columns of a table, and perhaps only some of its rows.
struct Selection {
  const TableDef* table = nullptr;
  std::vector<const ColumnDef*> columns;
  std::string piece;  // A condition from Reader::Split.

  std::vector<std::string> Names() const;
};

// Takes the rows of one bulk load, in the common form. Dropping it unfinished leaves its session of no further use.
class RowSink {
 public:
  virtual ~RowSink() = default;
  virtual void Add(std::span<const Cell> row) = 0;
  // Returns the count of rows that the table took.
  virtual std::int64_t Finish() = 0;
};

// Throws unless a table has taken every row that it was sent.
void RequireAllTaken(const TableDef& table, std::int64_t sent, std::int64_t taken);

class TableWriter;

// A session that reads rows, for one thread at a time.
class TableReader {
 public:
  virtual ~TableReader() = default;

  // Gives each row in the database's own form.
  virtual void Read(const Selection& selection, const RowHandler& take) = 0;
  // Conditions that cut the table into at most `count` pieces. None means that it is read whole.
  virtual std::vector<std::string> Split(const TableDef& /*table*/, std::size_t /*count*/) { return {}; }
  // Loads the rows without decoding them, and calls `count` as they pass. Returns false if the two ends do not agree.
  virtual bool PassOn(const Selection& /*from*/, TableWriter& /*writer*/, const Selection& /*to*/,
                      const std::function<void(std::int64_t rows)>& /*count*/) {
    return false;
  }
};

// A session of a target that always has a transaction, which closing it rolls back. It enforces no foreign key that
// it can leave unenforced.
class TableWriter : public TableReader {
 public:
  virtual void Execute(std::span<const std::string> statements) = 0;
  virtual sqldb::TextRows Query(const std::string& sql) = 0;
  // Removes the rows of a table to which no foreign key refers. A load in the same transaction may be the faster for
  // it.
  virtual void Truncate(const TableDef& table) = 0;
  virtual std::unique_ptr<RowSink> Load(const Selection& selection) = 0;
  // A commit that is not `durable` may be lost with the server, together with all that follow it.
  virtual void Commit(bool is_durable = false) = 0;
  virtual void Rollback() = 0;
  // Sets whether the server may spread the build of one index over several cores, as it does by default.
  virtual void AllowParallelBuilds(bool /*allows*/) {}
  // Waits until the sessions of any other migration into this database have ended, and keeps others out from then on.
  virtual void Claim() {}
};

// Sessions that all see one state of a source.
struct Snapshot {
  std::shared_ptr<void> holder;                       // What keeps the state available.
  std::string position;                               // Where the state lies in the log, if one was given.
  std::vector<std::unique_ptr<TableReader>> readers;  // At least one.
};

struct SnapshotRequest {
  std::vector<const TableDef*> tables;
  std::size_t readers = 1;
  ChangeLog* log = nullptr;
  std::string slot;
  std::stop_token stop;
};

// A database as a source.
class Database {
 public:
  virtual ~Database() = default;

  virtual const Traits& traits() const = 0;
  virtual const sqldb::Dialect& dialect() const = 0;

  // Reads the schema. The steps make whatever the scope's likeness lets the database define in its own words.
  virtual Catalog Describe(const Scope& scope) = 0;
  // Ends the transaction that Describe may leave open, so that a snapshot which follows at once has the same schema.
  virtual void EndDescribing() {}
  virtual Snapshot TakeSnapshot(const SnapshotRequest& request) = 0;
  // Null if the type's own form is the common one. Rows and the log have the same form.
  virtual Normalizer NormalizerFor(const SqlType& /*type*/) const { return nullptr; }
};

// Something that has a name in a target, among the names that tables have.
struct Occupant {
  TableName name;
  bool is_table = false;
  std::string table;  // The table that it belongs to, as an index does.
};

// A database that can be a target too.
class Target : public Database {
 public:
  virtual std::vector<Occupant> Occupants() = 0;
  // Whether the database can have a table or column of that name, whatever its length.
  virtual bool TakesName(const std::string& name, bool is_table) const = 0;
  // Throws for a type that the database does not know.
  virtual SqlType ParseType(const std::string& declared) = 0;
  // Replaces the type of each column but the cast ones by the nearest of this database's.
  virtual void ChooseTypes(TableDef& table, Likeness likeness, Catalog& plan) = 0;
  // Adds the steps that make a table, whose names, types and expressions are this database's, or leaves parts behind.
  virtual void Define(const TableDef& table, Catalog& plan) = 0;
  // The statements that move an identity past the table's rows, and on to its `next`.
  virtual std::vector<std::string> CounterSql(const TableDef& table, const ColumnDef& column) const = 0;
  // A value that is not NULL, in the common form, as SQL.
  virtual std::string Literal(const SqlType& type, const Cell& cell) const = 0;
  // `number` is different for each session that is open at one time, and less than kMostWriters.
  virtual std::unique_ptr<TableWriter> OpenWriter(std::size_t number, const std::stop_token& stop) = 0;
};

inline constexpr std::size_t kMostWriters = 33;

// The class of a connection derives from this beside its TableFacet.
class Migratable {
 public:
  virtual ~Migratable() = default;
  // Connects. The database must not outlive the connection.
  virtual std::unique_ptr<Database> OpenForMigration() = 0;
};

}  // namespace millrace::migrate
