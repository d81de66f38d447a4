#pragma once

#include <string>
#include <vector>

#include "connectors/mysql/session.h"

namespace millrace::mysql {

// Whether the user has the PROCESS privilege, and the server takes no rows from another by replication.
bool CanSeeTransactions(Session& session);
// Of the server's other sessions. See CommitWatch::OpenTransactions.
std::vector<std::string> OpenTransactions(Session& session);
// Whether all that are open now end within `patience`.
bool AwaitOpenTransactions(Session& session, Micros patience, const std::stop_token& stop);

}  // namespace millrace::mysql
