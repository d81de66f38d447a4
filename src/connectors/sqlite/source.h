#pragma once

#include <memory>
#include <string>

#include "connectors/sqlite/file.h"
#include "sdk/connector.h"

// The sources that read a SQLite table or query.
namespace millrace::sqlite {

std::unique_ptr<Source> TableSource(FileReaders& readers, const std::string& table, const Paging& paging);
std::unique_ptr<Source> QuerySource(const ConnectionConfig& config, const UserQuery& query, const Paging& paging);

}  // namespace millrace::sqlite
