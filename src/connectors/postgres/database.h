#pragma once

#include <memory>

#include "connectors/postgres/session.h"
#include "sqldb/database.h"

namespace millrace::postgres {

std::unique_ptr<sqldb::SqlDatabase> OpenDatabase(const Site& site, Session::Access access);

}  // namespace millrace::postgres
