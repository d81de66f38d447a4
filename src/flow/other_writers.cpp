#include "flow/other_writers.h"

#include <algorithm>

#include "base/text.h"
#include "flow/yaml.h"

namespace millrace {
namespace {

std::string TextAt(const Document& map, std::string_view key, const std::string& fallback = "") {
  const Document* value = Settings(map).Find(key);
  return value == nullptr ? fallback : value->text;
}

bool Writes(const Path& file, const std::string& table) {
  constexpr std::uint64_t kMostBytes = 1'000'000;
  if (FoldCase(ReadFile(file, kMostBytes)).find(FoldCase(table)) == std::string::npos) return false;
  const Document flow = ReadYaml(file, file.filename());
  const Document* nodes = flow.Find("nodes");
  return nodes != nullptr && std::ranges::any_of(nodes->items, [&](const Document& node) {
           return TextAt(node, "type") == "write" && EqualsIgnoringCase(TextAt(node, "table"), table) &&
                  TextAt(node, "connection", TextAt(flow, "default_output", kMartName)) == kMartName;
         });
}

}  // namespace

std::vector<std::string> OtherWritersOf(const std::string& table, const std::string& flow, const Workspace& workspace) {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(workspace.root / "flows", error)) {
    const Path& file = entry.path();
    if ((file.extension() != ".yaml" && file.extension() != ".yml") || file.stem() == flow ||
        !entry.is_regular_file(error))
      continue;
    try {
      if (Writes(file, table)) names.push_back(file.stem());
    } catch (const Error&) {
      continue;  // A flow that cannot be read writes nothing.
    }
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace millrace
