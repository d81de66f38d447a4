#include <algorithm>
#include <boost/dynamic_bitset.hpp>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "audit/audit.h"
#include "audit/has_word.h"
#include "base/text.h"
#include "runner/inspect.h"

namespace millrace::audit {
namespace {

struct SourceColumn {
  std::string node;
  std::string source;
  std::string column;
  std::string table;  // See InputColumn.

  auto operator<=>(const SourceColumn&) const = default;
};

// The source columns that one column is computed from.
struct ColumnLineage {
  std::set<SourceColumn> sources;
  boost::dynamic_bitset<> nodes;  // The nodes between the sources and the column, by their index in the flow.
  bool is_exact = true;

  void Add(const ColumnLineage& other) {
    sources.insert(other.sources.begin(), other.sources.end());
    if (nodes.empty()) nodes.resize(other.nodes.size());
    if (!other.nodes.empty()) nodes |= other.nodes;
    is_exact = is_exact && other.is_exact;
  }
};

// Walks the trees of a flow's nodes from a column back to its sources.
class LineageTracer {
 public:
  // Plans these nodes, and reads rows only if columns depend on them.
  LineageTracer(Evaluation& evaluation, const std::vector<std::string>& nodes, std::vector<std::string> within = {})
      : evaluation_(evaluation), within_(std::move(within)) {
    within_.push_back(evaluation.flow().name());
    const PlanRequest request{.targets = nodes, .intent = Intent::kInspect};
    ThrowIfAny(evaluation.Check(request).problems);
    if (plan().depends_on_data) evaluation.Run(request, [](const Plan& /*plan*/) {});
    IndexPlan();
  }

  // Walks the latest plan as it is. It ends at datasets, and follows a query of the mart to its tables.
  explicit LineageTracer(Evaluation& evaluation) : evaluation_(evaluation), links_flows_(true) { IndexPlan(); }

  const Plan& plan() const { return evaluation_.plan(); }

  const ColumnLineage& Of(const Rel& rows, std::size_t ordinal) {
    Step& step = steps_[rows.identity()];
    step.columns.resize(rows.schema().size());
    if (step.columns[ordinal] != nullptr) return *step.columns[ordinal];
    if (const auto passed = step.nodes.empty() && step.input == nullptr ? PassedOrdinal(rows, ordinal) : std::nullopt)
      return *(step.columns[ordinal] = &Of(rows->inputs[0], *passed));
    ColumnLineage lineage = Trace(rows, step.input, ordinal);
    for (const FlowNode* node : step.nodes) {
      const std::vector<FlowNode>& all = evaluation_.flow().nodes();
      lineage.nodes.resize(all.size());
      if (node->scope.empty()) lineage.nodes.set(static_cast<std::size_t>(node - all.data()));
      if (lineage.sources.empty() && node->IsScript()) lineage.Add(ThroughScript(*node, rows.schema()[ordinal].name));
    }
    return *(step.columns[ordinal] = &lineages_.emplace_back(std::move(lineage)));
  }

  // The ids that the lineage's nodes have in the flow's file.
  std::set<std::string> PathOf(const ColumnLineage& lineage) const {
    std::set<std::string> path;
    for (std::size_t i = lineage.nodes.find_first(); i < lineage.nodes.size(); i = lineage.nodes.find_next(i))
      path.insert(evaluation_.flow().nodes()[i].origin);
    return path;
  }

 private:
  // What is known of one step of the plan's trees.
  struct Step {
    std::vector<const FlowNode*> nodes;         // The nodes that give its rows.
    const Plan::Input* input = nullptr;         // The input whose source gives them.
    std::vector<const ColumnLineage*> columns;  // Null until that column has been traced.
  };

  void IndexPlan() {
    const Flow& flow = evaluation_.flow();
    for (const auto& [node, rows] : plan().rows) steps_[rows.identity()].nodes.push_back(&flow.Node(node));
    for (const Plan::Input& input : plan().inputs) {
      Step& step = steps_[input.unfiltered.identity()];
      if (step.input == nullptr && (links_flows_ || !flow.Node(input.node).dataset)) step.input = &input;
    }
  }

  // The ordinal of the column that a filter or a projection passes on as it is.
  static std::optional<std::size_t> PassedOrdinal(const Rel& rows, std::size_t ordinal) {
    if (rows->op == Rel::Op::kFilter) return ordinal;
    if (rows->op != Rel::Op::kProject || rows->expressions[ordinal]->op != Expr::Op::kColumn) return std::nullopt;
    return rows->expressions[ordinal]->index;
  }

  ColumnLineage Trace(const Rel& rows, const Plan::Input* source, std::size_t ordinal) {
    if (source != nullptr)
      return links_flows_ ? InSource(source->node, rows, ordinal) : AtInput(*source, rows.schema()[ordinal].name);
    ColumnLineage lineage;
    switch (rows->op) {
      case Rel::Op::kProject:
      case Rel::Op::kJoin:
      case Rel::Op::kAggregate:
      case Rel::Op::kSpread: AddUsed(rows->expressions.at(ordinal), rows, lineage); break;
      case Rel::Op::kQuery: return ThroughQuery(rows, ordinal);
      default:
        for (const Rel& input : rows->inputs) lineage.Add(Of(input, ordinal));
    }
    return lineage;
  }

  void AddUsed(const Expr& value, const Rel& rows, ColumnLineage& lineage) {
    if (value->op == Expr::Op::kColumn)
      lineage.Add(Of(rows->inputs.at(value->side == Side::kRight ? 1 : 0), value->index));
    for (const Expr& argument : value->arguments) AddUsed(argument, rows, lineage);
  }

  ColumnLineage ThroughQuery(const Rel& query, std::size_t ordinal) {
    const auto [entry, is_new] = queries_.try_emplace(query.identity());
    if (is_new) entry->second = evaluation_.engine().TraceQuery(query);
    ColumnLineage lineage;
    if (const auto& traced = entry->second) {
      for (const auto& [input, column] : traced->at(ordinal)) lineage.Add(Of(query->inputs[input], column));
    } else {
      for (const Rel& input : query->inputs) lineage.Add(Mentioned(input, query.schema()[ordinal].name, query->text));
    }
    return lineage;
  }

  // Guesses for code that cannot be followed: a column comes from that of the same name, or else from all that the code
  // names.
  ColumnLineage Mentioned(const Rel& input, const std::string& column, const std::string& text) {
    ColumnLineage lineage{.is_exact = false};
    const auto same = FindColumn(input.schema(), column);
    for (std::size_t i = 0; i < input.schema().size(); ++i) {
      if (same ? i == *same : HasWord(text, input.schema()[i].name)) lineage.Add(Of(input, i));
    }
    return lineage;
  }

  ColumnLineage ThroughScript(const FlowNode& node, const std::string& column) {
    ColumnLineage lineage;
    const Document* code = node.traits.script.text;
    for (const NodeName& input : node.inputs)
      lineage.Add(Mentioned(plan().rows.at(input.text), column, code == nullptr ? "" : code->text));
    return lineage;
  }

  ColumnLineage InSource(const std::string& input, const Rel& rows, std::size_t ordinal) {
    const bool is_query = !evaluation_.flow().Node(input).traits.reads.query.empty();
    if (is_query && rows->op == Rel::Op::kProject && rows->inputs[0].schema().size() == rows.schema().size())
      return InSource(input, rows->inputs[0], ordinal);
    const auto traced = is_query && rows->op == Rel::Op::kQuery ? evaluation_.engine().TraceQuery(rows) : std::nullopt;
    if (!traced) return {.sources = {{.node = input, .column = rows.schema()[ordinal].name}}, .is_exact = !is_query};
    ColumnLineage lineage;
    for (const auto& [table, column] : traced->at(ordinal))
      lineage.sources.insert(
          {.node = input, .column = rows->inputs[table].schema()[column].name, .table = rows->names.at(table)});
    return lineage;
  }

  ColumnLineage AtInput(const Plan::Input& input, const std::string& column) {
    const FlowNode& node = evaluation_.flow().Node(input.node);
    if (!node.dataset_scope.empty()) {
      const auto& dataset =
          evaluation_.flow().Node(node.dataset_scope.substr(0, node.dataset_scope.size() - 1)).dataset;
      const auto lineage = dataset && dataset->is_imported ? BehindCopy(*dataset, column) : std::nullopt;
      if (lineage) return *lineage;
    }
    return {{{input.node, input.source == nullptr ? "" : Message(input.source->Describe()).Localized(), column}}};
  }

  // The lineage of a column of an imported dataset. Gives nothing if the dataset's own sources are out of reach, or
  // closed to the user.
  std::optional<ColumnLineage> BehindCopy(const Dataset& dataset, const std::string& column) {
    if (std::ranges::count(within_, dataset.name) > 0) return std::nullopt;
    std::optional<std::map<std::string, ColumnLineage>>& columns = copies_[dataset.name];
    try {
      if (!columns) ReadDataset(dataset, columns.emplace());
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
    }
    return columns && columns->contains(column) ? std::optional(columns->at(column)) : std::nullopt;
  }

  void ReadDataset(const Dataset& dataset, std::map<std::string, ColumnLineage>& columns) {
    const Flow flow = Flow::Load(dataset.name, evaluation_.workspace().root, evaluation_.registry());
    Meter meter;
    Evaluation own(flow, evaluation_.workspace(), evaluation_.registry(), {.stop = evaluation_.environment().stop},
                   meter);
    LineageTracer tracer(own, {dataset.from.text}, within_);
    const auto rows = own.plan().rows.find(dataset.from.text);
    for (std::size_t i = 0; rows != own.plan().rows.end() && i < rows->second.schema().size(); ++i) {
      const ColumnLineage& found = tracer.Of(rows->second, i);
      ColumnLineage& lineage = columns[rows->second.schema()[i].name] = {.is_exact = found.is_exact};
      for (const SourceColumn& own : found.sources)
        lineage.sources.insert({dataset.name + "/" + own.node, own.source, own.column});
    }
  }

  Evaluation& evaluation_;
  bool links_flows_ = false;
  std::vector<std::string> within_;  // The flows whose datasets have led to this one, which ends a cycle.
  std::unordered_map<const Rel::Node*, Step> steps_;
  std::deque<ColumnLineage> lineages_;
  std::map<const Rel::Node*, std::optional<std::vector<QueryInputs>>> queries_;
  std::map<std::string, std::optional<std::map<std::string, ColumnLineage>>> copies_;
};

}  // namespace

std::vector<ColumnOrigins> OriginsOf(Evaluation& evaluation, const std::string& node) {
  LineageTracer tracer(evaluation);
  const Rel& rows = RowsOf(tracer.plan(), node);
  std::vector<ColumnOrigins> columns;
  for (std::size_t i = 0; i < rows.schema().size(); ++i) {
    const ColumnLineage& lineage = tracer.Of(rows, i);
    columns.push_back({.column = rows.schema()[i].name, .is_exact = lineage.is_exact});
    for (const SourceColumn& own : lineage.sources) columns.back().inputs.insert({own.node, own.table, own.column});
  }
  return columns;
}

Json Lineage(Evaluation& evaluation, const std::string& node) {
  const std::vector<std::string> ends = node.empty() ? Ends(evaluation.flow()) : evaluation.flow().Copies(node);
  LineageTracer tracer(evaluation, ends);
  Json outputs = Json::array();
  for (const std::string& end : ends) {
    const Rel& rows = RowsOf(tracer.plan(), end);
    Json columns = Json::array();
    for (std::size_t i = 0; i < rows.schema().size(); ++i) {
      const ColumnLineage& lineage = tracer.Of(rows, i);
      Json sources = Json::array();
      for (const SourceColumn& own : lineage.sources)
        sources.push_back({{"node", own.node}, {"source", own.source}, {"column", own.column}});
      columns.push_back({{"name", rows.schema()[i].name},
                         {"sources", sources},
                         {"path", tracer.PathOf(lineage)},
                         {"exact", lineage.is_exact}});
    }
    outputs.push_back({{"node", end}, {"columns", columns}});
  }
  return {{"outputs", outputs}};
}

}  // namespace millrace::audit
