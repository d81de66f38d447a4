#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"

// What a source learns about its table or query before it reads a row.
namespace millrace::postgres {

struct SourceFacts {
  std::vector<ResultColumn> columns;
  std::vector<ResultType> types;
  std::int64_t row_estimate = 0;
  std::vector<std::string> locks;
  bool is_written_elsewhere = false;  // If so, the open transactions here say nothing of late commits.
};

// The query as an item of FROM, with its columns called c0, c1, ...
std::string AliasedSql(const std::string& query, std::size_t column_count);

// Has the server plan the query, which leaves the tables that it reads locked by the session.
SourceFacts FactsOfQuery(Session& session, const std::string& query);
// Reads the facts about all of a plain table from the catalog. Gives nothing if the user may not read every column.
// Unless the table is `one_of_many`, the server's planner estimates its rows, which takes a round trip.
std::optional<SourceFacts> FactsOfTable(Session& session, const Table& table, const std::vector<TableColumn>& columns,
                                        bool one_of_many);

// Names the database, whatever the address by which it is reached.
std::string DatabaseIdentity(Session& session);

}  // namespace millrace::postgres
