#pragma once

#include <functional>
#include <optional>

#include "base/calendar.h"
#include "engine/syntax.h"
#include "sql/expr.h"

namespace millrace::duck {

// A condition over plain columns and literals that holds wherever the user's does. `evaluate` gives the value of a
// part that names no column.
Expr ImpliedBy(const Syntax& condition, const Schema& schema, const TimeZone& zone,
               const std::function<std::optional<Value>(const Syntax&)>& evaluate);

}  // namespace millrace::duck
