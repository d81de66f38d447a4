#pragma once

#include <functional>
#include <memory>
#include <string>

#include "connectors/mysql/shared_state.h"
#include "sdk/connector.h"

// The sources that read a MySQL table or query. `config` or `shared` must outlive each.
namespace millrace::mysql {

// Gives the session on which a scan is to read, or null if the scan is to open its own.
using SessionLender = std::function<std::shared_ptr<Session>()>;

std::unique_ptr<ScannedSource> TableSource(const ConnectionConfig& config, const std::string& table,
                                           const Paging& paging, SessionLender lend = nullptr);
std::unique_ptr<ScannedSource> TableSource(SharedState& shared, const std::string& table, const Paging& paging);
std::unique_ptr<Source> QuerySource(SharedState& shared, const UserQuery& query, const Paging& paging);

}  // namespace millrace::mysql
