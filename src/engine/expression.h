#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "engine/expression_binder.h"
#include "sdk/environment.h"
#include "sdk/evaluator.h"

namespace millrace::duck {

struct NamedColumn {
  std::size_t ordinal = 0;
  Column column;

  bool operator==(const NamedColumn&) const = default;
};

// What each name in a parsed expression stands for in each input. No other column bears on how it compiles.
std::vector<std::optional<NamedColumn>> ColumnsNamedIn(const Syntax& tree, const ExpressionScope& scope);

// Implements Evaluator::Compile. Columns and parameters become arguments of the tree, and casts are added wherever
// DuckDB's own choice of type would round or overflow.
Expr CompileExpression(const Syntax& tree, const ExpressionScope& scope, const Environment& environment,
                       ExpressionBinder& binder);

}  // namespace millrace::duck
