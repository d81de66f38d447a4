#include "sdk/converted.h"

#include "sdk/bad_rows.h"
#include "sdk/intake.h"

namespace millrace {

Rel ConvertedRows(NodeContext& node, const Rel& rows, const std::vector<Type>& types) {
  std::vector<NamedExpr> columns = rows.Columns();
  std::vector<Intake> intakes;
  bool may_be_bad = false;
  for (NamedExpr& column : columns) {
    const Type type = intakes.size() < types.size() ? types[intakes.size()] : column.value.type();
    column.value = UnpaddedFor(column.value, type);
    may_be_bad = may_be_bad || Convert(column.value, type, nullptr)->op == Expr::Op::kConvert;
    intakes.push_back({type});
  }
  const OnError on_error = node.Get(kOnError);
  if (may_be_bad && on_error != OnError::kSetNull)
    return Admit(rows.Select(columns), intakes, node.bad_rows(), node.evaluator());
  for (std::size_t i = 0; i < columns.size(); ++i)
    columns[i].value = node.Convert(columns[i].value, intakes[i].type, columns[i].name, OnError::kSetNull);
  return rows.Select(columns);
}

}  // namespace millrace
