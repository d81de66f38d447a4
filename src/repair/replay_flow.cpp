#include "repair/replay_flow.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "flow/documents.h"
#include "offline/stand_ins.h"
#include "plan/connections.h"
#include "plan/cursor_needs.h"
#include "sdk/incremental.h"

namespace millrace::repair {
namespace {

using documents::Mapping;
using documents::Text;

[[noreturn]] void RefuseReplay(const Message& reason) {
  throw Error(ErrorKind::kInvalid,
              reason.Then(Message("replay.instead", "Correct the rows in their source, and run the flow again.")));
}

// Has the setting at `place`, or its items, name the node `to` in place of `from`.
void Repoint(Document& value, const Place& place, const std::string& from, const std::string& to) {
  if (value.place.path == place.path && value.text == from) value.text = to;
  for (Document& item : value.items) Repoint(item, place, from, to);
}

class ReplayRouter {
 public:
  ReplayRouter(Flow& flow, const Workspace& workspace, const Registry& registry)
      : flow_(flow), workspace_(workspace), registry_(registry) {}

  std::string Route(const ReplayedRows& replayed) {
    std::vector<std::string> writes;
    for (const FlowNode* node : flow_.Downstream(replayed.node)) {
      reached_.insert(node->id);
      if (WaitsForMatches(flow_, *node))
        RefuseReplay(Message("replay.waits", "Node {node} keeps rows until their match arrives, and a replay cannot.",
                             Excerpt(node->id)));
      if (node->LoadsTable()) writes.push_back(node->id);
      if (!node->traits.writes.path.empty())
        flow_.Warn({replayed.node, Message("replay.export_stays",
                                           "An export is written whole, so node {node} does not get the replayed rows.",
                                           Excerpt(node->id))});
    }
    if (writes.empty())
      RefuseReplay(Message("replay.no_write",
                           "The rows of node {node} reach no write, and a replay cannot add to an export.",
                           Excerpt(replayed.node)));
    std::vector<std::string> involved;
    for (const FlowNode* node : flow_.Upstream(writes)) involved.push_back(node->id);
    for (const std::string& id : involved) {
      if (flow_.Node(id).Is(Role::kInput)) ReadWhole(id);
      if (reached_.contains(id) && id != replayed.node) PassThrough(id);
    }
    for (const std::string& id : writes) AddOnly(id, replayed.may_be_stale);
    return Enter(replayed);
  }

 private:
  // A replay moves no cursor, and the other side of a join needs all of its rows.
  void ReadWhole(const std::string& input) {
    if (!flow_.ChangingInputs(input).empty())
      RefuseReplay(Message("replay.changes", "Node {node} follows changes, and a replay could overwrite a later one.",
                           Excerpt(input)));
    if (Settings(*flow_.Node(input).settings).Has(kIncremental))
      flow_.Revise(input, offline::WithoutFeed(*flow_.Node(input).settings));
  }

  void PassThrough(const std::string& id) {
    const FlowNode& node = flow_.Node(id);
    const std::vector<NodeName> inputs = node.inputs;
    const auto is_reached = [&](const NodeName& input) { return reached_.contains(input.text); };
    const RowUse use = node.traits.row_use;
    // The rows of a join's first side are the only ones whose absence has changed no other row.
    const bool leads = use == RowUse::kMatches && is_reached(inputs[0]) &&
                       std::ranges::count_if(inputs, is_reached) == 1 &&
                       !IsOneOf(node.settings->TextAt("how"), {"right", "full"});
    if (!node.forwards && use != RowUse::kRowByRow && use != RowUse::kConcatenates && !leads) {
      RefuseReplay(Message("replay.needs_all_rows",
                           "The {type} in node {node} needs all rows, so these cannot be added by themselves.",
                           node.type->name, Excerpt(id)));
    }
    for (std::size_t i = 0; use == RowUse::kConcatenates && i < inputs.size(); ++i) {
      if (is_reached(inputs[i])) continue;
      const std::string name = flow_.Node(inputs[i].text).origin.substr(flow_.Node(id).scope.size());
      Interpose(id, i, {Text("type", "filter"), Text("input", name), Text("where", "false")}, {inputs[i]});
    }
  }

  // Puts a new node in place of the node's input with that index, and returns its id.
  std::string Interpose(const std::string& id, std::size_t index, std::vector<Document> settings,
                        std::vector<NodeName> inputs) {
    const FlowNode reader = flow_.Node(id);
    const std::string own = fmt::format("{} (replay {})", id, index + 1);
    const Document document = Mapping(own, std::move(settings));
    const auto type = std::ranges::find(registry_.nodes, document.TextAt("type"), &NodeType::name);
    flow_.Insert({.id = own,
                  .type = &*type,
                  .inputs = std::move(inputs),
                  .scope = reader.scope,
                  .file = reader.file,
                  .rights = reader.rights},
                 document);
    Document revised = *reader.settings;
    const NodeName& old = reader.inputs.at(index);
    Repoint(revised, old.place, flow_.Node(old.text).origin.substr(reader.scope.size()),
            own.substr(reader.scope.size()));
    flow_.Revise(id, std::move(revised));
    flow_.Change(id).inputs.at(index).text = own;
    return own;
  }

  void AddOnly(const std::string& write, bool may_be_stale) {
    const FlowNode& node = flow_.Node(write);
    if (node.settings->TextAt("mode") == "window")
      RefuseReplay(Message("replay.window",
                           "Node {node} replaces whole periods, so it cannot take some rows by themselves.",
                           Excerpt(write)));
    if (node.settings->Find("pre_sql") != nullptr || node.settings->Find("post_sql") != nullptr)
      flow_.Warn({write, Message("replay.no_sql",
                                 "A replay runs neither 'pre_sql' nor 'post_sql', which are meant for a whole load.")});
    Document settings =
        documents::Without(*node.settings, {"existing", "pre_sql", "post_sql", "guard", "on_empty", "on_missing"});
    if (may_be_stale) settings.items.push_back(Mapping("guard", {{Document::Form::kNumber, "0", {}, "max_updated"}}));
    const std::string& connection = flow_.ConnectionOf(node);
    const Connector* kind =
        workspace_.connections.contains(connection)
            ? FindConnector(registry_.connectors, workspace_.variables.Expand(EntryNamed(workspace_, connection).url))
            : nullptr;
    if (kind != nullptr && kind->implementation.capabilities.undo == Capabilities::Undo::kOnRequest)
      settings = documents::WithItem(std::move(settings), {Document::Form::kBoolean, "true", {}, "undo"});
    flow_.Revise(write, std::move(settings));
  }

  std::string Enter(const ReplayedRows& replayed) {
    std::string input = replayed.node;
    if (!flow_.Node(input).Is(Role::kInput)) {
      input = Interpose(replayed.node, 0, {Text("type", "values"), {Document::Form::kList, "", {}, "rows"}}, {});
      if (replayed.are_results) KeepOnlyFilter(replayed.node, input, replayed.schema);
    }
    Schema schema = replayed.schema;
    schema.insert(schema.end(), replayed.filtered_by.begin(), replayed.filtered_by.end());
    offline::ReadInstead(flow_, input, replayed.rows, std::move(schema));
    return input;
  }

  // The rows have been through the node's work, except for its filter.
  void KeepOnlyFilter(const std::string& id, const std::string& input, const Schema& schema) {
    const FlowNode& node = flow_.Node(id);
    Document columns{.form = Document::Form::kList, .key = "columns"};
    for (const Column& column : schema) columns.items.push_back(Text("", column.name));
    Document settings = Mapping(id, {Text("type", "select"), Text("input", input.substr(node.scope.size())), columns});
    if (const Document* filter = node.settings->Find("where"); filter != nullptr && !node.IsScript())
      settings.items.push_back(*filter);
    flow_.Replace(id, std::move(settings), registry_);
  }

  Flow& flow_;
  const Workspace& workspace_;
  const Registry& registry_;
  std::set<std::string> reached_;  // The nodes that the replayed rows get to.
};

}  // namespace

std::string RouteReplay(Flow& flow, const ReplayedRows& replayed, const Workspace& workspace,
                        const Registry& registry) {
  ThrowIfAny(flow.problems());
  return ReplayRouter(flow, workspace, registry).Route(replayed);
}

}  // namespace millrace::repair
