#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/session.h"
#include "sdk/source.h"

namespace millrace::duck {

// A source that streams the rows of one query after another, on a connection of its own to the database of `session`.
// `row_count` is an estimate. Its scan must get one thread and no limit.
std::unique_ptr<ScannedSource> RowsOfQueries(const Session& session, Message description, Schema schema,
                                             std::vector<std::string> queries, std::int64_t row_count);

}  // namespace millrace::duck
