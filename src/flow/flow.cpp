#include "flow/flow.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/digest.h"
#include "base/text.h"
#include "flow/flow_files.h"
#include "flow/yaml.h"
#include "sdk/bad_rows.h"
#include "sdk/incremental.h"

namespace millrace {
namespace {

constexpr std::int64_t kMostNodes = 1000;

constexpr Setting<std::int64_t> kVersion{.key = "version",
                                         .help = "The version of the file's format.",
                                         .fallback = 1,
                                         .least = 1,
                                         .ui = {.widget = Widget::kNone}};
constexpr Setting<ConnectionName> kDefaultOutput{.key = "default_output",
                                                 .help = "For writes that name no connection.",
                                                 .fallback = kMartName,
                                                 .ui = {.widget = Widget::kTargetConnection}};
constexpr Setting<ConnectionName> kEngine{
    .key = "engine",
    .help = "A Trino connection, to run it on that cluster. See [Scaling out](scaling.md).",
    .fallback = kLocalEngine};
constexpr Setting<bool> kStrictFlow{
    .key = "strict", .help = "Whether a warning fails the run before it commits. By default as the workspace says."};
constexpr Setting<Map<Value>> kParams{
    .key = "params", .help = "The parameters' defaults.", .ui = {.title = "Parameters"}};
constexpr Setting<Map<Anything>> kNodes{
    .key = "nodes", .help = "The nodes, by id.", .required = true, .ui = {.widget = Widget::kNone}};
constexpr Setting<Map<std::vector<Value>>> kLayout{.key = "layout",
                                                   .help = "Each node's position on a canvas. It changes no result.",
                                                   .ui = {.widget = Widget::kNone}};
constexpr Setting<Schedule> kScheduleBlock{.key = "schedule",
                                           .help = "When the server runs it. See [Schedules](schedules.md).",
                                           .ui = {.widget = Widget::kNone}};
constexpr Setting<Dataset> kDatasetBlock{.key = "dataset",
                                         .help = "Publishes a node under the flow's name. See [Datasets](datasets.md).",
                                         .ui = {.widget = Widget::kNone}};
constexpr Setting<NodeName> kOutputNode{
    .key = "output",
    .help = "The node whose rows a flow that uses this one gets. See [Reusable flows](reuse.md).",
    .ui = {.title = "Output for other flows"}};
using FlowFile = Record<kVersion, kDefaultOutput, kEngine, kStrictFlow, kParams, kOutputNode, kNodes, kLayout,
                        kScheduleBlock, kDatasetBlock, kTests>;

constexpr FormSection kTitleAndNote{"Title and note", 4};
constexpr Setting<std::string> kType{
    .key = "type", .help = "The kind of node.", .required = true, .ui = {.widget = Widget::kNone}};
constexpr Setting<std::string> kLabel{
    .key = "label", .help = "A title for people.", .ui = {.title = "Title", .help = "", .section = kTitleAndNote}};
constexpr Setting<std::string> kNote{.key = "note",
                                     .help = "A remark for people.",
                                     .ui = {.help = "", .section = kTitleAndNote, .widget = Widget::kNote}};

// Finds the nodes that `value` names. It tolerates a wrong shape, since a node with other mistakes still has its place
// in the graph.
void CollectInputs(const Document& value, const Shape& shape, std::vector<NodeName>& inputs) {
  if (shape.meaning == MeaningName(Meaning::kNode) && value.IsScalar() && value.form != Document::Form::kNull) {
    inputs.push_back(Codec<NodeName>::Read(value));
  }
  for (const Field& field : shape.fields) {
    if (const Document* setting = value.Find(field.key)) CollectInputs(*setting, field.shape, inputs);
  }
  if (shape.form == Shape::Form::kReference) CollectInputs(value, shape.target(), inputs);
  if (shape.form != Shape::Form::kList && shape.form != Shape::Form::kMap) return;
  for (const Document& item : value.items) CollectInputs(item, shape.parts[0], inputs);
}

// Whether `text` occurs anywhere in `value`, other than as the start of a longer name.
bool Contains(const Document& value, const std::string& text) {
  for (std::size_t i = value.text.find(text); i != std::string::npos; i = value.text.find(text, i + 1)) {
    const unsigned char next = value.text[i + text.size()];
    if (text.ends_with('}') || (std::isalnum(next) == 0 && next != '_')) return true;
  }
  return std::ranges::any_of(value.items, [&](const Document& item) { return Contains(item, text); });
}

}  // namespace

Message NothingToFollow() {
  return Message("flow.nothing_to_follow",
                 "There is nothing to follow. Give an input 'changes: true' or 'incremental'.");
}

Parameters FlowNode::ParametersOver(Parameters of_flow) const {
  if (table) of_flow.Set("table", Value::Text(table->name));
  for (const auto& [name, value] : parameters) of_flow.Set(name, value);
  for (const auto& call : calls) of_flow = call->Inside(of_flow);
  return of_flow;
}

Parameters FlowCall::Inside(const Parameters& outside) const {
  Parameters inside;
  for (const std::string& name : outside.Names()) {
    if (IsClockParameter(name)) inside.Set(name, outside.Get(name));
  }
  for (const auto& [name, value] : defaults) {
    if (std::ranges::count(given, name, &Entry<Value>::key) == 0) inside.Set(name, value);
  }
  for (const Entry<Value>& entry : given) {
    try {
      const Value value = outside.Resolve(entry.value);
      const auto fallback = defaults.find(entry.key);
      const bool stays_text = fallback != defaults.end() && fallback->second.type.kind == Kind::kText &&
                              value.type.IsNumber() && value.text;
      inside.Set(entry.key, stays_text ? Value::Text(value.text.value_or("")) : value);
    } catch (const Error&) {
      continue;  // The parameter stays unset, and the node that uses the flow reports the cause.
    }
  }
  return inside;
}

Flow Flow::Load(const std::string& name, const Path& workspace, const Registry& registry) {
  const FileLocation file = FileLocation::In(workspace, FindFlowFile(name, workspace));
  return Parse(file.path.stem().string(), file.shown, ReadYamlText(file.path), registry);
}

Flow Flow::Parse(std::string name, const std::string& file, const std::string& text, const Registry& registry) {
  Flow flow(std::move(name), file, ParseYaml(text, file), registry);
  flow.digest_ = Digest(text);
  return flow;
}

Flow::Flow(std::string name, std::string file, Document document, const Registry& registry)
    : name_(std::move(name)), file_(std::move(file)), document_(std::make_shared<const Document>(std::move(document))) {
  if (const Document* version = document_->Find(kVersion.key); version != nullptr && version->text != "1") {
    problems_.push_back(
        Problem::At(file_, version->place, "", Message("flow.version", "This Millrace reads flows of version 1.")));
    return;
  }
  const auto complain = [&](const Place& place, const Message& message) {
    problems_.push_back(Problem::At(file_, place, "", message));
  };
  if (!Validate(*document_, Codec<FlowFile>::Describe(), complain)) return;
  const FlowFile top(*document_);
  is_readable_ = true;
  parameters_ = top.Get(kParams);
  if (const Document* block = top.Find(kScheduleBlock.key)) schedule_ = Schedule::Read(*block, complain);
  if (const Document* block = top.Find(kDatasetBlock.key))
    dataset_ = std::make_shared<const Dataset>(Dataset::Read(name_, *block, complain));
  if (top.Has(kStrictFlow)) is_strict_ = top.Get(kStrictFlow);
  output_ = top.Get(kOutputNode);
  tests_ = top.Get(kTests);
  if (top.Has(kEngine)) engine_ = top.Get(kEngine);
  if (top.Has(kDefaultOutput)) default_output_ = top.Get(kDefaultOutput);
  const auto entries = top.Get(kNodes);
  if (std::ssize(entries) > kMostNodes) {
    complain(top.PlaceOf(kNodes),
             Message("flow.too_many_nodes", "A flow has at most {count, number} nodes. Split this one.", kMostNodes));
    return;
  }
  for (const Entry<Anything>& entry : entries) AddNode(*entry.value.document, registry);
  for (FlowNode& node : nodes_) CheckInputs(node);
  CheckCycles();
  CheckPublished();
  CheckReusable();
  // An input to follow may lie in a used flow, which only the planner opens.
  const bool uses_flows =
      std::ranges::any_of(nodes_, [](const FlowNode& node) { return node.traits.uses.flow != nullptr; });
  if (schedule_ && schedule_->is_continuous && !CanBeFollowed() && !uses_flows && problems_.empty())
    complain(schedule_->continuous_place, NothingToFollow());
}

void Flow::CheckPublished() {
  if (!dataset_) return;
  FlowNode reader{.inputs = {dataset_->from}};
  CheckInputs(reader);
}

void Flow::CheckReusable() {
  const bool is_reusable = !output_.text.empty();
  FlowNode user{.inputs = {output_}};
  if (is_reusable) CheckInputs(user);
  for (const FlowNode& node : nodes_) {
    const Settings settings(*node.settings);
    const auto complain = [&](const Place& place, const Message& message) {
      problems_.push_back(Problem::At(file_, place, node.id, message));
    };
    if (is_reusable && node.Is(Role::kOutput)) {
      complain(settings.place(),
               Message("use.writes",
                       "A flow that has an 'output' only passes rows on. Move this node to the flows that use it."));
    }
    if (!node.traits.is_port) continue;
    if (dataset_) {
      complain(settings.place(),
               Message("use.port_in_dataset",
                       "A dataset cannot take rows from another flow. Read them with a node of its own."));
    } else if (!is_reusable) {
      complain(settings.place(), Message("use.port_without_output",
                                         "This node takes rows from a flow that uses this one. Name in 'output' the "
                                         "node whose rows that flow gets back."));
    }
    if (settings.Has(kIncremental) || settings.Has(kChanges)) {
      complain(settings.Has(kChanges) ? settings.PlaceOf(kChanges) : settings.PlaceOf(kIncremental),
               Message("use.incremental_port",
                       "Set this on the input of the flow that uses this one, which has the cursor."));
    }
  }
}

std::vector<std::string> Flow::Ports() const {
  std::vector<std::string> ids = Ids();
  std::erase_if(ids, [&](const std::string& id) { return !Node(id).traits.is_port; });
  return ids;
}

void Flow::NoteFeed(const Document& settings) {
  has_incremental_ = has_incremental_ || Settings(settings).Has(kIncremental);
  has_changes_ = has_changes_ || Settings(settings).Get(kChanges) != Changes::kOff;
}

void Flow::Append(Document settings, const Registry& registry) {
  AddNode(*prepared_settings_.emplace_back(std::make_shared<const Document>(std::move(settings))), registry);
}

void Flow::Insert(FlowNode node, Document settings) {
  if (!index_by_id_.emplace(node.id, nodes_.size()).second)
    throw Error::Invalid("flow.id_taken", "A dataset or a used flow needs the node id {node}. Give that node another.",
                         Excerpt(node.id));
  links_ = NewLinks();
  node.settings = prepared_settings_.emplace_back(std::make_shared<const Document>(std::move(settings))).get();
  node.traits = node.type->TraitsOf(*node.settings);
  NoteFeed(*node.settings);
  node.origin = node.id;
  node.can_be_lowered = true;
  if (node.file.empty()) node.file = file_;
  nodes_.push_back(std::move(node));
}

std::vector<Field> Flow::Fields() { return Codec<FlowFile>::Describe().fields; }

std::vector<Field> Flow::CommonFields(Role role) {
  std::vector<Field> fields{kType, kLabel, kNote};
  if (role == Role::kInput) fields.insert(fields.end(), {kSample, kIncremental, kChanges, kOnError, kMaxRejects});
  return fields;
}

void Flow::AddNode(const Document& settings, const Registry& registry) {
  links_ = NewLinks();
  index_by_id_[settings.key] = nodes_.size();
  FlowNode& node = nodes_.emplace_back(settings.key, &settings);
  node.origin = node.id;
  node.file = file_;
  ReadNode(node, registry);
}

void Flow::Revise(const std::string& id, Document settings) {
  FlowNode& node = Change(id);
  node.settings = prepared_settings_.emplace_back(std::make_shared<const Document>(std::move(settings))).get();
  node.traits = node.type->TraitsOf(*node.settings);
}

void Flow::Replace(const std::string& id, Document settings, const Registry& registry) {
  FlowNode& node = Change(id);
  const std::vector<NodeName> inputs = std::exchange(node.inputs, {});
  node.settings = prepared_settings_.emplace_back(std::make_shared<const Document>(std::move(settings))).get();
  node.dataset = nullptr;
  node.forwards = false;
  node.lower.reset();
  std::erase_if(problems_, [&](const Problem& problem) { return problem.node == node.origin; });
  ReadNode(node, registry);
  // The graph names an input by its whole id, which a node of another file or of a copied branch does not write.
  for (NodeName& name : node.inputs) {
    const auto is_it = [&](const NodeName& old) { return Node(old.text).origin == node.scope + name.text; };
    const auto known = std::ranges::find_if(inputs, is_it);
    name.text = known != inputs.end() ? known->text : node.scope + name.text;
  }
  CheckInputs(node);
}

void Flow::ReadNode(FlowNode& node, const Registry& registry) {
  const Document& settings = *node.settings;
  const auto complain = [&](const Place& place, const Message& message) {
    problems_.push_back(Problem::At(node.file, place, node.id, message));
  };
  if (node.id.empty()) complain(settings.place, Message("flow.empty_id", "A node's id cannot be empty."));
  std::vector<std::string> names;
  names.reserve(registry.nodes.size());
  for (const NodeType& type : registry.nodes) names.push_back(type.name);
  const Document* written = settings.Find(kType.key);
  if (written == nullptr) {
    complain(settings.place, Message("flow.no_type", "A node is a map with a 'type'.").Then(Suggestion("", names)));
    return;
  }
  const auto type = std::ranges::find(registry.nodes, written->text, &NodeType::name);
  if (type == registry.nodes.end()) {
    complain(written->place, Message("flow.unknown_type", "Unknown node type {type}.", Excerpt(written->text))
                                 .Then(Suggestion(written->text, names)));
    return;
  }
  node.type = type->with_input && Settings(settings).Has(kInput) ? type->with_input.get() : &*type;
  node.traits = node.type->TraitsOf(settings);
  NoteFeed(settings);
  Shape shape{.form = Shape::Form::kRecord, .fields = node.type->settings};
  std::ranges::copy(CommonFields(node.type->role()), std::back_inserter(shape.fields));
  node.can_be_lowered = Validate(settings, shape, complain);
  CollectInputs(settings, shape, node.inputs);
}

void Flow::CheckInputs(FlowNode& node) {
  std::erase_if(node.inputs, [&](const NodeName& name) {
    const FlowNode* input = Find(name.text);
    if (input != nullptr && !input->Is(Role::kOutput)) return false;
    std::vector<std::string> others = Ids();
    std::erase_if(others, [&](const std::string& id) { return id == node.id || Find(id)->Is(Role::kOutput); });
    const Message message =
        input == nullptr
            ? Message("flow.no_input", "No node {node}.", Excerpt(name.text)).Then(Suggestion(name.text, others))
            : Message("flow.output_as_input", "Node {node} is an output and passes no rows on. Use its input.",
                      Excerpt(name.text));
    problems_.push_back(Problem::At(file_, name.place, node.id, message));
    node.can_be_lowered = false;
    return true;
  });
}

// Each edge that closes a cycle is reported and removed, which leaves a graph that can be ordered.
void Flow::CheckCycles() {
  std::set<std::string> started;
  std::set<std::string> done;
  std::vector<std::string> path;
  const std::function<void(FlowNode&)> visit = [&](FlowNode& node) {
    if (done.contains(node.id)) return;
    started.insert(node.id);
    path.push_back(node.id);
    std::erase_if(node.inputs, [&](const NodeName& name) {
      if (!started.contains(name.text) || done.contains(name.text)) {
        visit(Change(name.text));
        return false;
      }
      std::vector<std::string> cycle(std::ranges::find(path, name.text), path.end());
      cycle.push_back(name.text);
      std::ranges::reverse(cycle);
      const Message message = Message("flow.cycle", "The nodes form a cycle: {cycle}. Give one of them another input.",
                                      Join(cycle, " -> "));
      problems_.push_back(Problem::At(file_, name.place, node.id, message));
      node.can_be_lowered = false;
      return true;
    });
    path.pop_back();
    done.insert(node.id);
  };
  for (FlowNode& node : nodes_) visit(node);
}

const FlowNode* Flow::Find(const std::string& id) const {
  const auto found = index_by_id_.find(id);
  return found == index_by_id_.end() ? nullptr : &nodes_[found->second];
}

const FlowNode& Flow::Node(const std::string& id) const {
  if (const FlowNode* node = Find(id)) return *node;
  if (nodes_.empty()) ThrowIfAny(problems_);
  throw Error(ErrorKind::kInvalid,
              Message("flow.no_node", "No node {node} in {file}.", Excerpt(id), file_).Then(Suggestion(id, Ids())));
}

FlowNode& Flow::Change(const std::string& id) {
  links_ = NewLinks();
  return nodes_[index_by_id_.at(id)];
}

const std::string& Flow::ConnectionOf(const FlowNode& node) const {
  if (!node.LoadsTable()) return node.Is(Role::kOutput) ? node.traits.writes.connection : node.traits.reads.connection;
  return node.traits.writes.connection.empty() ? default_output_.text : node.traits.writes.connection;
}

std::vector<std::string> Flow::Copies(const std::string& id) const {
  std::vector<std::string> ids;
  for (const FlowNode& node : nodes_) {
    if (node.origin == id) ids.push_back(node.id);
  }
  return ids.empty() ? std::vector{id} : ids;
}

void Flow::CopyBranch(const std::string& id, const std::vector<TableName>& tables) {
  std::set<std::string> branch;
  for (const FlowNode* node : Downstream(id)) branch.insert(node->id);
  std::multiset<std::string> names;
  for (const TableName& table : tables) names.insert(table.name);
  std::vector<FlowNode> nodes;
  for (const FlowNode& node : nodes_) {
    if (!branch.contains(node.id)) nodes.push_back(node);
    for (std::size_t i = 0; branch.contains(node.id) && i < tables.size(); ++i) {
      const std::string ending = "[" + (names.count(tables[i].name) > 1 ? tables[i].Text() : tables[i].name) + "]";
      FlowNode& copy = nodes.emplace_back(node);
      copy.id += ending;
      copy.table = tables[i];
      for (NodeName& input : copy.inputs) input.text += branch.contains(input.text) ? ending : "";
    }
  }
  nodes_ = std::move(nodes);
  links_ = NewLinks();
  index_by_id_.clear();
  for (std::size_t i = 0; i < nodes_.size(); ++i) index_by_id_[nodes_[i].id] = i;
}

void Flow::Apply(const std::string& id, Preparation preparation) {
  for (const FlowNode* node : Upstream({id})) {
    for (const auto& [name, value] : preparation.parameters) {
      if (nodes_[index_by_id_.at(node->id)].parameters.emplace(name, value).first->second == value) continue;
      throw Error::Invalid("flow.parameter_conflict",
                           "Another write's script gives the parameter {parameter} a different value, and node "
                           "'{node}' feeds both. Give each "
                           "write inputs of its own.",
                           Excerpt(name), node->origin);
    }
  }
  Revise(id, std::move(preparation.settings));
  for (const Message& message : preparation.warnings) Warn({id, message});
}

void Flow::Refuse(const Error& error) {
  problems_.push_back(Locate(error));
  // The nodes downstream would only report mistakes that follow from this one.
  for (const FlowNode* node : Downstream(error.node())) nodes_[index_by_id_.at(node->id)].can_be_lowered = false;
}

std::vector<std::string> Flow::Ids() const {
  std::vector<std::string> ids;
  ids.reserve(nodes_.size());
  for (const FlowNode& node : nodes_) ids.push_back(node.id);
  return ids;
}

bool Flow::Mentions(const std::string& parameter) const {
  return Contains(*document_, "$" + parameter) || Contains(*document_, "${" + parameter + "}");
}

Problem Flow::Locate(const Error& error) const {
  const FlowNode* node = Find(error.node());
  if (node == nullptr) return {.message = error.message(), .kind = error.kind()};
  const Document* setting = node->settings->Find(error.setting());
  const int line = (setting != nullptr ? setting : node->settings)->place.line;
  return {error.message(), node->file, line, node->id, error.setting(), error.kind(), IsDenial(error)};
}

}  // namespace millrace
