#include "base/text.h"
#include "node_support/columns.h"
#include "node_support/computed.h"
#include "sdk/node_type.h"
#include "sql/projection.h"

namespace millrace::calculate_node {
namespace {

constexpr Setting<Map<Expression>> kColumns{
    .key = "columns",
    .help = "Names and their expressions, in order. Each sees those before it, and replaces a column or adds one.",
    .required = true,
    .least = 1,
    .ui = {.widget = Widget::kComputedColumns}};

// Whether a new column may have that name. If not, this reports it.
bool IsFree(TransformContext& node, const Schema& schema, const NamedExpr& column, const Place& place) {
  std::vector<NamedExpr> alike;
  for (std::size_t i = 0; i < schema.size(); ++i) {
    if (EqualsIgnoringCase(schema[i].name, column.name)) alike.push_back({schema[i].name, ColumnAt(schema, i)});
  }
  const std::size_t count = alike.size();
  AddColumn(node, alike, column, place);
  return alike.size() > count;
}

// A script's values pass through a hidden column, which the step after it drops.
Rel WithScript(TransformContext& node, Rel rows, const Entry<Expression>& column) {
  std::vector<NamedExpr> columns = rows.Columns();
  const auto replaced = FindColumn(rows.schema(), column.key);
  const Expr value = Compute(node, rows, column.key, column.value, replaced);
  if (replaced) {
    columns[*replaced].value = value;
  } else {
    AddColumn(node, columns, {column.key, value}, column.place);
  }
  return rows.Select(columns);
}

Rel Lower(TransformContext& node) {
  Projection rows(node.Input());
  for (const Entry<Expression>& column : node.Get(kColumns)) {
    const auto& [name, expression, place] = column;
    if (name.empty()) node.Refuse(place, Message("calculate.empty_name", "A column's name cannot be empty."));
    if (expression.is_javascript) {
      rows = Projection(WithScript(node, rows.Rows(), column));
      continue;
    }
    const Expr value = CompileSql(node, expression, rows);
    if (const auto replaced = FindColumn(rows.schema(), name)) {
      rows.Set(*replaced, {rows.schema()[*replaced].name, value});
    } else if (IsFree(node, rows.schema(), {name, value}, place)) {
      rows.Set(rows.schema().size(), {name, value});
    }
  }
  return rows.Rows();
}

void Describe(const Settings& node, NodeTraits& traits) {
  for (const Document& column : node.ItemsOf(kColumns)) traits.computed.push_back({column.key, &column});
}

}  // namespace

NodeType Declare(const Registry& /*registry*/) {
  return {.name = "calculate",
          .position = 150,
          .icon = "math-function",
          .summary = "Computes columns, and keeps the others.",
          .settings = {kInput, kColumns},
          .example =
              R"({type: calculate, input: orders, columns: {total: "price * quantity", tag: {js: "'#' + record.id"}}})",
          .lower = Lower,
          .traits = {.row_use = RowUse::kRowByRow, .column_setting = kColumns.key},
          .describe = Describe};
}

}  // namespace millrace::calculate_node
