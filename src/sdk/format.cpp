#include "sdk/format.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "sdk/registry.h"

namespace millrace {
namespace {

constexpr Setting<std::string> kFormat{.key = "format",
                                       .help = "The kind of file. By default, that of the path's ending."};

bool Serves(const Format& format, Role role) {
  return role == Role::kInput ? format.read != nullptr : format.write != nullptr;
}

const std::vector<Field>& SettingsOf(const Format& format, Role role) {
  return role == Role::kInput ? format.read_settings : format.write_settings;
}

bool Contains(const std::vector<Field>& fields, const std::string& key) {
  return std::ranges::count(fields, key, &Field::key) > 0;
}

}  // namespace

std::vector<std::optional<Type>> DeclaredTypes(const Settings& settings, const Schema& schema) {
  std::vector<std::optional<Type>> types(schema.size(), settings.Get(kAllText) ? std::optional(Type{}) : std::nullopt);
  std::vector<std::string> mistakes;
  for (const Entry<Type>& entry : settings.Get(kTypes)) {
    if (const auto index = FindColumn(schema, entry.key)) {
      types[*index] = entry.value;
    } else {
      mistakes.push_back(NoSuchColumn(schema, entry.key));
    }
  }
  if (!mistakes.empty()) RefuseSetting(std::string(kTypes.key), Join(mistakes, " "));
  return types;
}

FileLocation FileLocation::In(const Path& workspace, const Path& path) {
  const Path inside = path.lexically_relative(workspace);
  return {path, inside.empty() || *inside.begin() == ".." ? path.string() : inside.string()};
}

std::vector<Field> FormatSettings(const Registry& registry, Role role) {
  std::vector<Field> fields{kFormat};
  fields[0].shape.form = Shape::Form::kChoice;
  for (const Format& format : registry.formats) {
    if (!Serves(format, role)) continue;
    fields[0].shape.choices.push_back(format.name);
    for (const Field& field : SettingsOf(format, role)) {
      if (!Contains(fields, field.key)) fields.push_back(field);
    }
  }
  return fields;
}

const Format& ChooseFormat(NodeContext& node, Role role, const Path& path) {
  const std::vector<Field> fields = FormatSettings(node.registry(), role);
  const std::string ending = FoldCase(path.extension().string());
  for (const Format& format : node.registry().formats) {
    const bool is_wanted =
        node.Has(kFormat) ? format.name == node.Get(kFormat) : std::ranges::count(format.endings, ending) > 0;
    if (!is_wanted || !Serves(format, role)) continue;
    for (const Field& field : std::span(fields).subspan(1)) {
      const Document* value = node.Find(field.key);
      if (value == nullptr || Contains(SettingsOf(format, role), field.key)) continue;
      node.Report(value->place, fmt::format("This setting does not apply to a {} file.", format.name));
    }
    return format;
  }
  node.Refuse(node.PlaceOf(kFormat), fmt::format("The ending of {} is not that of a known format. Set 'format' to {}.",
                                                 Excerpt(path.filename().string()), DescribeShape(fields[0].shape)));
}

}  // namespace millrace
