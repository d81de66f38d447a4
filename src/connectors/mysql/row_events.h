#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "connectors/mysql/table_map.h"
#include "sdk/changes.h"
#include "sdk/connector.h"

namespace millrace::mysql {

// A table whose changes the binary log has. Its rows hold texts, as a query gives them.
class BinlogTable : public LoggedTable {
 public:
  // A table whose changes reach the followed table through foreign keys, on a server that does not log that.
  struct Ancestor {
    TableName name;
    bool on_delete = false;
    std::set<std::string> on_update;  // The columns whose updates cascade, in lower case.

    bool operator==(const Ancestor& other) const {
      return name.Sql() == other.name.Sql() && on_delete == other.on_delete && on_update == other.on_update;
    }
  };

  void Widen(Packed row, Schema& schema) const override;
  bool Set(std::size_t column, Packed value, Vector& out, std::size_t row) const override;
  // Rewrites a text of that `charset` in UTF-8. Returns false if it is not valid there.
  virtual bool Recode(const std::string& charset, std::string& text) const = 0;

  TableName name;
  std::vector<Declaration> declarations;  // One for each of the shape's columns.
  std::vector<Ancestor> ancestors;
};

// Decodes table maps, and the events with rows that follow them.
class RowEvents {
 public:
  enum class Kind : std::uint8_t { kInsert, kUpdate, kDelete, kPartialUpdate };

  // `check_tables` is called when rows do not fit the tables, and throws if those are outdated.
  RowEvents(std::vector<const BinlogTable*> tables, std::function<void()> check_tables)
      : tables_(std::move(tables)), check_tables_(std::move(check_tables)) {}

  void Map(LogBytes in);
  // Whether an event with rows, or a table map that has been decoded, bears on any of the tables.
  bool Concerns(LogBytes in) const;
  // `expand` is null unless the rows are compressed. A later version of the event has more before them.
  void Decode(Kind kind, bool is_version_2, std::string (*expand)(LogBytes), LogBytes in, ChangeReceiver& receiver);

  std::set<const BinlogTable*> changed;  // The tables that the current transaction has changed.

 private:
  using Cells = std::vector<std::optional<std::string_view>>;
  struct TableMapping {
    const BinlogTable* table = nullptr;
    LogPlaces ordinals;                     // Empty if the logged rows do not fit the table.
    bool is_doubtful = false;               // The tables must be checked for alterations before this is used.
    std::vector<Declaration> declarations;  // The table's, as they were when the rows were logged.
  };
  struct Mapped {
    std::string table;
    std::string event;
    std::vector<MappedColumn> columns;
    std::vector<TableMapping> mappings;
    std::vector<std::pair<const BinlogTable*, const BinlogTable::Ancestor*>> descendants;
  };

  void Connect(const TableName& name, LogBytes in, Mapped& mapped) const;
  void DecodeRows(Kind kind, const Mapped& mapped, LogBytes rows, ChangeReceiver& receiver);
  bool Cascades(Kind kind, const Mapped& mapped, const BinlogTable::Ancestor& ancestor) const;
  Packed PackRow(const Mapped& mapped, const TableMapping& mapping, const Cells& cells, Packer& out);

  std::vector<const BinlogTable*> tables_;
  std::function<void()> check_tables_;
  std::map<std::uint64_t, Mapped> mapped_;  // By table id, which changes each time that the server opens a table.
  Cells old_;
  Cells new_;
  Packer before_;
  Packer after_;
  std::string text_;
};

}  // namespace millrace::mysql
