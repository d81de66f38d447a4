#include "runner/seen_schemas.h"

#include <algorithm>
#include <filesystem>

#include "base/digest.h"
#include "base/schema_json.h"
#include "flow/documents.h"
#include "load/table_fit.h"

namespace millrace {
namespace {

constexpr std::string_view kSeenStart = R"({"version":1,"columns":)";

Path SeenPath(const Workspace& workspace, const std::string& key) {
  return workspace.StateFolder() / "schemas" / (key + ".json");
}

std::string Spelled(const Document& value) {
  std::string text = fmt::format("{}:{}{}:{}[", value.key.size(), value.key, value.text.size(), value.text);
  for (const Document& item : value.items) text += Spelled(item);
  return text + "]";
}

// A file that is lost in a crash is written again by the next run, so it is not synced.
void KeepSchema(const Workspace& workspace, const std::string& key, const Schema& schema) {
  const Path path = SeenPath(workspace, key);
  const std::string text = fmt::format("{}{}}}", kSeenStart, SchemaToJson(schema));
  if (IsBlank(schema) || (std::filesystem::exists(path) && ReadFile(path) == text)) return;
  std::filesystem::create_directory(workspace.MakeStateFolder() / "schemas");
  ReplaceFileUnsynced(path, text);
}

void KeepWritten(const Evaluation& evaluation, const Plan::Output& output) {
  const auto rows = evaluation.plan().rows.find(output.node);
  if (!output.table || rows == evaluation.plan().rows.end()) return;
  const std::string key =
      SourceKey(Asset{Asset::Kind::kTable, output.connection, output.write.request.table}.Resolved({}));
  const auto earlier = output.write.request.Rebuilds() ? std::nullopt : SeenSchema(evaluation.workspace(), key);
  KeepSchema(evaluation.workspace(), key, WithColumnsOf(earlier.value_or(Schema()), rows->second.schema()));
}

}  // namespace

Schema WithColumnsOf(Schema table, const Schema& written) {
  for (const Column& column : written) {
    if (!FindColumn(table, column.name))
      table.push_back({.name = column.name, .type = column.type, .inferred = column.inferred});
  }
  return table;
}

std::string SourceKey(const Asset& table) { return Digest(table.Text()); }

std::string SourceKey(const FlowNode& input, const Parameters& parameters) {
  if (input.table || !input.traits.reads.table.text.empty())
    return SourceKey(AssetsReadBy(input).at(0).Resolved(input.ParametersOver(parameters)));
  Document settings = documents::Without(
      *input.settings, {"label", "note", "sample", "incremental", "changes", "on_error", "max_rejects"});
  settings.key.clear();
  return Digest(Spelled(settings));
}

std::optional<Schema> SeenSchema(const Workspace& workspace, const std::string& key) {
  const Path path = SeenPath(workspace, key);
  if (std::error_code error; !std::filesystem::exists(path, error)) return std::nullopt;
  const std::string text = ReadFile(path);
  if (!text.starts_with(kSeenStart)) return std::nullopt;
  return SchemaFromJson(std::string_view(text).substr(kSeenStart.size(), text.size() - kSeenStart.size() - 1));
}

const Schema* SourceSchema(const Plan& plan, const std::string& input) {
  const auto found = std::ranges::find(plan.inputs, input, &Plan::Input::node);
  return found == plan.inputs.end() || found->source == nullptr ? nullptr : &found->unfiltered.schema();
}

void RecordSeenSchemas(const Evaluation& evaluation, bool has_loaded) {
  const Plan& plan = evaluation.plan();
  try {
    for (const Plan::Input& input : plan.inputs) {
      const FlowNode& node = evaluation.flow().Node(input.node);
      // A check leaves a workspace of plain files as it is.
      const bool is_kept =
          has_loaded ? !node.traits.reads.path.empty() : node.traits.reads.path.find("://") != std::string::npos;
      if (input.source != nullptr && (is_kept || !node.traits.reads.connection.empty()))
        KeepSchema(evaluation.workspace(), SourceKey(node, evaluation.parameters()), input.unfiltered.schema());
    }
    for (const Plan::Output& output : plan.outputs) {
      if (has_loaded) KeepWritten(evaluation, output);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the workspace may be read-only or full.
  }
}

}  // namespace millrace
