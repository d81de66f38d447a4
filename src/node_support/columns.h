#pragma once

#include <string>
#include <vector>

#include "sdk/node.h"

// What nodes do with the columns that their settings name.
namespace millrace {

class Projection;

inline constexpr Setting<ColumnName> kColumn{.key = "column", .help = "A column of the input.", .required = true};
inline constexpr Setting<NewName> kAs{.key = "as", .help = "Its name in the output.", .ui = {.title = "Rename to"}};
inline constexpr Setting<std::vector<ColumnName>> kPickedColumns{
    .key = "columns", .help = "Only these columns, in this order.", .least = 1, .ui = {.widget = Widget::kColumnList}};

// A column that is written as `name`, or as `{column, as}`.
using RenamedColumn = Shorthand<kColumn, kAs>;

// Finds a column by name. After reporting a wrong name, it returns the likeliest column, or else NULL under that name.
NamedExpr PickColumn(NodeContext& node, const Rel& rows, const ColumnName& name);
NamedExpr PickColumn(NodeContext& node, const Rel& rows, const RenamedColumn& column);

// Returns `column` of `rows` ready to be compared or computed with. Numeric text becomes the narrowest decimal that
// holds its values, for which the node asks for data.
Expr Operand(NodeContext& node, const Rel& rows, const Expr& column);

// Returns the rows with each column that `sql` may mention as an Operand.
Rel WithOperands(NodeContext& node, const Rel& rows, const std::string& sql);

// The first `count` columns of `rows`, marked as values that this node copies into several rows.
std::vector<NamedExpr> RepeatedColumns(NodeContext& node, const Rel& rows, std::size_t count);

// Compiles a user's SQL expression over one input, or over the two of a join. After a mistake it is NULL.
Expr CompileSql(NodeContext& node, const Expression& expression, const std::vector<Rel>& inputs);
Expr CompileSql(NodeContext& node, const Expression& expression, Projection& rows);

// Returns the rows with only the columns of the `columns` setting, if the node has it.
Rel KeepPickedColumns(NodeContext& node, const Rel& rows);

// Appends a column to a node's output, or reports that its name is taken.
void AddColumn(NodeContext& node, std::vector<NamedExpr>& columns, NamedExpr column, const Place& place);

}  // namespace millrace
