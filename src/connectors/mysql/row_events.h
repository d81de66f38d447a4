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
  // A table whose changes reach this one through foreign keys, on a server that does not log that.
  struct Ancestor {
    TableName name;
    bool on_delete = false;
    std::set<std::string> on_update;  // Of these columns.

    bool operator==(const Ancestor& other) const {
      return name.Sql() == other.name.Sql() && on_delete == other.on_delete && on_update == other.on_update;
    }
  };

  void Widen(Packed row, Schema& schema) const override;
  bool Set(std::size_t column, Packed value, Vector& out, std::size_t row) const override;
  // Rewrites a value of that column's `charset` in UTF-8. False if it is not valid there.
  virtual bool Recode(const std::string& charset, std::string& text) const = 0;

  TableName name;
  std::vector<Declaration> declarations;  // One for each of the shape's columns.
  std::vector<Ancestor> ancestors;
};

// Decodes table maps, and the events with rows that follow them.
class RowEvents {
 public:
  enum class Kind : std::uint8_t { kInsert, kUpdate, kDelete, kPartialUpdate };

  // `look` is called when rows do not fit the tables, and throws if those are outdated.
  RowEvents(std::vector<const BinlogTable*> tables, std::function<void()> look)
      : tables_(std::move(tables)), look_(std::move(look)) {}

  void Map(LogBytes in);
  // Whether an event with rows, or a table map that has been decoded, bears on any of the tables.
  bool Concerns(LogBytes in) const;
  // `expand` is null unless the rows are compressed. A later version of the event has more before them.
  void Decode(Kind kind, bool is_version_2, std::string (*expand)(LogBytes), LogBytes in, ChangeReceiver& receiver);

  std::set<const BinlogTable*> changed;  // In the present transaction.

 private:
  using Cells = std::vector<std::optional<std::string_view>>;
  struct Route {
    const BinlogTable* table = nullptr;
    LogPlaces places;          // Empty if the rows cannot make the table's.
    bool is_doubtful = false;  // Until the tables have been looked at.
  };
  struct Mapped {
    std::string table;
    std::string event;
    std::vector<MappedColumn> columns;
    std::vector<Route> routes;
    std::vector<std::pair<const BinlogTable*, const BinlogTable::Ancestor*>> heirs;
  };

  void Connect(const TableName& name, LogBytes in, Mapped& mapped) const;
  void DecodeRows(Kind kind, const Mapped& mapped, LogBytes rows, ChangeReceiver& receiver);
  bool Cascades(Kind kind, const Mapped& mapped, const BinlogTable::Ancestor& ancestor) const;
  Packed PackRow(const Mapped& mapped, const Route& route, const Cells& cells, Packer& out);

  std::vector<const BinlogTable*> tables_;
  std::function<void()> look_;
  std::map<std::uint64_t, Mapped> mapped_;  // By their ids, which change each time that the server opens a table.
  Cells old_;
  Cells new_;
  Packer before_;
  Packer after_;
  std::string text_;
};

}  // namespace millrace::mysql
