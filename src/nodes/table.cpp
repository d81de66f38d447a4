#include "sdk/columns.h"
#include "sdk/condition.h"
#include "sdk/node.h"

namespace millrace::table_node {
namespace {

constexpr Setting<TableText> kTable{.key = "table", .help = "A table or view, as `name` or `schema.name`."};
constexpr Setting<Condition> kWhere{
    .key = "where",
    .help = "Only the rows that match. It sees all of the table's columns, and has the engine's meaning."};

Rel Lower(NodeContext& node) {
  if (node.Has(kTable) == node.Has(kTables)) node.Refuse(node.PlaceOf(kTable), "Give either 'table' or 'tables'.");
  Connection& connection = node.ConnectToRead(node.Get(kSourceConnection));
  const auto& in_turn = node.branch_table();
  const std::string name = in_turn ? in_turn->Text() : node.Expand(node.Get(kTable).text, node.PlaceOf(kTable));
  const auto open = [&] { return connection.ReadTable(name, node.PagingWanted()); };
  return KeepPickedColumns(node, node.Read(in_turn ? node.PlaceOf(kTables) : node.PlaceOf(kTable), open, &kWhere));
}

}  // namespace

NodeType Declare(const Registry& /*registry*/) {
  return {.name = "table",
          .role = Role::kInput,
          .summary = "Reads a table of a database or of the mart, or each of several in turn.",
          .settings = {kSourceConnection, kTable, kTables, kPickedColumns, kWhere, kPageSize, kPageKey},
          .example = "{type: table, connection: shop, table: sales.orders, columns: [id, amount]}",
          .lower = Lower};
}

}  // namespace millrace::table_node
