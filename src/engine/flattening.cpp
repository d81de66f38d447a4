#include "engine/flattening.h"

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <utility>
#include <vector>

#include "sql/projection.h"

namespace millrace::duck {
namespace {

// Several of DuckDB's optimisers are quadratic in a tree's depth, and its parser and binder have a limit.
constexpr std::size_t kMostDepth = 100;
// A user's query counts as so many steps.
constexpr std::size_t kStepsOfQuery = 5;
// DuckDB moves a filter beneath a projection by putting each column's expression in its place, so a chain of steps
// such as `x + x` would make it exponentially long.
constexpr double kMostCopies = 10'000;

struct FlatTree {
  Rel rows;
  std::size_t depth = 0;
  double copies = 1;  // At most so many columns stand for one of these, once a filter has moved all the way down.
};

double CountColumnUses(const Expr& value) {
  double count = value->op == Expr::Op::kColumn ? 1 : 0;
  for (const Expr& argument : value->arguments) count += CountColumnUses(argument);
  return count;
}

class Flattener {
 public:
  explicit Flattener(const FlatteningHost& host) : host_(host) {}

  FlatTree Of(const Rel& rows) const {
    // A chain may be thousands of steps long, so only a step with several inputs recurs.
    std::vector<const Rel*> chain{&rows};
    while (!host_.is_staged(*chain.back()) && (*chain.back())->inputs.size() == 1)
      chain.push_back((*chain.back())->inputs.data());
    FlatTree tree = Start(*chain.back());
    for (auto step = chain.rbegin() + 1; step != chain.rend();) {
      const auto end = std::find_if_not(step, chain.rend(), [&](const Rel* next) { return IsMergeable(*next); });
      if (end == step) {
        tree = Over(**step++, {std::move(tree)});
      } else {
        tree = Merged(tree, std::vector<const Rel*>(std::exchange(step, end), end));
      }
    }
    return tree;
  }

 private:
  bool IsMergeable(const Rel& step) const { return !host_.is_counted(step) && IsPlainStep(step); }

  FlatTree Start(const Rel& rows) const {
    if (host_.is_staged(rows) || rows->inputs.empty()) return {rows};
    std::vector<FlatTree> inputs;
    for (const Rel& input : rows->inputs) inputs.push_back(Of(input));
    return Over(rows, std::move(inputs));
  }

  FlatTree Merged(FlatTree tree, const std::vector<const Rel*>& steps) const {
    if (std::ranges::all_of(steps, [](const Rel* step) { return (*step)->op == Rel::Op::kNamed; })) return tree;
    Projection projection(tree.rows);
    for (const Rel* step : steps) projection.Take(*step);
    const Rel merged = projection.Rows();
    std::vector<const Rel*> fewer;
    for (const Rel* step = &merged; step->identity() != tree.rows.identity(); step = (*step)->inputs.data())
      fewer.push_back(step);
    for (const Rel* step : std::views::reverse(fewer)) tree = Over(*step, {std::move(tree)});
    return tree;
  }

  FlatTree Over(const Rel& step, std::vector<FlatTree> inputs) const {
    const bool filters = (step->op == Rel::Op::kFilter && CountColumnUses(step->expressions[0]) > 0) ||
                         step->op == Rel::Op::kJoin || step->op == Rel::Op::kQuery;
    FlatTree tree{step};
    std::vector<Rel> below;
    for (FlatTree& input : inputs) {
      // A query's rows have DuckDB's own types up to the projection above it, so no cut may fall just above one.
      const std::size_t room = step->op == Rel::Op::kQuery ? 2 * kStepsOfQuery : 0;
      if (input.depth + room >= kMostDepth) input = {host_.run_apart(input.rows)};
      if (filters && input.copies > kMostCopies) input = {Fenced(input.rows), input.depth + 1};
      tree.depth = std::max(tree.depth, input.depth + (step->op == Rel::Op::kQuery ? kStepsOfQuery : 1));
      tree.copies = std::max(tree.copies, input.copies);
      below.push_back(input.rows);
    }
    double most_uses = 1;
    for (const Expr& value : step->expressions) most_uses = std::max(most_uses, CountColumnUses(value));
    if (step->op == Rel::Op::kProject) tree.copies *= most_uses;
    if (step->op == Rel::Op::kLimit) tree.copies = 1;
    tree.rows = step.WithInputs(std::move(below));
    if (host_.is_counted(step)) host_.count_instead(step, tree.rows);
    return tree;
  }

  const FlatteningHost& host_;
};

}  // namespace

Rel Flattened(const Rel& rows, const FlatteningHost& host) { return Flattener(host).Of(rows).rows; }

}  // namespace millrace::duck
