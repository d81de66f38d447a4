#include "base/text.h"
#include "cli/builtins.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/table.h"
#include "runner/access.h"
#include "runner/datasets.h"

namespace millrace::cli {
namespace {

std::string FieldsTable(const std::vector<DatasetField>& fields) {
  Table table({{"field", "type", "source type", "hidden", "description"}}, std::vector<bool>(5));
  for (const DatasetField& field : fields)
    table.Add({field.name, field.type ? TypeName(*field.type) : "", field.source_type, field.is_hidden ? "yes" : "",
               field.description});
  return table.Take();
}

std::string SyncSummary(const SyncResult& result, bool is_first) {
  const FieldChanges& changes = result.changes;
  std::string text;
  for (const std::string& name : is_first ? std::vector<std::string>() : changes.added)
    text += fmt::format("Added {}, hidden.\n", Excerpt(name));
  if (result.needs_refresh)
    text +=
        "The rows that are already in the copy get their values for new fields only from a run with --full-refresh.\n";
  for (const std::string& name : changes.removed) text += fmt::format("Removed {}.\n", Excerpt(name));
  for (const auto& [name, from, to] : changes.retyped)
    text += fmt::format("The source of {} has changed from {} to {}.\n", Excerpt(name), Printable(from), Printable(to));
  for (const auto& [flow, problems] : result.affected) {
    text += fmt::format("This affects the flow {}:\n", Excerpt(flow));
    for (const Problem& problem : problems) text += "  " + problem.Describe() + "\n";
  }
  return FieldsTable(changes.fields) + (text.empty() && !is_first ? "No field was added, removed or retyped.\n" : text);
}

}  // namespace

int DatasetSyncCommand(const Arguments& arguments) {
  const Registry registry = Builtins();
  const Workspace workspace = OpenWorkspace(arguments.workspace);
  const Flow flow = Flow::Load(arguments.flow, workspace.root, registry);
  const SyncResult result =
      SyncDataset(flow, workspace, registry, {arguments.parameters, arguments.now, arguments.stop}, true);
  Print(arguments.json ? SyncJson(result) + "\n" : SyncSummary(result, !DatasetOf(flow).fields));
  return 0;
}

int DatasetShowCommand(const Arguments& arguments) {
  const Registry registry = Builtins();
  const Flow flow = Flow::Load(arguments.flow, Workspace::Load(arguments.workspace).root, registry);
  const Dataset& dataset = DatasetOf(flow);
  const std::string place = dataset.is_imported
                                ? fmt::format("imported into table {} of connection {}", Excerpt(dataset.StoreTable()),
                                              Excerpt(dataset.StoreConnection()))
                                : "read live";
  const std::string fields =
      dataset.fields ? FieldsTable(*dataset.fields) : "It has never been synced, so readers get every column.\n";
  Print(arguments.json ? DatasetJson(dataset) + "\n"
                       : fmt::format("Dataset {} is node {}, {}.\n{}", Excerpt(dataset.name),
                                     Excerpt(dataset.from.text), place, fields));
  return 0;
}

}  // namespace millrace::cli
