// The part of a flow that answers which nodes feed which.

#include <algorithm>
#include <functional>
#include <mutex>
#include <set>

#include "flow/flow.h"
#include "sdk/incremental.h"

namespace millrace {

// Each list has an entry for each node, and holds indexes of nodes.
struct Flow::Links {
  using Lists = std::vector<std::vector<std::size_t>>;

  void Fill(const Flow& flow) {
    inputs.resize(flow.nodes_.size());
    readers.resize(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      for (const NodeName& name : flow.nodes_[i].inputs) {
        if (!flow.HasNode(name.text)) continue;
        std::vector<std::size_t>& others = readers[inputs[i].emplace_back(flow.IndexOf(name.text))];
        if (others.empty() || others.back() != i) others.push_back(i);
      }
    }
    incremental_inputs = InputsWith(flow, [](const Settings& input) { return input.Has(kIncremental); });
    changing_inputs = InputsWith(flow, [](const Settings& input) { return input.Get(kChanges) != Changes::kOff; });
  }

  // For each node, the inputs that pass the test among it and all that feed it, in the order of Upstream.
  Lists InputsWith(const Flow& flow, bool (*test)(const Settings&)) const {
    Lists found(inputs.size());
    std::vector<bool> is_done(inputs.size());
    const std::function<void(std::size_t)> visit = [&](std::size_t index) {
      if (is_done[index]) return;
      is_done[index] = true;
      std::set<std::size_t> known;
      for (const std::size_t input : inputs[index]) {
        visit(input);
        std::ranges::copy_if(found[input], std::back_inserter(found[index]),
                             [&](std::size_t one) { return inputs[index].size() == 1 || known.insert(one).second; });
      }
      const FlowNode& node = flow.nodes_[index];
      if (node.Is(Role::kInput) && test(Settings(*node.settings))) found[index].push_back(index);
    };
    for (std::size_t i = 0; i < found.size() && flow.CanBeFollowed(); ++i) visit(i);
    return found;
  }

  std::once_flag filled;
  Lists inputs;
  Lists readers;
  Lists incremental_inputs;
  Lists changing_inputs;
};

std::shared_ptr<Flow::Links> Flow::NewLinks() { return std::make_shared<Links>(); }

const Flow::Links& Flow::links() const {
  std::call_once(links_->filled, [&] { links_->Fill(*this); });
  return *links_;
}

std::vector<const FlowNode*> Flow::NodesAt(const std::vector<std::size_t>& indexes) const {
  std::vector<const FlowNode*> found;
  found.reserve(indexes.size());
  for (const std::size_t index : indexes) found.push_back(&nodes_[index]);
  return found;
}

// This does without the links, since callers use it between changes.
std::vector<const FlowNode*> Flow::Upstream(const std::vector<std::string>& ids) const {
  std::vector<const FlowNode*> order;
  std::vector<bool> is_seen(nodes_.size());
  const std::function<void(const std::string&)> visit = [&](const std::string& id) {
    const std::size_t index = IndexOf(id);
    if (is_seen[index]) return;
    is_seen[index] = true;
    for (const NodeName& input : nodes_[index].inputs) visit(input.text);
    order.push_back(&nodes_[index]);
  };
  for (const std::string& id : ids) visit(id);
  return order;
}

std::vector<const FlowNode*> Flow::Readers(const std::string& id) const {
  return NodesAt(links().readers[IndexOf(id)]);
}

std::vector<const FlowNode*> Flow::Downstream(const std::string& id) const {
  if (!HasNode(id)) return {};
  const Links::Lists& readers = links().readers;
  std::vector reached{IndexOf(id)};
  std::vector<bool> is_reached(nodes_.size());
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (const std::size_t reader : readers[reached[i]]) {
      if (!is_reached[reader]) reached.push_back(reader);
      is_reached[reader] = true;
    }
  }
  std::ranges::sort(reached);
  return NodesAt(reached);
}

std::vector<const FlowNode*> Flow::WritesFedBy(const std::string& id) const {
  std::vector<const FlowNode*> writes = Downstream(id);
  std::erase_if(writes, [](const FlowNode* node) { return !node->LoadsTable(); });
  return writes;
}

std::vector<const FlowNode*> Flow::IncrementalInputs(const std::string& id) const {
  if (!has_incremental_) return {};
  return NodesAt(links().incremental_inputs[IndexOf(id)]);
}

std::vector<const FlowNode*> Flow::ChangingInputs(const std::string& id) const {
  if (!has_changes_) return {};
  return NodesAt(links().changing_inputs[IndexOf(id)]);
}

}  // namespace millrace
