#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/type_map.h"
#include "sdk/source.h"
#include "sqldb/prefetched_rows.h"

// Decodes the text rows of MySQL's results into batches.
namespace millrace::mysql {

struct ReadColumn {
  std::string name;
  std::size_t ordinal = 0;  // The column's ordinal in a row of the result.
  bool is_float = false;
  std::function<void()> on_duration;  // Called for a TIME that is no time of day, before the guess fails.
};

// Parses a value as the server spells it into a row of `out`. Returns false if it is not of the vector's type.
bool ParseValue(std::string_view text, Vector& out, std::size_t row);

// One statement whose rows are streamed.
struct RowQuery {
  std::string sql;
  std::size_t piece = 0;
  Message origin;  // If the rows do not follow on from those so far, a sentence that says from where errors count them.
};
// Gives each statement in turn, and then nothing.
using NextQuery = std::function<std::optional<RowQuery>(Session&)>;

// Returns a reader of the queries' rows, which has none if `session` is null.
std::unique_ptr<Reader> NewRowReader(std::shared_ptr<Session> session, NextQuery next_query,
                                     std::vector<ReadColumn> columns);

// Adds the rows of the session's running query to `rows`. Each has `width` values.
void PrefetchRows(Session& session, std::size_t width, sqldb::PrefetchedRows& rows);
std::unique_ptr<Reader> NewPrefetchedReader(std::shared_ptr<const sqldb::PrefetchedRows> rows, std::size_t width,
                                            std::vector<ReadColumn> columns);

}  // namespace millrace::mysql
