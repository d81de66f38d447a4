#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/expression.h"

namespace millrace::duck {

// Compiles users' expressions, and remembers them. A flow is lowered for its check, for its run, and again for each
// batch of changes.
class CompiledExpressions {
 public:
  CompiledExpressions(const Environment& environment, Session& session, duckdb_dialect::Bindings& bindings)
      : environment_(environment), binder_(session, bindings, environment.stop) {}

  // Compiles `text` unless it has done so for the same columns, and the result depends on nothing else.
  Expr Get(const std::string& text, const ExpressionScope& scope);

 private:
  struct Compiled {
    std::size_t input_count = 0;
    std::vector<std::optional<NamedColumn>> columns;
    std::vector<std::string> parameters;
    Expr value;
  };

  const Environment& environment_;
  ExpressionBinder binder_;
  std::multimap<std::string, Compiled> known_;
};

}  // namespace millrace::duck
