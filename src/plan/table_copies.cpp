#include "plan/table_copies.h"

#include <fnmatch.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "base/text.h"
#include "sdk/read_options.h"

namespace millrace {
namespace {

std::string FullName(const BaseTable& table) { return table.name.schema + "." + table.name.name; }

bool Matches(const std::string& pattern, const std::string& name) {
  return pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

// A pattern reaches beyond the default schemas only by naming one. The tables come in the order of their names.
std::vector<BaseTable> Choose(std::vector<BaseTable> tables, const std::vector<std::string>& patterns,
                              std::vector<Message>& warnings) {
  std::erase_if(tables, [](const BaseTable& table) { return table.name.name.starts_with(kOwnPrefix); });
  std::map<std::pair<std::string, std::string>, BaseTable> chosen;
  std::vector<std::string> names;
  std::vector<std::string> elsewhere;
  for (const BaseTable& table : tables) names.push_back(table.is_visible ? table.name.name : FullName(table));
  for (const std::string& pattern : patterns) {
    bool has_matched = false;
    for (const BaseTable& table : tables) {
      const bool is_named = Matches(pattern, table.name.name);
      if (is_named && !table.is_visible) elsewhere.push_back(FullName(table));
      const bool is_named_in_full = pattern.find('.') != std::string::npos && Matches(pattern, FullName(table));
      if ((!is_named || !table.is_visible) && !is_named_in_full) continue;
      has_matched = true;
      chosen.emplace(std::pair(table.name.name, table.name.schema), table);
    }
    if (!has_matched) {
      throw Error(
          ErrorKind::kInvalid,
          Message("tables.no_match", "No table matches {pattern}.", Excerpt(pattern)).Then(Suggestion(pattern, names)));
    }
  }
  std::vector<BaseTable> result;
  std::set<std::string> taken;
  for (auto& [key, table] : chosen) {
    std::erase_if(table.heirs, [&](const TableName& heir) { return !chosen.contains({heir.name, heir.schema}); });
    result.push_back(table);
    taken.insert(FullName(table));
  }
  std::erase_if(elsewhere, [&](const std::string& name) { return taken.contains(name); });
  if (!elsewhere.empty()) {
    warnings.push_back(Message("tables.other_schemas",
                               "Left out {count, plural, one {# table} other {# tables}} of other schemas, such as "
                               "{example}. A pattern like 'schema.*' reads those.",
                               elsewhere.size(), Excerpt(elsewhere[0])));
  }
  return result;
}

// Whether it is an output whose table or file is named after the schema of the table in turn.
bool KeepsSchema(const FlowNode& node) {
  return (node.traits.writes.table + node.traits.writes.path).find("${table_schema}") != std::string::npos;
}

void RefuseSharedNames(const Flow& flow, const FlowNode& input, const std::vector<BaseTable>& tables) {
  const auto first = std::ranges::adjacent_find(tables, {}, [](const BaseTable& table) { return table.name.name; });
  const auto mixes = [](const FlowNode* node) { return node->Is(Role::kOutput) && !KeepsSchema(*node); };
  if (first == tables.end() || std::ranges::none_of(flow.Downstream(input.id), mixes)) return;
  throw Error::Invalid("tables.shared_name",
                       "The schemas {first} and {second} both have a table {table}, and the two would go to one "
                       "target. Read one schema at a time, or put {parameter} in the target's name.",
                       Excerpt(first->name.schema), Excerpt(std::next(first)->name.schema), Excerpt(first->name.name),
                       "${table_schema}");
}

void RefuseSchemasInPaths(const Flow& flow, const FlowNode& input, const std::vector<BaseTable>& tables) {
  const auto names_file = [](const FlowNode* node) { return KeepsSchema(*node) && !node->LoadsTable(); };
  if (std::ranges::none_of(flow.Downstream(input.id), names_file)) return;
  for (const BaseTable& table : tables) {
    const std::string& schema = table.name.schema;
    if (schema.find('/') != std::string::npos || schema == "..")
      throw Error::Invalid("tables.schema_unfit_for_path", "The schema {schema} cannot give a file its name.",
                           Excerpt(schema));
  }
}

// Tells the copies of the nodes in `branch` what the name of each one's table does not.
void DescribeCopies(Flow& flow, const std::set<std::string>& branch, const std::vector<BaseTable>& tables) {
  std::map<std::string, const BaseTable*> by_name;
  for (const BaseTable& table : tables) by_name[table.name.Sql()] = &table;
  for (const std::string& id : flow.Ids()) {
    FlowNode& node = flow.Change(id);
    if (!node.table || !branch.contains(node.origin)) continue;
    const BaseTable& table = *by_name.at(node.table->Sql());
    node.heirs_read_apart = table.heirs;
    const bool is_default = table.is_visible && !table.is_later_on_path;
    if (KeepsSchema(node)) node.parameters["table_schema"] = Value::Text(is_default ? "" : table.name.schema);
  }
}

void RequireOwnOutputs(const Flow& flow, const FlowNode& input, std::size_t table_count) {
  for (const FlowNode* node : flow.Downstream(input.id)) {
    if (node->table)
      throw Error::Invalid("tables.fed_twice", "Node '{node}' is already fed by another input with 'tables'.",
                           node->origin);
    const std::string& path = node->traits.writes.path;
    if (table_count > 1 && !path.empty() && path.find("${table}") == std::string::npos) {
      throw Error::Invalid(
          "tables.one_file",
          "{count, number} tables match, and each would replace the file {file}. Put {parameter} in its name.",
          table_count, Excerpt(path), "${table}");
    }
  }
}

}  // namespace

Flow CopyBranches(const Flow& flow, Connections& connections, const Parameters& parameters) {
  Flow copied = flow;
  for (const FlowNode& node : flow.nodes()) {
    const Settings settings(*node.settings);
    if (!node.Is(Role::kInput) || !node.can_be_lowered || !settings.Has(kTables)) continue;
    try {
      std::vector<std::string> patterns = settings.Get(kTables);
      for (std::string& pattern : patterns) pattern = parameters.Expand(pattern);
      std::vector<Message> warnings;
      const auto tables = Choose(
          connections.ToRead(settings.Get(kSourceConnection).text, *node.rights).Require<TableFacet>().BaseTables(),
          patterns, warnings);
      RequireOwnOutputs(copied, node, tables.size());
      RefuseSharedNames(copied, node, tables);
      RefuseSchemasInPaths(copied, node, tables);
      std::vector<TableName> names;
      for (const BaseTable& table : tables) names.push_back(table.name);
      std::set<std::string> branch;
      for (const FlowNode* member : copied.Downstream(node.id)) branch.insert(member->origin);
      copied.CopyBranch(node.id, names);
      DescribeCopies(copied, branch, tables);
      for (const Message& message : warnings) copied.Warn({node.id, message});
    } catch (Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
      copied.Refuse(error.InNode(node.id).About(std::string(kTables.key)));
    }
  }
  return copied;
}

}  // namespace millrace
