#pragma once

#include <map>
#include <memory>
#include <string>

#include "connectors/postgres/shared_state.h"
#include "sqldb/database.h"

namespace millrace::postgres {

// The `heirs` setting of each of the connection's writes, by the table as the write names it.
using HeirChoices = std::map<std::string, Heirs>;

// Opens the transaction in which sinks inspect or load tables. `shared` and `heirs` must outlive it.
std::unique_ptr<sqldb::SqlDatabase> OpenDatabase(SharedState& shared, Session::Access access, const HeirChoices& heirs);

}  // namespace millrace::postgres
