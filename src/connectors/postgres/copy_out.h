#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/copy_codec.h"
#include "connectors/postgres/raw_rows.h"
#include "connectors/postgres/session.h"
#include "sdk/source.h"
#include "sqldb/prefetched_rows.h"

// Reads the rows of queries by binary COPY.
namespace millrace::postgres {

struct CopyQuery {
  std::string sql;
  std::size_t piece = 0;
  std::optional<std::int64_t> first_block;  // See CopyDecoder::Restart.
  bool is_table = false;                    // True if `sql` is no query, but a table with its columns.

  std::string CopySql() const;
};

// Gives each query to read in turn, and then nothing.
using NextQuery = std::function<std::optional<CopyQuery>(Session&)>;

// Returns a reader of the queries' rows, which has none if `session` is null. It sets `guess_failed` before it throws
// GuessFailed.
std::unique_ptr<Reader> NewCopyReader(std::unique_ptr<Session> session, NextQuery next_query,
                                      std::vector<WireColumn> columns, std::atomic<bool>& guess_failed);

// Returns a reader of those `fields` of rows that have been fetched with `field_count` of them.
std::unique_ptr<Reader> NewPrefetchedReader(std::shared_ptr<const sqldb::PrefetchedRows> rows,
                                            std::vector<std::size_t> fields, std::size_t field_count,
                                            std::vector<WireColumn> columns, std::atomic<bool>& guess_failed);

// Hands on the rows of the session's running COPY TO, until its end.
void ReadRawRows(Session& session, const TakeRawRows& take);
// Hands on those `fields` of rows that have been fetched with `field_count` of them.
void ReadRawRows(const sqldb::PrefetchedRows& rows, const std::vector<std::size_t>& fields, std::size_t field_count,
                 const TakeRawRows& take);

}  // namespace millrace::postgres
