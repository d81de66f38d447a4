#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "sqldb/database.h"

// What `undo: true` keeps beside a table. docs/undo.md describes the format.
namespace millrace::sqldb {

// A table's columns that hold values of their own.
struct StoredColumns {
  std::vector<std::string> names;
  std::vector<std::string> types;
  std::vector<std::string> key;

  static StoredColumns Of(SqlDatabase& database, const TableName& table);
  bool operator==(const StoredColumns&) const = default;
};

// One load that can be undone.
struct UndoEntry {
  std::string id;
  std::string flow;
  std::int64_t run = 0;
  StoredColumns before;  // No names if there was no table.
  StoredColumns after;
  std::string image;       // The table with the rows that it took away or changed, as they were.
  bool rebuilt = false;    // The image has all of them, and other columns.
  bool is_shared = false;  // Another program added rows meanwhile.
  std::vector<StoredCursor> cursors_before;
  std::vector<StoredCursor> cursors_after;
};

// The first column of an image.
inline constexpr const char* kLoadColumn = "#load";

class UndoBook {
 public:
  UndoBook(SqlDatabase& database, TableName target);

  void CreateIfMissing();
  // Returns its name. The target must have these columns now.
  std::string CreateImage(const StoredColumns& columns);
  void Add(const UndoEntry& entry);
  std::optional<UndoEntry> Latest();
  // For cursors that move with no row loaded, after which the latest load can still be undone.
  void FollowCursors(const CursorUpdate& update);
  void Forget(const UndoEntry& entry);
  void ForgetBefore(Micros time);

  // These are SQL.
  std::string Table(const std::string& name) const { return dialect_.Table({target_.schema, name}); }
  std::string Marks() const;
  // A row's digest over `columns`. Those that are not among the `present` count as NULL.
  std::string Digest(const std::string& alias, const StoredColumns& columns,
                     const std::vector<std::string>& present) const;
  // Whether the load has changed how many rows have that digest.
  std::string IsMarked(const std::string& digest, const UndoEntry& entry) const;

 private:
  std::vector<UndoEntry> Read(const std::string& rest);

  SqlDatabase& database_;
  const Dialect& dialect_;
  TableName target_;
  std::string own_rows_;  // FROM and WHERE.
};

}  // namespace millrace::sqldb
