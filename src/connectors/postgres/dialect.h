#pragma once

#include "sqldb/dialect.h"

namespace millrace::postgres {

const sqldb::Dialect& Dialect();

}  // namespace millrace::postgres
