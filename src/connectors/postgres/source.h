#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/raw_rows.h"
#include "connectors/postgres/shared_state.h"
#include "sdk/connector.h"

// The sources that read a PostgreSQL table or query. `config` or `shared` must outlive each.
namespace millrace::postgres {

// A source that opens a connection for each read, and so sees the config's snapshot if that has one by then.
std::unique_ptr<ScannedSource> TableSource(const ConnectionConfig& config, const std::string& table,
                                           const Paging& paging);
std::unique_ptr<ScannedSource> TableSource(SharedState& shared, const std::string& table, const Paging& paging);
// Reads the rows of a write's table that the write may delete or match, which may leave out those of its heirs.
std::unique_ptr<ScannedSource> TargetSource(SharedState& shared, const WriteRequest& request);
std::unique_ptr<Source> QuerySource(const ConnectionConfig& config, const UserQuery& query, const Paging& paging);
std::unique_ptr<Source> QuerySource(SharedState& shared, const UserQuery& query, const Paging& paging);

// Some columns of all of a source's rows, in the binary form of their own types. It must not outlive the source.
struct RawSource {
  std::vector<ResultColumn> columns;
  std::function<void(const TakeRawRows& take)> read;
};

// Returns nothing unless the source is PostgreSQL's, and can give the columns at `ordinals` in that form.
std::optional<RawSource> RawSourceOf(const Source& source, const std::vector<std::size_t>& ordinals);

// What another statement needs to read a source's rows by itself. It must not outlive the source.
struct SourceTable {
  TableName name;
  std::vector<ResultColumn> columns;
  // Returns the condition that a scan would send for the filter, with columns named by `name_of`. It may be empty.
  std::function<std::string(const Predicate& filter, const std::function<std::string(std::size_t)>& name_of)> condition;
  // Locks the table, and throws if its columns are no longer `columns`.
  std::function<void(Session&)> require_same_columns;
};

// Returns nothing unless the source reads a table in one query, as the user and in the database of `config`.
std::optional<SourceTable> TableOf(const Source& source, const ConnectionConfig& config);

}  // namespace millrace::postgres
