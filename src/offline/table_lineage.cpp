#include "offline/table_lineage.h"

#include <algorithm>
#include <deque>

#include "audit/audit.h"
#include "base/text.h"
#include "node_support/columns.h"
#include "runner/seen_schemas.h"

namespace millrace::offline {
namespace {

// An asset, or one of its columns.
struct Point {
  Asset asset;
  std::string column;

  bool Overlaps(const Point& other) const {
    return asset.Overlaps(other.asset) && EqualsIgnoringCase(column, other.column);
  }
  Json ToJson() const {
    return {{"asset", asset.Text()}, {"kind", Codec<Asset::Kind>::Spell(asset.kind)}, {"column", TextOrNull(column)}};
  }
  auto operator<=>(const Point&) const = default;
};

// One flow makes `to` from `from`.
struct Link {
  Point from;
  Point to;
  bool is_exact = true;
};

Asset AssetNamed(const FlowGraph& graph, const std::string& text) {
  const std::size_t dot = text.find('.');
  const Asset table = Asset{Asset::Kind::kTable, text.substr(0, dot), text.substr(dot + 1)}.Resolved({});
  std::vector<std::string> names;
  for (const Asset& asset : graph.Assets()) {
    if (asset.Text() == text) return asset;
    names.push_back(asset.Text());
  }
  for (const Asset& asset : {table, Asset{.kind = Asset::Kind::kFile, .name = text}.Resolved({})}) {
    if (!graph.Writers(asset).empty() || !graph.Readers(asset).empty()) return asset;
  }
  throw Error(
      ErrorKind::kInvalid,
      Message("graph.no_asset", "No flow reads or writes {asset}. Name a table as CONNECTION.TABLE.", Excerpt(text))
          .Then(Nearest(text, names).empty() ? Message() : Suggestion(text, names)));
}

bool HasAllColumns(const PlannedFlow& planned) {
  return planned.evaluation && planned.problems.empty() && planned.evaluation->plan().awaiting_data.empty();
}

class LineageWalk {
 public:
  LineageWalk(WorkspaceModel& model, Direction direction)
      : model_(model), is_upstream_(direction == Direction::kUpstream) {}
  LineageWalk(const LineageWalk&) = delete;
  LineageWalk& operator=(const LineageWalk&) = delete;
  ~LineageWalk() { model_.SetObserver(nullptr); }

  Json From(const Point& start) {
    if (!start.column.empty()) KeepLinksOfPlannedFlows();
    Json steps = Json::array();
    Json ends = Json::array();
    std::set<Point> seen{start};
    for (std::deque<Point> waiting{start}; !waiting.empty(); waiting.pop_front()) {
      const Point& point = waiting.front();
      const std::size_t count = steps.size();
      for (const std::string& flow :
           is_upstream_ ? model_.graph().Writers(point.asset) : model_.graph().Readers(point.asset)) {
        for (const Link& link : LinksAt(flow, point)) {
          steps.push_back(
              {{"flow", flow}, {"from", link.from.ToJson()}, {"to", link.to.ToJson()}, {"exact", link.is_exact}});
          if (const Point& next = is_upstream_ ? link.from : link.to; seen.insert(next).second) waiting.push_back(next);
        }
      }
      if (steps.size() == count && point != start) ends.push_back(point.ToJson());
    }
    if (steps.empty() && !start.column.empty() && untraced_.empty()) RequireColumn(start);
    return With(start.ToJson(), {{"direction", is_upstream_ ? "upstream" : "downstream"},
                                 {"steps", steps},
                                 {"ends", ends},
                                 {"untraced", untraced_}});
  }

 private:
  // Planning a flow plans those upstream of it, whose links are taken then so that none is planned twice.
  void KeepLinksOfPlannedFlows() {
    model_.SetObserver([this](const std::string& flow, PlannedFlow& planned) {
      if (HasAllColumns(planned)) links_[flow] = LinksIn(planned);
    });
  }

  void RequireColumn(const Point& point) {
    Schema columns = model_.ColumnsOf(point.asset).value_or(Schema());
    if (columns.empty()) return;
    columns = WithColumnsOf(columns, written_[point.asset]);
    if (!FindColumn(columns, point.column)) throw Error(ErrorKind::kInvalid, NoSuchColumn(columns, point.column));
  }

  std::vector<Link> LinksAt(const std::string& flow, const Point& point) {
    if (!links_.contains(flow)) links_[flow] = point.column.empty() ? AssetLinks(flow) : ColumnLinks(flow);
    std::vector<Link> links;
    std::ranges::copy_if(links_.at(flow), std::back_inserter(links),
                         [&](const Link& link) { return point.Overlaps(is_upstream_ ? link.to : link.from); });
    return links;
  }

  // Links what each output writes with what the inputs upstream of it read.
  std::vector<Link> AssetLinks(const std::string& flow) {
    const FlowGraph::Vertex& vertex = model_.graph().flows().at(flow);
    std::set<std::pair<Asset, Asset>> pairs;
    const auto planned = vertex.writes.size() > 1 && vertex.reads.size() > 1 ? model_.Plan(flow) : nullptr;
    const auto link = [&](const auto& reads, const auto& writes) {
      for (const Asset& from : reads) {
        for (const Asset& to : writes) pairs.emplace(from, to);
      }
    };
    if (planned && planned->evaluation && !planned->writes.empty()) {
      for (const auto& [output, writes] : planned->writes) {
        for (const FlowNode* node : planned->evaluation->flow().Upstream({output})) {
          if (node->dataset_scope.empty()) link(planned->reads[node->id], writes);
        }
      }
    } else {
      link(vertex.reads, vertex.writes);
    }
    std::vector<Link> links;
    for (const auto& [from, to] : pairs) links.push_back({{from}, {to}});
    return links;
  }

  std::vector<Link> ColumnLinks(const std::string& flow) {
    const std::unique_ptr<PlannedFlow> planned = model_.Plan(flow);
    if (links_.contains(flow)) return links_.at(flow);
    auto online = model_.PlanOnline(flow);
    if (!HasAllColumns(*online)) {
      const Message unknown("graph.columns_unknown", "Some of its columns are known only once it has run.");
      untraced_.push_back(
          With({{"flow", flow}}, MessageJson(online->problems.empty() ? unknown : online->problems[0].Describe())));
    }
    return LinksIn(online->problems.empty() ? *online : *planned);
  }

  std::vector<Link> LinksIn(PlannedFlow& planned) {
    for (const auto& [asset, columns] : WorkspaceModel::Written(planned)) written_[asset] = columns;
    std::vector<Link> links;
    for (const auto& [output, writes] : planned.writes) {
      if (!planned.evaluation || !planned.evaluation->plan().rows.contains(output)) continue;
      for (const audit::ColumnOrigins& origins : audit::OriginsOf(*planned.evaluation, output))
        AddLinks(planned, origins, writes, links);
    }
    return links;
  }

  void AddLinks(PlannedFlow& planned, const audit::ColumnOrigins& origins, const std::vector<Asset>& writes,
                std::vector<Link>& links) {
    for (const audit::InputColumn& input : origins.inputs) {
      for (const Point& from : PointsOf(input, planned.reads[input.node])) {
        for (const Asset& to : writes) links.push_back({from, {to, origins.column}, origins.is_exact});
      }
    }
  }

  // A query that cannot be followed takes its column from each of its tables that may have one of that name.
  std::vector<Point> PointsOf(const audit::InputColumn& input, const std::vector<Asset>& reads) {
    if (!input.table.empty()) return {{Asset{Asset::Kind::kTable, kMartName, input.table}.Resolved({}), input.column}};
    std::vector<Point> points;
    for (const Asset& asset : reads) {
      const auto columns = reads.size() > 1 ? model_.ColumnsOf(asset) : std::nullopt;
      if (!columns || FindColumn(*columns, input.column)) points.push_back({asset, input.column});
    }
    return points;
  }

  WorkspaceModel& model_;
  bool is_upstream_;
  std::map<std::string, std::vector<Link>> links_;  // By flow.
  std::map<Asset, Schema> written_;
  Json untraced_ = Json::array();
};

}  // namespace

Json TableLineage(WorkspaceModel& model, const std::string& asset, const std::string& column, Direction direction) {
  return LineageWalk(model, direction).From({AssetNamed(model.graph(), asset), column});
}

}  // namespace millrace::offline
