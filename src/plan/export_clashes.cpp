#include "plan/export_clashes.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <optional>
#include <set>
#include <system_error>

#include "base/error.h"
#include "base/file_pattern.h"
#include "base/text.h"
#include "storage/stores.h"

namespace millrace {
namespace {

// The local path of the file or glob that a node names, or for a connection's file a path that stands for it. Nothing
// if it has a mistake, which the node reports itself.
std::optional<Path> PathNamedBy(const FlowNode& node, const Parameters& parameters, const Environment& environment) {
  const std::string& written = node.Is(Role::kOutput) ? node.traits.writes.path : node.traits.FileRead();
  if (!node.can_be_lowered || written.empty()) return std::nullopt;
  const std::string& connection = node.Is(Role::kOutput) ? node.traits.writes.connection : node.traits.reads.connection;
  try {
    const std::string path = node.ParametersOver(parameters).Expand(written);
    if (!connection.empty())
      return (environment.DownloadFolder() / ".connections" / connection / path).lexically_normal();
    return FileLocation::Of(environment.workspace, Locate(environment, path)).path;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Path WithoutLinks(const Path& path) {
  std::error_code error;
  const Path real = std::filesystem::weakly_canonical(path, error);
  return error ? path : real;
}

// Two paths lead to one file if they share a key: the path without links, or the numbers of a file that exists.
std::vector<std::string> KeysOfFile(const Path& path) {
  std::vector keys{WithoutLinks(path).string()};
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0) keys.push_back(fmt::format("{} {}", status.st_dev, status.st_ino));
  return keys;
}

// A file that the glob does not find yet counts too, since the next run would.
bool GlobFinds(const Path& glob, const Path& file) {
  const FilePattern pattern(glob);
  const Path real_glob = WithoutLinks(pattern.folder()) / glob.lexically_relative(pattern.folder());
  if (FilePattern::Matches(glob, file) || FilePattern::Matches(real_glob, WithoutLinks(file))) return true;
  std::error_code error;
  return std::filesystem::exists(file, error) && std::ranges::any_of(pattern.Files(), [&](const Path& match) {
           return std::filesystem::equivalent(match, file, error);
         });
}

}  // namespace

NamedFiles::NamedFiles(const Flow& flow, const Parameters& parameters, const Environment& environment) : flow_(flow) {
  for (const FlowNode& node : flow.nodes()) {
    const auto path = PathNamedBy(node, parameters, environment);
    if (!path) continue;
    paths_.emplace(&node, *path);
    if (!node.Is(Role::kOutput) && FilePattern(*path).HasWildcards()) {
      globs_.push_back(&node);
    } else {
      for (std::string& key : KeysOfFile(*path)) by_key_.emplace(std::move(key), &node);
    }
  }
}

Message NamedFiles::ClashOf(const FlowNode& output, const FileLocation& file, bool has_parts) const {
  const Path& path = paths_.contains(&output) ? paths_.at(&output) : file.path;
  const std::string shown = Excerpt(file.shown);
  std::set<const FlowNode*> others;  // Their addresses are in the file's order.
  for (const std::string& key : KeysOfFile(path)) {
    for (auto [entry, end] = by_key_.equal_range(key); entry != end; ++entry) others.insert(entry->second);
  }
  std::ranges::copy_if(globs_, std::inserter(others, others.end()),
                       [&](const FlowNode* node) { return GlobFinds(paths_.at(node), path); });
  for (const FlowNode* other : others) {
    const FlowNode& node = *other;
    if (node.Is(Role::kOutput)) {
      if (other >= &output || !node.scope.empty() || (has_parts && paths_.at(other) == path)) continue;
      return Message("export.replaces_export",
                     "This would replace what node '{node}' writes to {file}. Give each its own 'path'{copied, select, "
                     "yes {, as {parameter} in it does} other {}}, or put a union before one export.",
                     node.id, shown, node.table.has_value(), "${table}");
    }
    // No run reads an input that feeds nothing, so one may show the exported file.
    if (!flow_.Readers(node.id).empty()) {
      return Message("export.replaces_input",
                     "Node '{node}' of this flow reads {file}, so the export would replace its input, or add to it. "
                     "Choose another "
                     "'path'.",
                     node.origin, shown);
    }
  }
  return {};
}

}  // namespace millrace
