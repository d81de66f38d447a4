#pragma once

#include "engine/session.h"
#include "engine/syntax.h"
#include "sql/duckdb_dialect.h"
#include "sql/rel.h"

// These functions hold a user's query to our rules for values. Each takes a kQuery step that has its text and inputs.
namespace millrace::duck {

// Makes the query's quotients exact, removes the padding of its inputs' texts, and removes the hidden field of their
// sparse structs if the query could see it.
void KeepQueryExact(Rel::Node& query, Session& session, duckdb_dialect::Bindings& bindings);

// `result` is the query's rows in our types. A value that the query has only moved gets back what DuckDB's types do not
// say of it, such as being an ObjectId, and a sum that has outgrown its type fails the run.
Rel WithExactResults(const Rel& result, const Rel::Node& query, Session& session, duckdb_dialect::Bindings& bindings);

// Prepares a tree to be printed, which would turn a double such as 1e3 into a decimal.
void KeepDoubles(Syntax& node, Session& session);

}  // namespace millrace::duck
