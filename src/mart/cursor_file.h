#pragma once

#include <vector>

#include "mart/delta_log.h"
#include "sdk/table_sink.h"

// A table's cursors lie in a file under `_millrace/` that never changes, and whose number the log records.
namespace millrace::mart {

bool HasRows(const std::vector<DataFile>& files);
TargetState ReadCursors(const Path& table_folder, const Snapshot& snapshot);
// Returns the number of the new file, which is at least `number` and has been synced.
std::int64_t WriteCursors(const Path& table_folder, std::int64_t number, const std::vector<StoredCursor>& cursors,
                          bool has_rows);

}  // namespace millrace::mart
