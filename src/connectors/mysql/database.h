#pragma once

#include <memory>

#include "connectors/mysql/shared_state.h"
#include "sqldb/database.h"

namespace millrace::mysql {

// Opens the transaction in which sinks inspect or load tables. `shared` must outlive it.
// `can_rename` says that the server swaps tables by RENAME TABLE.
std::unique_ptr<sqldb::SqlDatabase> OpenDatabase(SharedState& shared, Session::Access access, bool can_rename);

}  // namespace millrace::mysql
