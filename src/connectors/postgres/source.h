#pragma once

#include <memory>
#include <string>

#include "sdk/connector.h"

namespace millrace::postgres {

std::unique_ptr<Source> TableSource(const Site& site, const std::string& table, const Paging& paging);
std::unique_ptr<Source> QuerySource(const Site& site, const std::string& query, const Paging& paging);

}  // namespace millrace::postgres
