#include "node_support/columns.h"

#include <algorithm>
#include <cassert>
#include <functional>
#include <utility>

#include "base/text.h"
#include "sdk/batch_memory.h"
#include "sql/numeric_text.h"
#include "sql/projection.h"

namespace millrace {
namespace {

Expr CompileOver(NodeContext& node, const Expression& expression, std::vector<const Schema*> inputs,
                 std::function<Expr(std::size_t input, std::size_t column)> operand) {
  assert(!expression.is_javascript);
  const auto convert = [&](const Expr& value, const Type& type) {
    return node.Convert(value, type, "", OnError::kFail);
  };
  const ExpressionScope scope{std::move(inputs), std::move(operand), convert, node.parameters()};
  try {
    return node.At(expression.place, [&] { return node.trees().Compile(expression.text, scope); });
  } catch (const Abandoned&) {
    return Null({Kind::kNull});
  }
}

}  // namespace

NamedExpr PickColumn(NodeContext& node, const Rel& rows, const ColumnName& name) {
  auto index = FindColumn(rows.schema(), name.text);
  if (!index) {
    node.Report(name.place, NoSuchColumn(rows.schema(), name.text));
    index = FindColumn(rows.schema(), Nearest(name.text, ColumnNames(rows.schema())));
  }
  if (!index) return {name.text, Null({Kind::kNull})};
  return {rows.schema()[*index].name, rows.At(*index)};
}

NamedExpr PickColumn(NodeContext& node, const Rel& rows, const RenamedColumn& column) {
  NamedExpr picked = PickColumn(node, rows, column.main());
  if (column.Has(kAs)) picked.name = column.Get(kAs).text;
  return picked;
}

Expr Operand(NodeContext& node, const Rel& rows, const Expr& column) {
  if (column.type().kind != Kind::kNumeric) return column;
  Type narrow = Type::Decimal(kMaxPrecision, 2);  // For a check, any decimal will do.
  if (const auto measured = node.Ask(rows, MeasureDigits(rows, column))) {
    narrow = NarrowestDecimal(measured->at(0)).type;
    BatchMemory* memory = node.batch_memory();
    const Type wider = memory == nullptr ? narrow : memory->Widened("digits." + column->result.name, narrow, true);
    if (wider.kind == Kind::kDecimal) narrow = wider;
  }
  // The next run may find other values.
  return WithOrigin(node.Convert(column, narrow, column->result.name, OnError::kFail), true, {});
}

Rel WithOperands(NodeContext& node, const Rel& rows, const std::string& sql) {
  std::vector<NamedExpr> columns = rows.Columns();
  const std::string folded = FoldCase(sql);
  for (NamedExpr& column : columns) {
    if (column.value.type().kind == Kind::kNumeric && folded.find(FoldCase(column.name)) != std::string::npos)
      column.value = Operand(node, rows, column.value);
  }
  return rows.Select(columns);
}

std::vector<NamedExpr> RepeatedColumns(NodeContext& node, const Rel& rows, std::size_t count) {
  std::vector<NamedExpr> columns;
  for (std::size_t i = 0; i < count; ++i) {
    Column column = rows.schema()[i];
    column.repeated_by = node.id();
    columns.push_back({column.name, Described(rows.At(i), column)});
  }
  return columns;
}

Expr CompileSql(NodeContext& node, const Expression& expression, const std::vector<Rel>& inputs) {
  std::vector<const Schema*> schemas;
  schemas.reserve(inputs.size());
  for (const Rel& input : inputs) schemas.push_back(&input.schema());
  return CompileOver(node, expression, std::move(schemas), [&](std::size_t input, std::size_t column) {
    return Operand(node, inputs[input], inputs[input].At(column));
  });
}

Expr CompileSql(NodeContext& node, const Expression& expression, Projection& rows) {
  return CompileOver(node, expression, {&rows.schema()}, [&](std::size_t /*input*/, std::size_t ordinal) {
    const Expr column = ColumnAt(rows.schema(), ordinal);
    return column.type().kind == Kind::kNumeric ? Operand(node, rows.Rows(), column) : column;
  });
}

Rel KeepPickedColumns(NodeContext& node, const Rel& rows) {
  if (!node.Has(kPickedColumns)) return rows;
  std::vector<NamedExpr> columns;
  for (const ColumnName& name : node.Get(kPickedColumns))
    AddColumn(node, columns, PickColumn(node, rows, name), name.place);
  return rows.Select(columns);
}

void AddColumn(NodeContext& node, std::vector<NamedExpr>& columns, NamedExpr column, const Place& place) {
  // An input may bring names that differ only in case, but a node does not make any.
  const auto is_unchanged = [](const NamedExpr& named) { return named.value->result.name == named.name; };
  const auto clashes = [&](const NamedExpr& other) {
    return other.name == column.name ||
           (EqualsIgnoringCase(other.name, column.name) && !(is_unchanged(other) && is_unchanged(column)));
  };
  if (std::ranges::any_of(columns, clashes)) {
    node.Report(place, Message("node.repeated_column",
                               "The output would have two columns named {column}. Give one another name.",
                               Excerpt(column.name)));
  } else {
    columns.push_back(std::move(column));
  }
}

}  // namespace millrace
