#pragma once

#include "engine/session.h"
#include "sql/duckdb_dialect.h"
#include "sql/rel.h"

// What holds a user's query to our rules for values. Each takes a kQuery step that has its text and its inputs.
namespace millrace::duck {

// Makes its quotients exact, takes the padding off its inputs' texts, and takes the hidden field off their sparse
// structs if it could see that.
void KeepQueryExact(Rel::Node& query, Session& session, duckdb_dialect::Bindings& bindings);

// `result` is the query's rows in our types. A value that the query has only moved gets back what DuckDB's types do not
// say of it, such as being an ObjectId, and a sum that has outgrown its type fails the run.
Rel WithExactResults(const Rel& result, const Rel::Node& query, Session& session, duckdb_dialect::Bindings& bindings);

}  // namespace millrace::duck
