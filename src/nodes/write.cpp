#include "sdk/condition.h"

namespace millrace {
namespace {

enum class Mode : std::uint8_t { kInsert };
std::vector<std::string> Choices(Mode /*tag*/) { return {"insert"}; }

constexpr Setting<ConnectionName> kConnection{
    .key = "connection",
    .help = "A connection with `output: true`. By default the flow's `default_output`, or `mart`."};
constexpr Setting<TableText> kTable{
    .key = "table", .help = "The table, as `name` or `schema.name`. It is created if it is missing.", .required = true};
constexpr Setting<Existing> kExisting{
    .key = "existing",
    .help =
        "`keep` adds to the table's rows, `truncate` replaces them, and `rebuild` replaces the table with one that "
        "has the input's columns.",
    .fallback = Existing::kKeep};
constexpr Setting<Mode> kMode{.key = "mode", .help = "How the rows go in.", .fallback = Mode::kInsert};
constexpr Setting<Condition> kWhere{.key = "where", .help = "Write only the rows that match."};
constexpr Setting<OnEmpty> kOnEmpty{
    .key = "on_empty",
    .help =
        "What to do when every input upstream has no rows at all, before any filter. `skip` leaves the table alone.",
    .fallback = OnEmpty::kSkip};

Rel Lower(NodeContext& node) {
  const TableText table = node.Get(kTable);
  const WriteRequest request{node.Expand(table.text, table.place), node.Get(kExisting)};
  node.WriteTo(table.place, node.ConnectToWrite(node.Get(kConnection)).Write(request), node.Get(kOnEmpty));
  return KeepMatching(node, kWhere, node.Input());
}

}  // namespace

NodeType WriteNode(const Registry& /*registry*/) {
  return {.name = "write",
          .role = Role::kOutput,
          .summary =
              "Loads a table of a database or of the mart. Columns are matched by name: a new one is added to the "
              "table, and one that the input lacks gets its default.",
          .settings = {kInput, kConnection, kTable, kExisting, kMode, kWhere, kOnEmpty},
          .example = "{type: write, input: totals, connection: warehouse, table: totals, existing: truncate}",
          .lower = Lower};
}

}  // namespace millrace
