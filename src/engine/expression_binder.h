#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/session.h"
#include "engine/syntax.h"
#include "sql/duckdb_dialect.h"

namespace millrace::duck {

// Has DuckDB parse, print and bind the parts of users' expressions, and remembers its answers. Each costs a statement,
// and the expressions of a flow have many parts that differ only in their columns. The results last as long as this.
class ExpressionBinder {
 public:
  ExpressionBinder(Session& session, duckdb_dialect::Bindings& bindings, std::stop_token stop)
      : session_(session), bindings_(bindings), stop_(std::move(stop)) {}

  const Syntax& Parse(const std::string& text);
  const std::string& TextOf(Syntax expression);
  // The type that DuckDB gives `value`, which is over one input or over the two sides of a join.
  const LogicalType& TypeOf(const Expr& value, const std::vector<const Schema*>& inputs);
  // Computes an expression that has no columns. It must give the same value each time.
  const std::string& Evaluate(const Expr& constant);

 private:
  const LogicalType& Bind(const Rel& probe);

  Session& session_;
  duckdb_dialect::Bindings& bindings_;
  std::stop_token stop_;
  std::optional<Session> unoptimised_;  // A connection that only binds, and so needs no optimiser.
  std::unordered_map<std::string, Syntax> trees_;
  std::unordered_map<std::string, std::string> texts_;   // By tree.
  std::unordered_map<std::string, LogicalType> types_;   // By statement.
  std::unordered_map<std::string, std::string> values_;  // By statement.
};

}  // namespace millrace::duck
