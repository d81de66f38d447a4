#include "engine/compiled_expressions.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace millrace::duck {
namespace {

// A constant part of a condition is computed as that is compiled. A name with one of these words only costs time.
bool MayUseTheClock(const std::string& text) {
  const std::string folded = FoldCase(text);
  return std::ranges::any_of(std::array{"now", "today", "current", "local", "timestamp(", "ago", "age(", "random"},
                             [&](const char* word) { return folded.find(word) != std::string::npos; });
}

std::vector<std::string> ParametersIn(const std::string& text, const Parameters& parameters) {
  std::vector<std::string> values;
  if (text.find('$') == std::string::npos) return values;
  for (const std::string& name : parameters.Names()) {
    if (text.find(name) == std::string::npos) continue;
    const Value& value = parameters.Get(name);
    values.insert(values.end(), {name, DescribeType(value.type), value.text ? "=" + *value.text : ""});
  }
  return values;
}

}  // namespace

Expr CompiledExpressions::Get(const std::string& text, const ExpressionScope& scope) {
  const Syntax& tree = binder_.Parse(text);
  std::vector<std::optional<NamedColumn>> columns = ColumnsNamedIn(tree, scope);
  std::vector<std::string> parameters = ParametersIn(text, scope.parameters);
  for (auto [entry, end] = known_.equal_range(text); entry != end; ++entry) {
    const Compiled& known = entry->second;
    if (known.input_count == scope.inputs.size() && known.columns == columns && known.parameters == parameters)
      return known.value;
  }
  // What the node adds to the expression belongs to one plan.
  bool is_reusable = !MayUseTheClock(text);
  ExpressionScope watched = scope;
  watched.operand = [&](std::size_t input, std::size_t column) {
    const Expr value = scope.operand(input, column);
    is_reusable = is_reusable && value->op == Expr::Op::kColumn && value->index == column;
    return value;
  };
  watched.convert = [&](const Expr& value, const Type& type) {
    is_reusable = false;
    return scope.convert(value, type);
  };
  const Expr value = CompileExpression(tree, watched, environment_, binder_);
  if (is_reusable)
    known_.emplace(text, Compiled{scope.inputs.size(), std::move(columns), std::move(parameters), value});
  return value;
}

}  // namespace millrace::duck
