#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/packed.h"
#include "sdk/read_options.h"
#include "sdk/source.h"

// What a connector supplies for change capture. A position is a point between two transactions of a log, as a text
// that sorts as the log runs. Positions are stored, so their spelling never changes.
namespace millrace {

// A table's definition, which is stored with a position so that an alteration shows even if the log leaves it out.
struct TableShape {
  struct Part {
    std::string name;
    std::string type;
    std::string id;            // Differs for a part that was dropped and added again.
    std::string version;       // Differs once the part has been altered.
    bool came_filled = false;  // Adding this column may have brought values. This is not stored.

    bool operator==(const Part& other) const {
      return name == other.name && type == other.type && id == other.id && version == other.version;
    }
  };

  std::string id;       // Differs for a table that was replaced.
  std::string storage;  // Changes when the table is rewritten. Empty if that cannot be told.
  std::vector<Part> columns;
  std::vector<Part> holders;  // What holds the table's rows or values: "partition 16384", "label 'new'" and the like.
  std::vector<std::string> key;
  bool is_key_unique = true;  // True if the key is unique even inside a transaction. If not, old rows are logged whole.

  bool operator==(const TableShape&) const = default;
};

// One input's table in a log. A row is a packed list in the order of the shape's columns, in which Tag::kKept stands
// for a value that the log leaves out. Where there is no schema, it is a struct.
class LoggedTable {
 public:
  virtual ~LoggedTable() = default;

  // Widens the types of `schema` until they hold `row` too.
  virtual void Widen(Packed /*row*/, Schema& /*schema*/) const {}
  // Decodes a value of that column, which is not NULL, into `out`. Returns false if the value does not fit.
  virtual bool Set(std::size_t /*column*/, Packed value, Vector& out, std::size_t row) const {
    return Unpack(value, out, row, TimeZone());
  }
  // Calls `found` with the index of each hint whose row still exists, and that row as it is now.
  virtual void Reread(std::span<const std::string> /*hints*/,
                      const std::function<void(std::size_t index, Packed row)>& /*found*/) {}
  // Whether one of the shape's holders, which is new, has brought rows that are not in the log.
  virtual bool CameWithRows(const TableShape::Part& /*holder*/) const { return false; }
  // These columns of the rows that nothing has changed since the table was opened. Null if that cannot be told.
  virtual std::unique_ptr<Source> UnchangedRows(const std::vector<std::string>& /*columns*/) const { return nullptr; }

  std::unique_ptr<ScannedSource> whole;  // All of the table's rows, as of the log's snapshot while there is one.
  TableShape shape;
  bool is_schemaless = false;  // True if the columns are the fields that have been seen.
  std::vector<Message> warnings;
  // What the columns were at the position from which the log is read, or since. Both are set before a stream opens.
  std::map<std::string, std::string> new_names;  // The present name of a column, by each of its earlier ones.
  std::map<std::string, std::string> old_types;  // The type that a widened column had, by its present name.
};

// Receives the events of a log, in order.
class ChangeReceiver {
 public:
  virtual ~ChangeReceiver() = default;

  // Whether the present transaction's changes to `table` are of use. The calls below concern only wanted tables.
  virtual bool Wants(const LoggedTable& table) = 0;
  // One row has changed. `before` has at least the key, and may be missing if the key has stayed. `hint` lets
  // LoggedTable::Reread find a row whose `after` lacks values.
  virtual void Change(const LoggedTable& table, std::optional<Packed> before, std::optional<Packed> after,
                      const std::string& hint) = 0;
  // The table was truncated.
  virtual void Empty(const LoggedTable& table) = 0;
  // Rows may have changed in a way that the log does not spell out. `cause` is as in "it was altered".
  virtual void Reload(const LoggedTable& table, const Message& cause) = 0;
  // The table was dropped, or another has taken its name.
  virtual void Replace(const LoggedTable& table) = 0;
  // Every transaction before `position` has been given whole, and nothing of a later one. This call precedes each
  // transaction, with the latest such position, and with the `time` of its commit. Otherwise `time` is 0.
  virtual void Reach(const std::string& position, Micros time) = 0;
};

// Why an input cannot have `changes: true`, and what it can have.
Message NoLog();

// Two causes for ChangeReceiver::Reload.
Message LoggedOtherwise();
Message TableReplaced();

// Thrown when tables or cursors are no longer as they were opened. The run opens them again.
struct TablesChanged : std::exception {
  // What the user reads if opening them again does not help.
  static Message message();
};

// An open read of a log. It serves one thread at a time.
class ChangeStream {
 public:
  virtual ~ChangeStream() = default;
  // Passes a few events to `receiver`, and waits no more than a moment for them.
  virtual void Read(ChangeReceiver& receiver) = 0;
  // Lets the server forget what lies before `position`, unless that is empty, and tells it that we are still here.
  virtual void Acknowledge(const std::string& /*position*/) {}
  // Returns once the server has heard the last acknowledgement.
  virtual void Finish() {}
};

// A connection's log, as one flow reads it. `slot` names what the server keeps for that flow.
class ChangeLog {
 public:
  virtual ~ChangeLog() = default;

  // Opens a table, which lasts as long as the log, and changes nothing on the server. Throws an error that names each
  // missing setting and privilege. `fallback_key` is for a table that has no key.
  virtual LoggedTable& Open(const std::string& table, const Paging& paging,
                            const std::vector<std::string>& fallback_key) = 0;
  // Whether any table that has been opened now has another shape. Safe while a stream is being read.
  virtual bool HaveTablesChanged() = 0;

  // The position here of one that was stored, perhaps by a server that this one has taken over from. Throws if the
  // changes from there on are lost.
  virtual std::string Locate(const std::string& position) { return position; }
  // The new name of each column of the table that has been renamed since `position`, by its name then or since. It is
  // for a catalog in which columns have no ids.
  virtual std::map<std::string, std::string> RenamesSince(const LoggedTable& /*table*/,
                                                          const std::string& /*position*/) {
    return {};
  }

  // Makes the log carry the table's changes from now on. Returns a receipt for RequireKept.
  virtual std::string Enrol(const std::string& /*slot*/, const LoggedTable& /*table*/) { return ""; }
  // Throws unless the log still holds all of the table's changes from `position` on. A stream may find that out too.
  virtual void RequireKept(const std::string& slot, const LoggedTable& table, const std::string& position,
                           const std::string& receipt) = 0;
  // Until EndSnapshot, these tables are read as of the position that this returns, and one at a time.
  virtual std::string BeginSnapshot(const std::string& slot, const std::vector<const LoggedTable*>& tables) = 0;
  virtual void EndSnapshot() = 0;
  // Returns a position that is not before any transaction that has committed.
  virtual std::string End() = 0;
  // Reads on from `position`. `is_complete` says that the flow has no table but those that have been opened.
  virtual std::unique_ptr<ChangeStream> Follow(const std::string& slot, const std::string& position, bool is_complete,
                                               const std::stop_token& stop) = 0;

  // The bytes of log that the server keeps for the slot, where it keeps any.
  virtual std::optional<std::int64_t> RetainedBytes(const std::string& /*slot*/) { return std::nullopt; }
  // Drops what the server keeps for the slot. This cannot be cancelled.
  virtual void Release(const std::string& /*slot*/) {}
};

// Throws for a log that no longer reaches back to a position. `cause` is a clause without a full stop.
[[noreturn]] void FailOnLostChanges(const std::string& connection, const Message& cause);

// Throws if `subject` has any `needs`. Each of them is a phrase that follows "needs", as in "wal_level = logical".
void RefuseCapture(const Message& subject, const std::vector<Message>& needs);

// For a table that has no key: makes `names` its key, with a warning. Unless they are its columns, it stays without
// one.
void UseFallbackKey(LoggedTable& table, const std::vector<std::string>& names);

// For each of a table's columns, its ordinal among those that a log's rows have.
using LogPlaces = std::vector<std::optional<std::size_t>>;
// Finds a table's columns among the `logged` ones. Gives nothing if those lack a part of the key, or both lack some
// columns and have others, as they would after a rename that is not known.
std::optional<LogPlaces> PlacesInLog(const LoggedTable& table, std::vector<std::string> logged);
// Packs a row that has its values at `places`, with NULL for a column that came later. `put` packs the value at an
// ordinal of the log, for a column of the table's.
template <typename Put>
Packed PackLogged(const LogPlaces& places, Packer& out, const Put& put) {
  out.Truncate();
  const std::size_t opened = out.Open(Tag::kList);
  for (std::size_t column = 0; column < places.size(); ++column) {
    const std::optional<std::size_t>& place = places[column];
    place ? put(*place, column) : out.Put(Tag::kNull);
  }
  out.Close(opened);
  return out.At();
}
// The ordinals of the shape's key columns.
std::vector<std::size_t> KeyOrdinals(const TableShape& shape);

}  // namespace millrace
