#pragma once

#include <string>

#include "server/call.h"

namespace millrace::server {

// The `flows` that the server follows through the connection or that have a slot in its log, and the number of `slots`.
Json FollowersJson(Call& call, const std::string& connection);

// Stops following those flows, and drops the slots. Gives the same JSON, with `warnings`. If a slot cannot be dropped
// it refuses, or with the query's `force` warns.
Json ReleaseConnection(Call& call, const std::string& connection);

}  // namespace millrace::server
