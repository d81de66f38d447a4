#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "flow/problem.h"
#include "sdk/registry.h"

namespace millrace {

enum class Sampling : std::uint8_t { kFirst, kRandom, kAll };
inline std::vector<std::string> Choices(Sampling /*tag*/) { return {"first", "random", "all"}; }

inline constexpr Setting<Sampling> kSampleMethod{.key = "method", .help = "Which rows.", .fallback = Sampling::kFirst};
inline constexpr Setting<std::int64_t> kSampleRows{.key = "rows", .help = "How many.", .fallback = 1000, .least = 1};
inline constexpr Setting<Record<kSampleMethod, kSampleRows>> kSample{
    .key = "sample", .help = "The rows of this input that a preview uses. A run uses them all."};

struct FlowNode {
  std::string id;
  const Document* settings = nullptr;
  const NodeType* type = nullptr;  // Null if it is unknown.
  std::vector<NodeName> inputs;    // One for each mention.
  bool can_be_lowered = false;     // Its settings can be read, its inputs exist and it is in no cycle.

  bool Is(Role role) const { return type != nullptr && type->role == role; }
};

// A flow file as a graph, checked as far as it can be without looking at any data.
class Flow {
 public:
  // `name` is that of a file in flows/, or a path. Throws if there is no such file or it is not YAML; other mistakes
  // are kept as problems.
  static Flow Load(const std::string& name, const Path& workspace, const Registry& registry);
  Flow(std::string name, std::string file, Document document, const Registry& registry);

  // The settings of the file's top level, and those that every node of a role has.
  static std::vector<Field> Fields();
  static std::vector<Field> CommonFields(Role role);

  const std::string& name() const { return name_; }
  const std::string& file() const { return file_; }
  const std::vector<FlowNode>& nodes() const { return nodes_; }
  const std::vector<Problem>& problems() const { return problems_; }
  const Map<Value>& parameters() const { return parameters_; }
  const ConnectionName& default_output() const { return default_output_; }

  // Throws an error with a suggestion if there is none.
  const FlowNode& Node(const std::string& id) const;

  // These nodes and all that feed them, each after its inputs.
  std::vector<const FlowNode*> Upstream(const std::vector<std::string>& ids) const;

  // The ids of the nodes, in the file's order.
  std::vector<std::string> Ids() const;

  // Whether `$name` or `${name}` is written anywhere.
  bool Mentions(const std::string& parameter) const;

  // `error` with the file and line of the node and setting that it names.
  Problem Locate(const Error& error) const;

 private:
  const FlowNode* Find(const std::string& id) const;
  void AddNode(const Document& settings, const Registry& registry);
  void CheckInputs(FlowNode& node);
  void CheckCycles();

  std::string name_;
  std::string file_;
  std::unique_ptr<Document> document_;
  std::vector<FlowNode> nodes_;
  std::vector<Problem> problems_;
  Map<Value> parameters_;
  ConnectionName default_output_{kMartName};
};

}  // namespace millrace
