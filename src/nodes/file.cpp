#include "base/error.h"
#include "base/text.h"
#include "sdk/columns.h"
#include "sdk/format.h"

namespace millrace {
namespace {

constexpr Setting<PathText> kPath{
    .key = "path", .help = "The file, from the workspace. `${name}` is a parameter.", .required = true};

void RequireFile(const FileLocation& file) {
  std::error_code error;
  if (std::filesystem::is_regular_file(file.path, error)) return;
  if (std::filesystem::exists(file.path, error))
    throw Error(ErrorKind::kInvalid, "{} is not a file.", Excerpt(file.shown));
  std::vector<std::string> neighbours;
  for (const auto& entry : std::filesystem::directory_iterator(file.path.parent_path(), error)) {
    neighbours.push_back(entry.path().filename().string());
  }
  const std::string nearest = Nearest(file.path.filename().string(), neighbours);
  throw Error(ErrorKind::kInvalid, "There is no file {}. {}", Excerpt(file.shown),
              nearest.empty() ? "Relative paths start at the workspace." : "Did you mean " + Excerpt(nearest) + "?");
}

Rel Lower(NodeContext& node) {
  const auto file = FileLocation::In(node.environment().workspace, node.Resolve(node.Get(kPath)));
  const Format& format = ChooseFormat(node, Role::kInput, file.path);
  const Rel rows = node.Read(node.PlaceOf(kPath), [&] {
    RequireFile(file);
    return format.read(node, file);
  });
  return KeepPickedColumns(node, rows);
}

}  // namespace

NodeType FileNode(const Registry& registry) {
  std::vector<Field> settings = FormatSettings(registry, Role::kInput);
  settings.insert(settings.begin(), kPath);
  settings.insert(settings.end(), {kPickedColumns, kTypes, kAllText});
  return {.name = "file",
          .role = Role::kInput,
          .summary = "Reads a file. A column's type holds for the whole file.",
          .settings = settings,
          .example = R"x({type: file, path: files/orders.csv, types: {amount: "decimal(12,2)"}})x",
          .lower = Lower};
}

}  // namespace millrace
