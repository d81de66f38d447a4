#include <algorithm>
#include <map>
#include <set>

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

  auto operator<=>(const SourceColumn&) const = default;
};

struct Descent {
  std::set<SourceColumn> sources;
  std::set<std::string> nodes;  // On the way.
  bool is_exact = true;

  void Add(const Descent& other) {
    sources.insert(other.sources.begin(), other.sources.end());
    nodes.insert(other.nodes.begin(), other.nodes.end());
    is_exact = is_exact && other.is_exact;
  }
};

class Genealogy {
 public:
  // Plans these nodes, and reads rows only if columns depend on them.
  Genealogy(Evaluation& evaluation, const std::vector<std::string>& nodes, std::vector<std::string> within = {})
      : evaluation_(evaluation), within_(std::move(within)) {
    within_.push_back(evaluation.flow().name());
    const PlanRequest request{.targets = nodes, .reads_all = true};
    ThrowIfAny(evaluation.Check(request).problems);
    if (plan().depends_on_data) evaluation.Run(request, [](const Plan& /*plan*/) {});
    for (const auto& [node, rows] : plan().rows) names_.emplace(rows.identity(), node);
  }

  const Plan& plan() const { return evaluation_.plan(); }

  const Descent& Of(const Rel& rows, std::size_t place) {
    const std::pair key(rows.identity(), place);
    if (const auto known = known_.find(key); known != known_.end()) return known->second;
    Descent descent = Trace(rows, place);
    for (auto [name, end] = names_.equal_range(rows.identity()); name != end; ++name) {
      const FlowNode& node = evaluation_.flow().Node(name->second);
      if (node.scope.empty()) descent.nodes.insert(node.origin);
      if (descent.sources.empty() && node.IsScript()) descent.Add(ThroughScript(node, rows.schema()[place].name));
    }
    return known_[key] = std::move(descent);
  }

 private:
  Descent Trace(const Rel& rows, std::size_t place) {
    const auto is_it = [&](const Plan::Input& input) {
      return input.unfiltered.identity() == rows.identity() && !evaluation_.flow().Node(input.node).dataset;
    };
    if (const auto input = std::ranges::find_if(plan().inputs, is_it); input != plan().inputs.end())
      return AtInput(*input, rows.schema()[place].name);
    Descent descent;
    switch (rows->op) {
      case Rel::Op::kProject:
      case Rel::Op::kJoin:
      case Rel::Op::kAggregate:
      case Rel::Op::kSpread: AddUsed(rows->expressions.at(place), rows, descent); break;
      case Rel::Op::kQuery:
        for (const Rel& input : rows->inputs) descent.Add(Mentioned(input, rows.schema()[place].name, rows->text));
        break;
      default:
        for (const Rel& input : rows->inputs) descent.Add(Of(input, place));
    }
    return descent;
  }

  void AddUsed(const Expr& value, const Rel& rows, Descent& descent) {
    if (value->op == Expr::Op::kColumn)
      descent.Add(Of(rows->inputs.at(value->side == Side::kRight ? 1 : 0), value->index));
    for (const Expr& argument : value->arguments) AddUsed(argument, rows, descent);
  }

  // A query or a script may do anything: its column is put down to that of the same name, or else to all that it names.
  Descent Mentioned(const Rel& input, const std::string& column, const std::string& text) {
    Descent descent{.is_exact = false};
    const auto same = FindColumn(input.schema(), column);
    for (std::size_t i = 0; i < input.schema().size(); ++i) {
      if (same ? i == *same : HasWord(text, input.schema()[i].name)) descent.Add(Of(input, i));
    }
    return descent;
  }

  Descent ThroughScript(const FlowNode& node, const std::string& column) {
    Descent descent;
    for (const NodeName& input : node.inputs)
      descent.Add(Mentioned(plan().rows.at(input.text), column, node.settings->TextAt("script")));
    return descent;
  }

  Descent AtInput(const Plan::Input& input, const std::string& column) {
    const FlowNode& node = evaluation_.flow().Node(input.node);
    if (!node.scope.empty()) {
      const auto& dataset = evaluation_.flow().Node(node.scope.substr(0, node.scope.size() - 1)).dataset;
      const auto descent = dataset && dataset->is_imported ? BehindCopy(*dataset, column) : std::nullopt;
      if (descent) return *descent;
    }
    return {{{input.node, input.source == nullptr ? "" : input.source->Describe(), column}}};
  }

  // Nothing if the dataset's own sources are out of reach, or closed to the user.
  std::optional<Descent> BehindCopy(const Dataset& dataset, const std::string& column) {
    if (std::ranges::count(within_, dataset.name) > 0) return std::nullopt;
    std::optional<std::map<std::string, Descent>>& columns = copies_[dataset.name];
    try {
      if (!columns) ReadDataset(dataset, columns.emplace());
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
    }
    return columns && columns->contains(column) ? std::optional(columns->at(column)) : std::nullopt;
  }

  void ReadDataset(const Dataset& dataset, std::map<std::string, Descent>& columns) {
    const Flow flow = Flow::Load(dataset.name, evaluation_.workspace().root, evaluation_.registry());
    Meter meter;
    Evaluation own(flow, evaluation_.workspace(), evaluation_.registry(), {.stop = evaluation_.environment().stop},
                   meter);
    Genealogy genealogy(own, {dataset.from.text}, within_);
    const auto rows = own.plan().rows.find(dataset.from.text);
    for (std::size_t i = 0; rows != own.plan().rows.end() && i < rows->second.schema().size(); ++i) {
      const Descent& found = genealogy.Of(rows->second, i);
      Descent& descent = columns[rows->second.schema()[i].name] = {.is_exact = found.is_exact};
      for (const auto& [node, source, name] : found.sources)
        descent.sources.insert({dataset.name + "/" + node, source, name});
    }
  }

  Evaluation& evaluation_;
  std::vector<std::string> within_;  // The flows that lead here.
  std::multimap<const Rel::Node*, std::string> names_;
  std::map<std::pair<const Rel::Node*, std::size_t>, Descent> known_;
  std::map<std::string, std::optional<std::map<std::string, Descent>>> copies_;
};

}  // namespace

Json Lineage(Evaluation& evaluation, const std::string& node) {
  const std::vector<std::string> ends = node.empty() ? Ends(evaluation.flow()) : evaluation.flow().Copies(node);
  Genealogy genealogy(evaluation, ends);
  Json outputs = Json::array();
  for (const std::string& end : ends) {
    const Rel& rows = RowsOf(genealogy.plan(), end);
    Json columns = Json::array();
    for (std::size_t i = 0; i < rows.schema().size(); ++i) {
      const Descent& descent = genealogy.Of(rows, i);
      Json sources = Json::array();
      for (const auto& [input, source, column] : descent.sources)
        sources.push_back({{"node", input}, {"source", source}, {"column", column}});
      columns.push_back({{"name", rows.schema()[i].name},
                         {"sources", sources},
                         {"path", descent.nodes},
                         {"exact", descent.is_exact}});
    }
    outputs.push_back({{"node", end}, {"columns", columns}});
  }
  return {{"outputs", outputs}};
}

}  // namespace millrace::audit
