#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sdk/node.h"

namespace millrace {

inline constexpr Setting<Map<Type>> kTypes{
    .key = "types", .help = "The types of these columns. A value that does not convert exactly fails the run."};
inline constexpr Setting<bool> kAllText{
    .key = "all_text", .help = "Read every column that `types` does not name as text.", .fallback = false};

// For each column of `schema`, the type that `types` and `all_text` ask for. Throws for a name that is no column.
std::vector<std::optional<Type>> DeclaredTypes(const Settings& settings, const Schema& schema);

struct FileLocation {
  Path path;
  std::string shown;  // As messages name it: from the workspace, when it is inside.

  static FileLocation In(const Path& workspace, const Path& path);
};

// A kind of file. It may be read, written or both.
struct Format {
  std::string name;
  std::vector<std::string> endings;  // With the dot, in lower case.

  std::vector<Field> read_settings;
  std::function<std::unique_ptr<Source>(NodeContext&, const FileLocation&)> read;

  std::vector<Field> write_settings;
  std::function<std::unique_ptr<Sink>(NodeContext&, const FileLocation&)> write;
};

// The `format` setting, and those of every format that a node of this role can use.
std::vector<Field> FormatSettings(const Registry& registry, Role role);

// The format that the node names, or else that of the file's ending. Reports settings that belong to other formats.
const Format& ChooseFormat(NodeContext& node, Role role, const Path& path);

}  // namespace millrace
