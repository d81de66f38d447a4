#pragma once

#include <memory>

#include "base/sqlite.h"
#include "connectors/sqlite/file.h"
#include "sqldb/database.h"

namespace millrace::sqlite {

// Opens the transaction in which sinks inspect or load tables. To write, it creates the file and locks all of it.
std::unique_ptr<sqldb::SqlDatabase> OpenDatabase(const ConnectionConfig& config, Database::Access access);
// Opens one that inspects tables, on a handle of `readers`.
std::unique_ptr<sqldb::SqlDatabase> OpenDatabase(FileReaders& readers);

}  // namespace millrace::sqlite
