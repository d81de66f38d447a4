#pragma once

#include "engine/query_parts.h"

namespace millrace::duck {

// The rows of a SELECT over one part. Its GROUP BY, DISTINCT, ORDER BY and LIMIT become steps of their own where they
// can, and otherwise stay in the query.
QueryPart SplitClauses(const Syntax& select, const QueryPart& input, PartBuilder& parts, Session& session);

// One row for each set of equal rows.
QueryPart DistinctRows(const QueryPart& part);

}  // namespace millrace::duck
