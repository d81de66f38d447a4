#include "offline/workspace_model.h"

#include <algorithm>
#include <utility>

#include "base/file_pattern.h"
#include "base/text.h"
#include "flow/parameters.h"
#include "formats/values_source.h"
#include "offline/stand_ins.h"
#include "runner/seen_schemas.h"
#include "sdk/input_context.h"
#include "sdk/read_options.h"

namespace millrace::offline {
namespace {

constexpr Setting<std::string> kOwnQuery{.key = "query"};

// A query of the mart, over empty tables with the columns of the mart's own.
class QueryOfSchemas final : public Source {
 public:
  QueryOfSchemas(std::string query, Parameters parameters, std::map<std::string, Schema> tables)
      : query_(std::move(query)), parameters_(std::move(parameters)), tables_(std::move(tables)) {}

  Message Describe() const override { return Message::Verbatim(kMartName); }
  Rel Rows(Evaluator& evaluator, const ReadRequest& /*reading*/) override {
    return evaluator.Query(query_, parameters_, [&](const std::string& name) {
      const auto table = tables_.find(Asset{.name = name}.Resolved({}).name);
      if (table == tables_.end())
        throw Error::Invalid("offline.unknown_table", "The columns of table '{table}' have not been seen yet.", name);
      return Rel({.schema = table->second});
    });
  }

 private:
  std::string query_;
  Parameters parameters_;
  std::map<std::string, Schema> tables_;
};

// Seen columns tell as much as a check on the source does, so they take the same right.
bool MayKnowColumns(const FlowNode& node, const Asset& source) {
  return std::ranges::all_of(node.rights->people, [&](const Person& person) {
    return person.OnWritten(source.connection, source.name) >= Permission::kRead;
  });
}

std::vector<Asset> ResolvedFor(const FlowNode& node, std::vector<Asset> assets, const Parameters& parameters) {
  for (Asset& asset : assets) asset = asset.Resolved(node.ParametersOver(parameters));
  return assets;
}

bool HasLocalFile(const Path& workspace, const FlowNode& input, const Parameters& parameters) {
  try {
    return !ReadsConnection(input) &&
           !FilePattern(workspace / input.ParametersOver(parameters).Expand(input.traits.reads.path)).Files().empty();
  } catch (const Error&) {
    return true;  // The node itself reports the mistake in its path.
  }
}

}  // namespace

WorkspaceModel::WorkspaceModel(const Workspace& workspace, const Registry& registry, Invocation invocation)
    : online_(workspace),
      offline_(workspace.Offline()),
      registry_(registry),
      invocation_(std::move(invocation)),
      outlines_(Outlines::Read(workspace.root, registry)),
      graph_(outlines_, workspace),
      environment_(offline_.NewEnvironment(invocation_.stop)) {
  offline_.threads = environment_.threads = 1;  // Planning reads no rows.
  invocation_.engine.reset();
}

std::unique_ptr<PlannedFlow> WorkspaceModel::Plan(const std::string& flow) {
  written_.try_emplace(flow);
  auto planned =
      PlanWith([&] { return Flow::Load(online_.root / outlines_.at(flow)->file, online_.root, registry_); }, false);
  written_[flow] = Written(*planned);
  if (observe_) observe_(flow, *planned);
  return planned;
}

std::unique_ptr<PlannedFlow> WorkspaceModel::Plan(const Flow& flow) {
  return PlanWith([&] { return flow; }, false);
}

std::unique_ptr<PlannedFlow> WorkspaceModel::PlanOnline(const std::string& flow) {
  return PlanWith([&] { return Flow::Load(online_.root / outlines_.at(flow)->file, online_.root, registry_); }, true);
}

std::unique_ptr<PlannedFlow> WorkspaceModel::PlanWith(const std::function<Flow()>& load, bool is_online) {
  ThrowIfStopped(invocation_.stop);
  auto planned = std::make_unique<PlannedFlow>();
  const Workspace& workspace = is_online ? online_ : offline_;
  try {
    const Flow flow = load();
    const Parameters parameters =
        ResolveParameters(flow, workspace, invocation_.parameters, LogicalTime(invocation_, workspace.zone));
    Invocation invocation = invocation_;
    if (!is_online) {
      if (!engine_) engine_ = Engine::Open(environment_, offline_.memory_limit, meter_);
      invocation.planning_engine = engine_.get();
    }
    invocation.substitution.before_connecting = [&](Flow& whole) {
      Substitute(whole, parameters, is_online, *planned);
    };
    Evaluation& evaluation = planned->evaluation.emplace(flow, workspace, registry_, invocation, planned->meter);
    const PlanRequest request{.targets = evaluation.flow().Ids(), .intent = Intent::kInspect};
    planned->problems = evaluation.Check(request).problems;
    if (is_online && planned->problems.empty() && evaluation.plan().depends_on_data)
      evaluation.Run(request, [](const millrace::Plan& /*plan*/) {});
  } catch (const Problems& found) {
    planned->problems = found.list();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    planned->problems = {{.message = error.message(), .kind = error.kind()}};
  }
  return planned;
}

void WorkspaceModel::Substitute(Flow& flow, const Parameters& parameters, bool is_online, PlannedFlow& planned) {
  if (flow.dataset()) planned.writes[flow.dataset()->from.text].push_back({Asset::Kind::kDataset, "", flow.name()});
  for (const std::string& id : flow.Ids()) {
    const FlowNode& node = flow.Node(id);
    if (!node.can_be_lowered) continue;
    if (node.Is(Role::kOutput)) {
      planned.writes[id] = ResolvedFor(node, AssetsWrittenBy(node, flow), parameters);
      WriteNowhere(flow, id, online_, registry_);
    } else if (node.Is(Role::kInput)) {
      planned.reads[id] = ResolvedFor(node, AssetsReadBy(node), parameters);
      if (!is_online || Settings(*node.settings).Has(kTables)) StandIn(flow, id, parameters, planned);
    }
  }
}

void WorkspaceModel::StandIn(Flow& flow, const std::string& input, const Parameters& parameters, PlannedFlow& planned) {
  const FlowNode& node = flow.Node(input);
  const NodeTraits::Reads& reads = node.traits.reads;
  if (reads.path.empty() ? reads.connection.empty() : HasLocalFile(online_.root, node, parameters)) return;
  const bool is_table = !reads.table.text.empty();
  const Asset source = is_table ? planned.reads.at(input).at(0) : Asset{.connection = reads.connection};
  std::optional<Schema> schema;
  if (reads.connection.empty() || MayKnowColumns(node, source)) {
    if (!IsOneOf(reads.connection, {"", kMartName}) && !online_.connections.contains(reads.connection)) {
      return LeaveUnknown(flow, input, [this, name = reads.connection](NodeContext& own) {
        own.At(own.PlaceOf(kSourceConnection), [&] { EntryNamed(online_, name); });
      });
    }
    if (reads.connection == kMartName && !reads.query.empty() && StandInForQuery(flow, input)) return;
    schema = is_table ? ColumnsOf(source) : SeenSchema(online_, SourceKey(node, parameters));
  }
  if (schema) return ReadInstead(flow, input, std::make_shared<std::vector<Document>>(), std::move(*schema));
  planned.unknown_inputs.push_back(input);
  LeaveUnknown(flow, input);
}

bool WorkspaceModel::StandInForQuery(Flow& flow, const std::string& input) {
  std::map<std::string, Schema> tables;
  for (const Asset& table : ResolvedFor(flow.Node(input), AssetsReadBy(flow.Node(input)), {})) {
    auto columns = ColumnsOf(table);
    if (!columns) return false;
    tables.emplace(table.name, std::move(*columns));
  }
  flow.Revise(input, WithoutFeed(*flow.Node(input).settings));
  flow.Change(input).lower = [query = flow.Node(input).traits.reads.query, tables](InputContext& node) {
    return node.Read(node.PlaceOf(kOwnQuery),
                     [&] { return std::make_unique<QueryOfSchemas>(query, node.parameters(), tables); });
  };
  return true;
}

std::map<Asset, Schema> WorkspaceModel::Written(const PlannedFlow& planned) {
  std::map<Asset, Schema> written;
  if (!planned.evaluation) return written;
  const auto& trees = planned.evaluation->plan().rows;
  for (const auto& [node, assets] : planned.writes) {
    const auto rows = trees.find(node);
    if (rows == trees.end()) continue;
    for (const Asset& asset : assets) written[asset] = WithColumnsOf(written[asset], rows->second.schema());
  }
  return written;
}

// The flows upstream are planned first and in order, so that a long chain does not become a deep recursion.
void WorkspaceModel::LearnWriters(const Asset& table) {
  std::set<std::string> unplanned;
  std::vector<std::string> waiting;
  std::ranges::copy(graph_.Writers(table), std::back_inserter(waiting));
  while (!waiting.empty()) {
    const std::string flow = std::move(waiting.back());
    waiting.pop_back();
    if (!written_.contains(flow) && unplanned.insert(flow).second)
      std::ranges::copy(graph_.flows().at(flow).upstream, std::back_inserter(waiting));
  }
  for (const std::string& flow : graph_.Ordered(unplanned)) {
    if (!written_.contains(flow)) Plan(flow);
  }
}

std::optional<Schema> WorkspaceModel::ColumnsOf(const Asset& table) {
  if (const auto known = tables_.find(table); known != tables_.end()) return known->second;
  LearnWriters(table);
  Schema columns = SeenSchema(online_, SourceKey(table)).value_or(Schema());
  for (const std::string& flow : graph_.Writers(table)) {
    if (const auto own = written_[flow].find(table); own != written_[flow].end())
      columns = WithColumnsOf(columns, own->second);
  }
  return columns.empty() ? std::nullopt : tables_[table] = columns;
}

}  // namespace millrace::offline
