#include "sdk/columns.h"
#include "sdk/condition.h"

namespace millrace {
namespace {

constexpr Setting<ConnectionName> kConnection{
    .key = "connection", .help = "A connection of the workspace, or `mart`.", .required = true};
constexpr Setting<TableText> kTable{
    .key = "table", .help = "A table or view, as `name` or `schema.name`.", .required = true};
constexpr Setting<Condition> kWhere{
    .key = "where",
    .help = "Only the rows that match. It sees all of the table's columns, and has the engine's meaning."};

Rel Lower(NodeContext& node) {
  Connection& connection = node.ConnectToRead(node.Get(kConnection));
  const TableText table = node.Get(kTable);
  const std::string name = node.Expand(table.text, table.place);
  return KeepPickedColumns(node, node.Read(table.place, [&] { return connection.ReadTable(name); }, &kWhere));
}

}  // namespace

NodeType TableNode(const Registry& /*registry*/) {
  return {.name = "table",
          .role = Role::kInput,
          .summary = "Reads a table of a database or of the mart.",
          .settings = {kConnection, kTable, kPickedColumns, kWhere},
          .example = "{type: table, connection: shop, table: sales.orders, columns: [id, amount]}",
          .lower = Lower};
}

}  // namespace millrace
