#include "base/problem.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.h"

namespace millrace {

Problem Problem::At(const std::string& file, const Place& place, const std::string& node, std::string message) {
  // A node that stands for a part of a dataset is written elsewhere, or under another id.
  const std::string own = fmt::format("nodes.{}.", node);
  const std::size_t prefix =
      !node.empty() && (place.path.starts_with(own) || own.starts_with(place.path)) ? own.size() : 0;
  return {std::move(message), file, place.line, node, place.path.substr(std::min(prefix, place.path.size()))};
}

std::string Problem::Describe() const {
  std::vector<std::string> names;
  if (!node.empty()) names.push_back("node " + Excerpt(node));
  if (!setting.empty()) names.push_back("setting " + Excerpt(setting));
  std::vector<std::string> parts;
  if (!file.empty()) parts.push_back(line > 0 ? fmt::format("{}:{}", file, line) : file);
  if (!names.empty()) parts.push_back(Join(names));
  parts.push_back(message);
  return Join(parts, ": ");
}

}  // namespace millrace
