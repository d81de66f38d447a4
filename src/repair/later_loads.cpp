#include "repair/later_loads.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <vector>

#include "audit/audit.h"
#include "base/text.h"
#include "load/keyed_rows.h"
#include "runner/comparison.h"
#include "sdk/incremental.h"
#include "store/pending_rejects.h"

namespace millrace::repair {
namespace {

// Whether the node may write that table. A name with a parameter may be any.
bool MayWrite(const Flow& flow, const FlowNode& node, const LoadRecord& load) {
  const std::string& table = node.traits.writes.table;
  return node.LoadsTable() && flow.ConnectionOf(node) == load.connection &&
         (table.empty() || table.find('$') != std::string::npos || EqualsIgnoringCase(table, load.target));
}

bool HasOwnLaterRun(RunStore& store, const RunRecord& original, const Flow& flow, const std::string& node) {
  const auto replaces = [](const FlowNode* write) { return write->traits.writes.replaces_rows; };
  const auto replaces_files = [](const FlowNode* input) {
    return Settings(*input->settings).Get(kIncremental).Get(kOnFileChange) == OnFileChange::kReplace;
  };
  const bool always_replaces = std::ranges::any_of(flow.WritesFedBy(node), replaces) ||
                               std::ranges::any_of(flow.IncrementalInputs(node), replaces_files);
  bool has_later = false;
  for (const RunRecord& run : store.Find({.flow = original.flow, .status = Status::kSuccess, .has_details = false})) {
    if (run.id <= original.id) break;
    if (run.trigger.replayed_run != 0) continue;
    has_later = true;
    if ((always_replaces || run.trigger.refreshes) && store.Get(run.id).value_or(run).RowsWritten() > 0) {
      throw Error::Invalid("replay.replaced_since",
                           "Run {later} has replaced the rows of run {run} since, and may have loaded these. Replay "
                           "the rejected rows of that run, or use --force.",
                           run.id, original.id);
    }
  }
  return has_later;
}

// The history does not say whether a load has emptied its table, so the flow's file must. One that has no file, such as
// a copy, may have.
bool ReplacesTable(const std::string& name, const LoadRecord& load, const Workspace& workspace,
                   const Registry& registry) {
  try {
    const Flow flow = Flow::Load(name, workspace.root, registry);
    return std::ranges::any_of(flow.nodes(), [&](const FlowNode& node) {
      return MayWrite(flow, node, load) && node.traits.writes.replaces_rows;
    });
  } catch (const Error&) {
    return true;
  }
}

// The tables that the node's rows would go to, as far as the flow or its first run tells.
std::vector<LoadRecord> TablesFedBy(const Flow& flow, const std::string& node, const RunRecord& original) {
  std::vector<LoadRecord> tables;
  for (const FlowNode* write : flow.WritesFedBy(node)) {
    const auto is_its = [&](const LoadRecord& load) { return MayWrite(flow, *write, load); };
    std::ranges::copy_if(original.loads, std::back_inserter(tables), is_its);
    if (std::ranges::none_of(original.loads, is_its))
      tables.push_back({.connection = flow.ConnectionOf(*write), .target = write->traits.writes.table});
  }
  return tables;
}

// For each of these columns of the replayed rows, a column of the write that comes from it alone, if there is one.
std::vector<std::size_t> ColumnsFrom(const std::vector<audit::ColumnOrigins>& written, const std::string& input,
                                     const std::set<std::string>& names) {
  std::map<std::string, std::size_t> by_name;
  for (std::size_t i = 0; i < written.size(); ++i) {
    const auto& origins = written[i].inputs;
    if (std::ranges::count(origins, input, &audit::InputColumn::node) != 1) continue;
    const std::string& name = std::ranges::find(origins, input, &audit::InputColumn::node)->column;
    if (names.contains(name) && (!by_name.contains(name) || written[i].column == name)) by_name[name] = i;
  }
  std::vector<std::size_t> ordinals;
  ordinals.reserve(by_name.size());
  for (const auto& entry : by_name) ordinals.push_back(entry.second);
  return ordinals;
}

}  // namespace

bool HasLaterLoad(RunStore& store, const RunRecord& original, const Flow& flow, const std::string& node,
                  const Workspace& workspace, const Registry& registry) {
  bool has_later = HasOwnLaterRun(store, original, flow, node);
  for (const LoadRecord& table : TablesFedBy(flow, node, original)) {
    for (const OtherWriter& other : OtherWritersSince(store, original, table)) {
      has_later = true;
      if (!other.has_started_afresh && !ReplacesTable(other.flow, table, workspace, registry)) continue;
      throw Error::Invalid("replay.replaced_by_other",
                           "Run {later} of flow {flow} may have replaced the rows of table {table} since run {run}. "
                           "Look at the target, and to add these rows all the same, use --force.",
                           other.last_run, Excerpt(other.flow), Excerpt(table.target), original.id);
    }
  }
  return has_later;
}

void RefuseLoadedRows(Evaluation& evaluation, const RowIdentity& identity) {
  Engine& engine = evaluation.engine();
  for (const Plan::Output& output : evaluation.plan().outputs) {
    const auto rows = evaluation.plan().rows.find(output.node);
    if (!output.table || output.write.request.MatchesByKey() || rows == evaluation.plan().rows.end()) continue;
    const std::vector<audit::ColumnOrigins> origins = audit::OriginsOf(evaluation, output.node);
    std::vector<std::size_t> compared = ColumnsFrom(origins, identity.input, identity.key);
    if (compared.empty() || compared.size() < identity.key.size())
      compared = ColumnsFrom(origins, identity.input, identity.unchanged);
    engine.Stage(rows->second);
    const Comparison both(output, rows->second, std::make_shared<BadRows>(output.node, OnError::kReject), engine);
    // With no column to compare, any row of the table may be one of these.
    const Rel alike = JoinByKey(engine, both.incoming(), compared, both.held(), compared, JoinKind::kSemi, true);
    const std::int64_t count = CountRows(engine, alike);
    if (count == 0) continue;
    Error error = Error::Failed(
        "replay.seems_loaded",
        "Of these rows, {count, number} may be in {table} already, where a later run may have brought them corrected "
        "from the source. Leave those out, or look at the target and use --force.",
        count, output.Describe());
    if (!compared.empty()) {
      const std::string example = FirstKey(engine, alike, compared, rows->second.schema());
      error = Error(ErrorKind::kFailed,
                    error.message().Then(Message("replay.loaded_example", "One has {values}.", example)));
    }
    throw Error(error.InNode(output.node));
  }
}

}  // namespace millrace::repair
