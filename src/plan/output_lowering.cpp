#include "plan/output_lowering.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "base/text.h"
#include "plan/cursor_needs.h"
#include "plan/export_clashes.h"
#include "plan/other_writers.h"

namespace millrace {

FileLocation OutputLowering::Resolve(const PathText& path) {
  FileLocation file = ResolvePath(path);
  const Path& workspace = environment().workspace;
  if (const auto upload = UploadName(workspace, file.path);
      upload && (IsScriptName(*upload) || IsScriptName(file.path.filename()))) {
    Refuse(path.place,
           Message("export.script_name",
                   "A .js or .py file under files/ can be run as a script. Give the export another ending."));
  }
  resolved_file_ = file;
  return file;
}

Connection& OutputLowering::Connect(const ConnectionName& name) {
  const bool is_default = name.text.empty();
  written_connection_ = is_default ? pass_.flow.default_output().text : name.text;
  const Place where = is_default ? Place{place().line, place().path + ".default_output"} : name.place;
  Connections& connections = pass_.resources.connections;
  return *At(where, [&] {
    return checks_target() ? &connections.ToWrite(written_connection_, *node_.rights)
                           : &connections.ToRead(written_connection_, *node_.rights);
  });
}

void OutputLowering::WriteTo(const Place& place, std::unique_ptr<Sink> file) {
  const NamedFiles& files =
      pass_.files ? *pass_.files : pass_.files.emplace(pass_.flow, pass_.resources.parameters, environment());
  const Message clash = files.ClashOf(node_, resolved_file_, file->HasParts());
  if (!clash.empty()) Refuse(place, clash);
  AddOutput(place, {.node = node_.id, .file = std::move(file)});
}

void OutputLowering::WriteTo(const Place& place, std::shared_ptr<Table> table, OnEmpty on_empty) {
  TableWrite write{table->request()};
  AddOutput(place, {.node = node_.id,
                    .table = std::move(table),
                    .write = std::move(write),
                    .on_empty = on_empty,
                    .connection = written_connection_});
}

void OutputLowering::AddOutput(const Place& place, Plan::Output output) {
  const bool replaces = output.file || output.write.request.Replaces() || pass_.feeds.Rebuilds(node_.id);
  std::vector<std::size_t>& alike = pass_.outputs[output.Identity()];
  for (std::size_t i = 0; replaces && i < alike.size(); ++i) {
    const Plan::Output& earlier = plan_.outputs[alike[i]];
    if (output.file && earlier.file && output.file->Join(*earlier.file)) continue;
    Report(place,
           Message("plan.replaces_other_output",
                   "This would replace what node '{node}' writes to {target}. To keep both, put a union before one "
                   "output, or let only the first write have 'existing'.",
                   earlier.node, output.Describe()));
  }
  sink_place_ = place;
  alike.push_back(plan_.outputs.size());
  plan_.outputs.push_back(std::move(output));
}

void OutputLowering::RequireAcceleratedJoins(const Place& place) {
  bool has_join = false;
  for (const FlowNode* node : pass_.flow.Upstream({node_.id})) {
    const auto join = plan_.joins.find(node->id);
    if (join == plan_.joins.end()) continue;
    has_join = true;
    if (join->second.is_accelerated) continue;
    Report(place,
           Message("plan.join_not_accelerated",
                   "Join '{node}' {method}. Write both sides with the same 'shard' on the join's keys, or one with "
                   "'dimension: true', and read them with table nodes that feed nothing else.",
                   node->origin, join->second.description));
  }
  if (!has_join)
    Report(place,
           Message("plan.no_join_to_accelerate", "No join node feeds this write, so there is nothing to accelerate."));
}

void OutputLowering::WarnOfPartialTotals(const WriteRequest& request) {
  if (!request.MatchesByKey() || KeepsDeliveredRows(pass_.flow, node_)) return;
  for (const FlowNode* node : pass_.flow.Upstream({node_.id})) {
    if (node->traits.row_use != RowUse::kSummarises || pass_.flow.IncrementalInputs(node->id).empty()) continue;
    Warn(Message("plan.partial_totals",
                 "The {type} in node '{node}' sees only the new rows of an incremental input, so the totals that this "
                 "upserts are "
                 "partial and replace the whole ones. Load the rows first, and total the loaded table.",
                 node->type->name, node->origin));
  }
}

void OutputLowering::WarnOfOtherWriters(const WriteRequest& request) {
  const std::string& table = request.table;
  const auto [known, is_new] = pass_.resources.other_writers.try_emplace(table);
  if (is_new) known->second = OtherWritersOf(table, pass_.flow.name(), environment().workspace, registry());
  std::vector<std::string> flows = known->second;
  if (flows.empty()) return;
  constexpr std::size_t kMostShown = 3;
  const std::size_t count = flows.size();
  flows.resize(std::min(count, kMostShown));
  for (std::string& flow : flows) flow = Excerpt(flow);
  const Message warning(
      "plan.other_writers",
      "Another flow also writes table {table} of the mart: {flows}{more, plural, =0 {} other { and # more}}.",
      Excerpt(table), Join(flows), count - flows.size());
  Warn(request.Replaces() ? warning.Then(Message("plan.replaces_other_writers", "This write replaces its rows too."))
                          : warning);
}

void OutputLowering::Finish(const Rel& rows) {
  Plan::Output& output = plan_.outputs.back();
  for (const FlowNode* node : pass_.flow.Upstream({node_.id})) {
    // After a mistake upstream the columns are a guess, and not worth comparing with the target's.
    const auto is_its = [&](const Problem& problem) {
      return problem.node == node->id || problem.node == node->origin;
    };
    if (std::ranges::any_of(plan_.problems, is_its)) return;
    if (node->Is(Role::kInput) && node->dataset_scope.empty())
      output.inputs.push_back(pass_.inputs.at(pass_.VariantOf(node->id, target_)));
  }
  At(sink_place_, [&] { output.table ? FinishWrite(output, rows) : output.file->Check(rows.schema()); });
}

}  // namespace millrace
