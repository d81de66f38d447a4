#include <algorithm>

#include "sdk/columns.h"
#include "sdk/computed.h"
#include "sdk/condition.h"

namespace millrace::select_node {
namespace {

constexpr Setting<ColumnName> kSource{.key = "column", .help = "A column of the input."};
constexpr Setting<Expression> kExpr{.key = "expr", .help = "Or an expression over the input, which needs `as`."};
constexpr Setting<Type> kType{.key = "type",
                              .help = "Convert to this. A value that does not convert becomes NULL, with a warning."};
using Item = Shorthand<kSource, kExpr, kAs, kType>;

constexpr Setting<bool> kAllColumns{
    .key = "all_columns", .help = "Start with all of the input's columns.", .fallback = false};
constexpr Setting<std::vector<Item>> kColumns{.key = "columns", .help = "The columns to give, in order."};
constexpr Setting<Condition> kWhere{
    .key = "where",
    .help = "Keep only the rows that match. It sees the new columns, and those of the input that they do not hide."};

// `carrier` has the input's columns, and gains one for each expression in JavaScript.
NamedExpr ColumnOf(NodeContext& node, const Rel& rows, Rel& carrier, const Item& item) {
  if (item.has_main() == item.Has(kExpr)) node.Refuse(item.place(), "Give either 'column' or 'expr'.");
  if (item.Has(kExpr) && !item.Has(kAs)) node.Refuse(item.place(), "An expression needs a name: add 'as'.");
  NamedExpr column =
      item.has_main() ? PickColumn(node, rows, item.main()) : NamedExpr{"", Compute(node, carrier, item.Get(kExpr))};
  if (item.Has(kAs)) column.name = item.Get(kAs).text;
  if (item.Has(kType)) {
    column.value = WithOrigin(node.Convert(column.value, item.Get(kType), column.name, OnError::kSetNull), false, {});
  }
  return column;
}

Rel Lower(NodeContext& node) {
  if (!node.Get(kAllColumns) && node.Get(kColumns).empty()) {
    node.Refuse(node.PlaceOf(kColumns), "Nothing is selected. List 'columns', or set 'all_columns: true'.");
  }
  const Rel rows = node.Input();
  Rel carrier = rows;
  std::vector<NamedExpr> columns = node.Get(kAllColumns) ? rows.Columns() : std::vector<NamedExpr>();
  for (const Item& item : node.Get(kColumns))
    AddColumn(node, columns, ColumnOf(node, rows, carrier, item), item.place());
  if (!node.Has(kWhere)) return carrier.Select(columns);

  std::vector<NamedExpr> visible = columns;
  for (const NamedExpr& column : rows.Columns()) {
    if (std::ranges::count(columns, column.name, &NamedExpr::name) == 0) visible.push_back(column);
  }
  const Rel matching = KeepMatching(node, kWhere, carrier.Select(visible));
  for (std::size_t i = 0; i < columns.size(); ++i) columns[i].value = matching.At(i);
  return matching.Select(columns);
}

}  // namespace

NodeType Declare(const Registry& /*registry*/) {
  return {.name = "select",
          .summary = "Picks, renames, converts and computes columns. A repeated name is an error.",
          .settings = {kInput, kAllColumns, kColumns, kWhere},
          .example = R"({type: select, input: orders, columns: [id, {expr: "price * quantity", as: total}]})",
          .lower = Lower};
}

}  // namespace millrace::select_node
