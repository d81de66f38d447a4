#include "sql/row_order.h"

namespace millrace {

bool IsSorted(const Rel& rows) {
  return rows->op == Rel::Op::kSort ||
         (rows->inputs.size() == 1 && rows->op != Rel::Op::kAggregate && IsSorted(rows->inputs[0]));
}

Rel InOrder(const Rel& rows) {
  std::vector<NamedExpr> columns = rows.Columns();
  columns.push_back({"#row", RowNumber()});
  const Rel numbered = rows.Select(columns);
  return numbered.Where(Compare(numbered.At(rows.schema().size()), ">", IntegerLiteral(0))).Select(rows.Columns());
}

}  // namespace millrace
