#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "sql/rel.h"

namespace millrace {

// Whether the step is a name, a projection or a filter whose expressions have no effects, see one row at a time, and
// mean the same whatever their columns are called.
bool IsPlainStep(const Rel& step);

// Rows to which columns and filters are added one after another, in as few steps as give the same result. A step costs
// as much as its rows have columns, both here and in the engine, so a step for each column would be quadratic.
class Projection {
 public:
  explicit Projection(Rel input);

  // The columns so far, over which every added expression is written.
  const Schema& schema() const { return schema_; }

  // Replaces the column at `ordinal`, or adds one if that is the count of columns.
  void Set(std::size_t ordinal, const NamedExpr& column);
  // Takes a step over rows with these columns. IsPlainStep must hold for it, and Set must not have been called.
  void Take(const Rel& step);
  // The rows so far. Later steps build on this very tree.
  Rel Rows();

 private:
  void StartFrom(Rel input);
  // `value` as an expression over the input. Gives nothing if that would change its meaning, or repeat much work.
  std::optional<Expr> OverInput(const Expr& value) const;
  // The same, but it ends the current step where there is no other way.
  Expr Merged(const Expr& value);
  std::optional<std::vector<Expr>> ColumnsAfter(const Rel& projection) const;

  Rel input_;
  Schema schema_;
  std::vector<Expr> conditions_;  // These and the values are over the input.
  std::vector<Expr> values_;      // One for each column.
};

}  // namespace millrace
