#pragma once

#include <memory>

#include "sdk/site.h"
#include "sqldb/executor.h"

namespace millrace::sqlite {

std::unique_ptr<sqldb::CallSession> OpenCallSession(const Site& site, bool writes, const std::stop_token& stop);

}  // namespace millrace::sqlite
