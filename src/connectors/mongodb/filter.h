#pragma once

#include "base/type.h"
#include "connectors/mongodb/bson.h"
#include "sql/predicate.h"

namespace millrace::mongodb {

// A query that matches at least the documents that `predicate` does. Empty for all of them.
Bson FilterFor(const Predicate& predicate, const Schema& schema);

}  // namespace millrace::mongodb
