#include "runner/expected_tables.h"

#include <map>

#include "sdk/many_tables.h"

namespace millrace {
namespace {

// A wrong name only costs a round trip, when the right one is asked for.
std::string TableUsedBy(const FlowNode& node, const Parameters& of_flow) {
  if (!node.LoadsTable() && node.table) return node.table->Text();
  const Parameters parameters = node.ParametersOver(of_flow);
  if (!node.LoadsTable()) return parameters.Expand(node.traits.reads.table.text);
  const TableName written = TableName::Parse(node.traits.writes.table);
  return TableName{parameters.Expand(written.schema), parameters.Expand(written.name)}.Text();
}

}  // namespace

void AnnounceTables(const Flow& flow, const std::vector<std::string>& targets, const Parameters& parameters,
                    Connections& connections) {
  std::map<CatalogReader*, std::vector<std::string>> tables;
  for (const FlowNode* node : flow.Upstream(targets)) {
    const std::string& connection = flow.ConnectionOf(*node);
    if (!node->can_be_lowered || connection.empty() || connection == kMartName) continue;
    try {
      node->rights->RequireConnection(connection);
      auto* const reader = dynamic_cast<CatalogReader*>(connections.ToRead(connection, {}).Find<TableFacet>());
      if (reader == nullptr) continue;
      if (std::string table = TableUsedBy(*node, parameters); !table.empty())
        tables[reader].push_back(std::move(table));
    } catch (const Error&) {
      continue;
    }
  }
  for (const auto& [reader, names] : tables) reader->ExpectTables(names);
}

}  // namespace millrace
