#include "store/source_store.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "store/statements.h"

namespace millrace {
namespace {

constexpr std::string_view kViaSeparator = "/";  // No table of the mart has one in its name.

std::vector<std::string> TablesInVia(std::string_view via) {
  std::vector<std::string> tables;
  for (const auto part : std::views::split(via, kViaSeparator)) tables.emplace_back(part.begin(), part.end());
  return tables;
}

}  // namespace

std::vector<StoredSource> SourceStore::SourcesOf(const std::string& table, Micros since) const {
  std::vector<StoredSource> sources;
  const std::string sql = fmt::format(
      "SELECT DISTINCT connection, table_name, via FROM mart_sources WHERE {} AND (ended IS NULL OR ended >= ?2)",
      table.empty() ? "?1 = ''" : "mart_table = ?1");
  for (auto row = database_.Prepare(sql, table, since); row.Step();)
    sources.push_back({TextIn(row, 0), TextIn(row, 1), TablesInVia(row.Text(2))});
  return sources;
}

void SourceStore::Note(const std::string& table, const StoredSource& source, Micros now) {
  database_
      .Prepare("REPLACE INTO mart_sources VALUES (?, ?, ?, ?, ?, NULL)", table, source.connection, source.table,
               Join(source.via, kViaSeparator), now)
      .Run();
}

void SourceStore::EndSources(const std::string& table, Micros kept_from, Micros now) {
  database_
      .Prepare("UPDATE mart_sources SET ended = ? WHERE mart_table = ? AND noted < ? AND ended IS NULL", now, table,
               kept_from)
      .Run();
}

void SourceStore::RestoreSources(const std::string& table) {
  database_.Prepare("UPDATE mart_sources SET ended = NULL WHERE mart_table = ? AND ended IS NOT NULL", table).Run();
}

void SourceStore::CopySources(const std::string& table, const std::string& other) {
  database_
      .Prepare(
          "REPLACE INTO mart_sources SELECT ?2, connection, table_name, via, noted, ended FROM mart_sources WHERE "
          "mart_table = ?1",
          table, other)
      .Run();
}

void SourceStore::Redirect(const std::string& table, const std::string& other) {
  std::vector<std::string> paths;
  for (auto row = database_.Prepare("SELECT DISTINCT via FROM mart_sources"); row.Step();)
    paths.push_back(TextIn(row, 0));
  for (const std::string& path : paths) {
    std::vector<std::string> via = TablesInVia(path);
    if (std::erase(via, table) == 0) continue;
    if (!other.empty() && std::ranges::count(via, other) == 0) via.insert(std::ranges::lower_bound(via, other), other);
    database_
        .Prepare(
            "INSERT INTO mart_sources SELECT mart_table, connection, table_name, ?2, noted, ended FROM mart_sources "
            "WHERE via = ?1 ON CONFLICT DO UPDATE SET ended = max(ended, excluded.ended)",
            path, Join(via, kViaSeparator))
        .Run();
    database_.Prepare("DELETE FROM mart_sources WHERE via = ?", path).Run();
  }
  if (other.empty()) return;
  database_
      .Prepare("UPDATE OR IGNORE mart_sources SET table_name = ?2 WHERE connection = 'mart' AND table_name = ?1", table,
               other)
      .Run();
}

void SourceStore::ForgetConnection(const std::string& connection) {
  database_
      .Prepare(
          "INSERT INTO mart_sources SELECT mart_table, '', table_name, via, noted, ended FROM mart_sources "
          "WHERE connection = ? ON CONFLICT DO UPDATE SET ended = max(ended, excluded.ended)",
          connection)
      .Run();
  for (const char* table : {"mart_sources", "table_locations"})
    database_.Prepare(fmt::format("DELETE FROM {} WHERE connection = ?", table), connection).Run();
}

std::optional<TableLocation> SourceStore::LocationOf(const std::string& connection, const std::string& table) const {
  sqlite::Statement row = database_.Prepare(
      "SELECT schema_name, name, is_visible, is_base FROM table_locations WHERE connection = ? AND table_name = ?",
      connection, table);
  if (!row.Step()) return std::nullopt;
  return TableLocation{TextIn(row, 0), TextIn(row, 1), row.Integer(2) != 0, row.Integer(3) != 0};
}

void SourceStore::SetLocation(const std::string& connection, const std::string& table, const TableLocation& location) {
  database_
      .Prepare("REPLACE INTO table_locations VALUES (?, ?, ?, ?, ?, ?)", connection, table, location.schema,
               location.name, Flag(location.is_visible), Flag(location.is_base))
      .Run();
}

}  // namespace millrace
