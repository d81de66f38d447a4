#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/copy_out.h"

namespace millrace::postgres {

// A read of a table, which may be cut into ranges of its disk blocks.
struct TableRead {
  const ConnectionConfig& config;
  Table table;
  std::stop_token stop;
  // Returns the read's query, given a query for all columns of some of the table's rows.
  std::function<std::string(const std::string& rows)> select;
  std::function<std::unique_ptr<Reader>(std::unique_ptr<Session>, NextQuery)> new_reader;
};

// Returns a scan whose readers each have a connection and share the snapshot of `session`, which has locked the table.
// The scan takes the session. Returns null if ranges would not pay or cannot be had, and resets an unusable `session`.
std::unique_ptr<Scan> ScanInRanges(const TableRead& read, std::unique_ptr<Session>& session);

// Whether a table of so many blocks is large enough for ranges.
bool IsWorthCutting(std::int64_t blocks);

}  // namespace millrace::postgres
