#pragma once

#include <memory>

#include "sdk/executor.h"
#include "sdk/site.h"

namespace millrace::mongodb {

std::unique_ptr<Executor> OpenExecutor(const Site& site, Micros timeout);

}  // namespace millrace::mongodb
