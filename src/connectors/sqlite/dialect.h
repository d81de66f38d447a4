#pragma once

#include "sqldb/dialect.h"

namespace millrace::sqlite {

const sqldb::Dialect& Dialect();

}  // namespace millrace::sqlite
