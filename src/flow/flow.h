#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "access/rights.h"
#include "flow/dataset_block.h"
#include "flow/problem.h"
#include "flow/test_block.h"
#include "schedule/schedule.h"
#include "sdk/registry.h"

namespace millrace {

enum class Sampling : std::uint8_t { kFirst, kRandom, kAll };
inline std::vector<std::string> Choices(Sampling /*tag*/) { return {"first", "random", "all"}; }
inline TitleMap ChoiceTitles(Sampling /*tag*/) {
  return {{"first", "First rows"}, {"random", "Random rows"}, {"all", "All rows"}};
}

inline constexpr Setting<Sampling> kSampleMethod{.key = "method", .help = "Which rows.", .fallback = Sampling::kFirst};
inline constexpr Setting<std::int64_t> kSampleRows{
    .key = "rows", .help = "How many.", .fallback = 1000, .least = 1, .ui = {.unless = {"method", "all"}}};
inline constexpr Setting<Record<kSampleMethod, kSampleRows>> kSample{
    .key = "sample",
    .help = "The rows of this input that a preview uses. A run uses them all.",
    .ui = {.section = {"Sample for previews", 3}}};

// The value of `engine` that stands for this machine, in place of a connection.
inline constexpr const char* kLocalEngine = "local";

// The mistake of following a flow that has no input with `changes` or `incremental`.
Message NothingToFollow();

// The parameters of one use of a flow.
struct FlowCall {
  std::map<std::string, Value> defaults;  // The used flow's own, and the workspace's.
  Map<Value> given;                       // As the node that uses it writes them.

  // Returns the parameters inside the used flow, given those outside it. Of those it sees only the built-in ones.
  Parameters Inside(const Parameters& outside) const;
};

// One node of a flow, with its settings and its inputs.
struct FlowNode {
  std::string id;
  const Document* settings = nullptr;
  const NodeType* type = nullptr;  // Null if the type is unknown.
  std::vector<NodeName> inputs;    // One entry for each time that the settings name a node.
  bool can_be_lowered = false;     // Its settings can be read, its inputs exist and it is in no cycle.
  std::string origin;              // Its id in the file. A copy for one of several tables has `[table]` after that.
  std::optional<TableName> table;  // The table that such a copy reads.
  std::vector<TableName> heirs_read_apart;             // The heirs of `table` that have copies of their own.
  std::map<std::string, Value> parameters;             // Values that override the flow's for this node.
  std::vector<std::shared_ptr<const FlowCall>> calls;  // The uses of flows that have brought it, the outermost first.
  std::string scope;          // What its id starts with, if it has been brought from another file.
  std::string dataset_scope;  // The scope of the innermost dataset that it belongs to. Empty outside datasets.
  std::string file;
  std::shared_ptr<const Rights> rights;    // What the node may do. WithInnerFlows sets it.
  std::shared_ptr<const Dataset> dataset;  // The dataset that the node reads or publishes.
  NodeTraits traits;
  bool forwards = false;  // True if it only passes on the rows of its one input, into or out of a used flow.
  std::optional<LowerFunction> lower;  // Replaces the type's function, to give it what was read from another file.

  bool Is(Role role) const { return type != nullptr && type->role() == role; }
  bool IsScript() const { return type != nullptr && type->Takes<ScriptContext>(); }
  bool LoadsTable() const { return traits.writes.loads_table; }
  // Returns the flow's parameters with this node's own values in their place.
  Parameters ParametersOver(Parameters of_flow) const;
};

// A flow file as a graph, checked as far as it can be without looking at any data.
class Flow {
 public:
  // `name` is that of a file in flows/, or a path. Throws if there is no such file or it is not YAML; other mistakes
  // are kept as problems.
  static Flow Load(const std::string& name, const Path& workspace, const Registry& registry);
  static Flow Parse(std::string name, const std::string& file, const std::string& text, const Registry& registry);
  Flow(std::string name, std::string file, Document document, const Registry& registry);

  // The settings of the file's top level, and those that every node of a role has.
  static std::vector<Field> Fields();
  static std::vector<Field> CommonFields(Role role);

  const std::string& name() const { return name_; }
  const std::string& file() const { return file_; }
  // A hash of the flow file's text.
  const std::string& digest() const { return digest_; }
  // Whether the file's top level could be read.
  bool is_readable() const { return is_readable_; }
  const std::optional<Schedule>& schedule() const { return schedule_; }
  const std::shared_ptr<const Dataset>& dataset() const { return dataset_; }
  const std::vector<FlowNode>& nodes() const { return nodes_; }
  const std::vector<Problem>& problems() const { return problems_; }
  const std::vector<NodeMessage>& warnings() const { return warnings_; }
  // The node whose rows a flow that uses this one gets. Its text is empty if the flow cannot be used.
  const NodeName& output() const { return output_; }
  // The ids of the nodes that take rows from a flow that uses this one.
  std::vector<std::string> Ports() const;
  const Map<Value>& parameters() const { return parameters_; }
  const std::vector<FlowTest>& tests() const { return tests_; }
  // Whether an input has `changes` or `incremental`.
  bool CanBeFollowed() const { return has_changes_ || has_incremental_; }
  bool has_changes() const { return has_changes_; }
  const ConnectionName& default_output() const { return default_output_; }
  const ConnectionName& engine() const { return engine_; }
  // Whether warnings fail a run. Gives nothing if the flow leaves that to the workspace.
  std::optional<bool> is_strict() const { return is_strict_; }

  bool HasNode(const std::string& id) const { return Find(id) != nullptr; }
  // The node with that id. Throws an error with a suggestion if there is none.
  const FlowNode& Node(const std::string& id) const;

  // These nodes and all that feed them, each after its inputs.
  std::vector<const FlowNode*> Upstream(const std::vector<std::string>& ids) const;

  // The nodes that name that node as an input, in the file's order.
  std::vector<const FlowNode*> Readers(const std::string& id) const;
  // That node and all that it feeds, in the file's order.
  std::vector<const FlowNode*> Downstream(const std::string& id) const;
  // The nodes that load a table, among that node and all that it feeds.
  std::vector<const FlowNode*> WritesFedBy(const std::string& id) const;
  // The inputs with `incremental`, among that node and all that feed it.
  std::vector<const FlowNode*> IncrementalInputs(const std::string& id) const;
  // The inputs with `changes`, among that node and all that feed it.
  std::vector<const FlowNode*> ChangingInputs(const std::string& id) const;
  // The connection that a node reads or loads. Empty if it has none.
  const std::string& ConnectionOf(const FlowNode& node) const;
  // The ids of the copies of that node, or else just its own.
  std::vector<std::string> Copies(const std::string& id) const;
  // The ids of the nodes, in the file's order.
  std::vector<std::string> Ids() const;

  // Whether `$name` or `${name}` is written anywhere.
  bool Mentions(const std::string& parameter) const;

  // `error` with the file and line of the node and setting that it names.
  Problem Locate(const Error& error) const;

  // Adds a node as if the file had it.
  void Append(Document settings, const Registry& registry);
  // Adds a node that has been checked elsewhere. Throws if its id is taken.
  void Insert(FlowNode node, Document settings);
  // Gives a node other settings that are known to be valid, and that have the same type and inputs.
  void Revise(const std::string& id, Document settings);
  // Gives a node other settings, which may have another type. The nodes that read it go on doing so.
  void Replace(const std::string& id, Document settings, const Registry& registry);
  // The caller must end its changes before it asks the flow about its graph again.
  FlowNode& Change(const std::string& id);
  // Replaces that node and all that it feeds with a copy for each table.
  void CopyBranch(const std::string& id, const std::vector<TableName>& tables);
  // Gives that node its prepared settings, and gives the parameters to it and to all that feed it. Throws if one of
  // those nodes already has another value for a parameter.
  void Apply(const std::string& id, Preparation preparation);
  // Makes a problem of `error`, for which its node cannot be lowered.
  void Refuse(const Error& error);
  void Warn(NodeMessage warning) { warnings_.push_back(std::move(warning)); }

 private:
  // What follows from the nodes' inputs. It is worked out at its first use, and each change of a node replaces it.
  struct Links;
  static std::shared_ptr<Links> NewLinks();
  const Links& links() const;
  std::size_t IndexOf(const std::string& id) const { return static_cast<std::size_t>(&Node(id) - nodes_.data()); }
  std::vector<const FlowNode*> NodesAt(const std::vector<std::size_t>& indexes) const;

  const FlowNode* Find(const std::string& id) const;
  void AddNode(const Document& settings, const Registry& registry);
  void ReadNode(FlowNode& node, const Registry& registry);
  void CheckInputs(FlowNode& node);
  void CheckCycles();
  void CheckPublished();
  void CheckReusable();
  void NoteFeed(const Document& settings);

  std::string name_;
  std::string file_;
  std::string digest_;
  bool is_readable_ = false;
  std::optional<Schedule> schedule_;
  std::shared_ptr<const Dataset> dataset_;
  std::shared_ptr<const Document> document_;
  std::vector<std::shared_ptr<const Document>> prepared_settings_;
  std::vector<FlowNode> nodes_;
  std::unordered_map<std::string, std::size_t> index_by_id_;
  std::shared_ptr<Links> links_ = NewLinks();
  std::vector<Problem> problems_;
  std::vector<NodeMessage> warnings_;
  bool has_incremental_ = false;
  bool has_changes_ = false;
  Map<Value> parameters_;
  std::vector<FlowTest> tests_;
  NodeName output_;
  ConnectionName default_output_{kMartName};
  ConnectionName engine_{kLocalEngine};
  std::optional<bool> is_strict_;
};

}  // namespace millrace
