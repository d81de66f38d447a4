#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "base/type.h"
#include "engine/syntax.h"

namespace millrace::duck {

// DuckDB refuses SQL in terms of its own types, and does not say where. If `refusal` is about types that do not fit or
// a column that is missing, this throws an error that names the part of `sql` and its columns. Otherwise it returns.
// `sql` is the user's expression or query over `inputs`, which `parse` reads.
void ThrowInUsersTerms(const Error& refusal, const std::string& sql, Syntax (*parse)(Session&, const std::string&),
                       const std::vector<Schema>& inputs, Session& session);

}  // namespace millrace::duck
