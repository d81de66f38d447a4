#pragma once

#include <string>
#include <vector>

#include "connectors/postgres/session.h"

// Which transactions may yet commit rows behind a cursor. Every transaction holds a lock on its own virtual id from its
// first statement, before it has a transaction id or has called now() or nextval().
namespace millrace::postgres {

// Whether the session's transaction has read a foreign table, a materialized view or a table of a subscription.
bool HasLockedReplicas(Session& session);
// Of the other sessions in this database. See CommitWatch::OpenTransactions.
std::vector<std::string> OpenTransactions(Session& session);
// Whether those that are open now all end within `patience`.
bool AwaitOpenTransactions(Session& session, Micros patience);

}  // namespace millrace::postgres
