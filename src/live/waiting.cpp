#include "live/waiting.h"

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/ordinals.h"

namespace millrace::live {
namespace {

Expr WithSidesSwapped(const Expr& value) {
  Expr::Node node = *value.operator->();
  if (node.side != Side::kOnly) node.side = node.side == Side::kLeft ? Side::kRight : Side::kLeft;
  for (Expr& argument : node.arguments) argument = WithSidesSwapped(argument);
  return Expr(std::move(node));
}

Rel Unmatched(const Rel& join, std::size_t side, const Changes& own) {
  const Expr& written = join->expressions.back();
  const Expr condition = WithPlaces(side == 0 ? written : WithSidesSwapped(written), [&](const Expr& column) {
    return column->side == Side::kLeft ? own.places.at(column->index) : column->index;
  });
  std::vector<NamedExpr> columns = own.rows.Columns();
  for (NamedExpr& column : columns) column.value = OnSide(column.value, Side::kLeft);
  return Rel::Join(own.rows, join->inputs[1 - side], JoinKind::kAnti, condition, columns);
}

}  // namespace

Changes WithWaitingRows(Context& context, const StateName& name, const Rel& join, const StepInput& input,
                        const Wait& wait) {
  const Environment& environment = context.host().environment;
  Changes changes = input.changes;
  const std::vector<std::string> names = StoredNames(input.rows.schema());
  std::vector<NamedExpr> columns;
  for (const std::size_t ordinal : input.needed) {
    changes.places[ordinal] = columns.size();
    columns.push_back({names[ordinal], input.changes.Mapped(input.rows.At(ordinal))});
  }
  const std::size_t since = columns.size();
  columns.push_back({"#waiting since", IntegerLiteral(environment.now)});
  KeptTable::Definition definition;
  for (const auto& [own_name, value] : columns) definition.columns.push_back({own_name, value.type()});
  columns.push_back({"#origin", changes.rows.At(changes.origin)});
  changes.rows = changes.rows.Select(columns);
  changes.origin = since + 1;
  changes.order.reset();

  std::optional<KeptTable> table;
  if (context.Has(name)) {
    table.emplace(context, name, definition);
    const Rel waiting = table->Scan(table->RowsLeftBy(changes));
    if (waiting->op != Rel::Op::kEmpty) changes.rows = Rel::Union({changes.rows, waiting});
    changes.has_rows = changes.has_rows || waiting->op != Rel::Op::kEmpty;
  }
  context.engine().Stage(changes.rows);

  const std::shared_ptr<Sorter> rows = context.NewSorter();
  std::int64_t given_up = 0;
  const std::vector<std::size_t> places = OrdinalsFrom(0, changes.origin);
  context.ForEachRow(Unmatched(join, wait.side, changes), [&](const Batch& batch, std::size_t row) {
    if (batch.columns[since].Get<Micros>(row) <= wait.given_up_by) return static_cast<void>(++given_up);
    KeptTable& kept = table ? *table : table.emplace(context, name, definition);
    rows->Add(batch.columns.back().Text(row), kept.Encode(batch, row, places));
  });
  rows->Finish();
  if (table) table->Update(rows, Sorter(environment.ScratchFolder()), true);
  if (given_up > 0) wait.on_giving_up(given_up);

  // A row that goes on late must not replace those of its origin that went on before it.
  const Expr origin = JoinedKeys(changes.rows.At(changes.origin), KeyLiteral(wait.step));
  changes.rows = With(changes.rows, {origin});
  ++changes.origin;
  return changes;
}

}  // namespace millrace::live
