#include <set>
#include "base/text.h"
#include "node_support/condition.h"
#include "node_support/row_tests.h"
#include "sdk/bad_rows.h"
#include "sdk/node_type.h"

namespace millrace::validate_node {
namespace {

constexpr Setting<Map<Condition>> kRules{
    .key = "rules",
    .help =
        "Names, and the conditions that every row must match; NULL does not. Under `set_null`, a broken rule makes "
        "the columns that it mentions NULL.",
    .required = true,
    .least = 1};

RowTest Rule(TransformContext& node, const Rel& rows, const Entry<Condition>& rule) {
  const Expr match = Match(node, rule.value, {rows});
  std::set<std::size_t> mentioned;
  CollectColumns(match, mentioned);
  const std::vector columns(mentioned.begin(), mentioned.end());
  return {match, columns, [columns, name = rule.key, rows](const Batch& batch, std::size_t row, std::int64_t number) {
            if (columns.empty())
              return Message("validate.broken", "Row {row} breaks the rule {rule}.", number, Excerpt(name));
            return Message("validate.broken_by", "Row {row} breaks the rule {rule}: {values}.", number, Excerpt(name),
                           DescribeValues(rows.schema(), batch, row, columns));
          }};
}

Rel Lower(TransformContext& node) {
  const Rel rows = node.Input();
  std::vector<RowTest> tests;
  for (const Entry<Condition>& rule : node.Get(kRules)) tests.push_back(Rule(node, rows, rule));
  std::vector<NamedExpr> columns = rows.Columns();
  const Rel tested = TestRows(node, rows, columns.size(), tests);
  for (std::size_t i = 0; i < tests.size() && node.Get(kOnError) == OnError::kSetNull; ++i) {
    for (const std::size_t ordinal : tests[i].columns) {
      const Column& column = rows.schema()[ordinal];
      columns[ordinal].value =
          WithOrigin(If(tested.At(columns.size() + i), columns[ordinal].value), column.inferred, column.native);
    }
  }
  return tested.Select(columns);
}

}  // namespace

NodeType Declare(const Registry& /*registry*/) {
  return {.name = "validate",
          .position = 200,
          .icon = "shield-check",
          .summary = "Treats a row that does not match every rule as a bad row.",
          .settings = {kInput, kRules, kOnError, kMaxRejects},
          .example = R"({type: validate, input: orders, rules: {positive: "amount > 0"}, on_error: reject})",
          .lower = Lower,
          .traits = {.row_use = RowUse::kRowByRow, .checks_rows = true, .row_settings = {kRules.key}}};
}

}  // namespace millrace::validate_node
