#include "plan/column_record.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/digest.h"
#include "base/error.h"

namespace millrace {
namespace {

constexpr int kColumnRecordVersion = 1;

std::string TextIfPresent(const Path& file) {
  std::error_code error;
  return std::filesystem::exists(file, error) ? ReadFile(file) : "";
}

std::string InputTypeOf(const Column& column) {
  return DescribeType(column.type) + (column.native.name.empty() ? "" : " from " + column.native.name);
}

}  // namespace

std::optional<ColumnRecord> ColumnRecord::Parse(const std::string& json) {
  if (json.empty()) return std::nullopt;
  try {
    const nlohmann::json tree = nlohmann::json::parse(json);
    if (const int version = tree.at("version"); version != kColumnRecordVersion)
      RefuseFormat(Message("write.column_record", "The record of the write's columns"), std::to_string(version),
                   kColumnRecordVersion);
    ColumnRecord record{.logic = tree.at("logic"),
                        .inputs = tree.at("inputs"),
                        .partial = tree.at("partial"),
                        .filled = tree.at("filled")};
    for (const auto& [name, types] : tree.at("created").items())
      record.created[name] = {types.at("input"), types.at("table")};
    return record;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

std::string ColumnRecord::Json() const {
  nlohmann::json tree{{"version", kColumnRecordVersion}, {"logic", logic}};
  tree["inputs"] = inputs;
  tree["partial"] = partial;
  tree["filled"] = filled;
  tree["created"] = nlohmann::json::object();
  for (const auto& [name, types] : created)
    tree["created"][name] = {{"input", types.input_type}, {"table", types.table_type}};
  return tree.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::optional<ColumnRecord> ColumnRecord::Read(const Path& file) { return Parse(TextIfPresent(file)); }

void ColumnRecord::Save(const Path& file) const {
  const std::string json = Json();
  if (json == TextIfPresent(file)) return;
  std::error_code error;
  std::filesystem::create_directories(file.parent_path(), error);
  ReplaceFileUnsynced(file, json);  // A record that a crash has emptied counts as missing.
}

std::vector<std::string> ColumnRecord::LostSince(const ColumnRecord& before) const {
  if (logic != before.logic || inputs.size() != before.inputs.size()) return {};
  std::vector<std::string> dropped;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    std::ranges::copy_if(before.inputs[i], std::back_inserter(dropped),
                         [&](const std::string& name) { return !inputs[i].empty() && !FindName(inputs[i], name); });
  }
  std::vector<std::string> lost;
  std::ranges::copy_if(partial, std::back_inserter(lost), [&](const std::string& name) {
    return FindName(before.filled, name) && !FindName(before.partial, name);
  });
  if (dropped.empty()) return lost;
  std::ranges::copy_if(before.filled, std::back_inserter(lost), [&](const std::string& name) {
    const bool is_dropped = FindName(dropped, name).has_value();
    // A union fills in NULL. Other nodes may have changed the name, which is certain only where no data is sparse.
    return FindName(filled, name) ? is_dropped && has_union : is_dropped || !has_sparse_columns;
  });
  return lost;
}

bool ColumnRecord::NeedsNewTypes(const Schema& input, const Schema& table) const {
  bool differs = false;
  for (const auto& [name, types] : created) {
    const auto held = FindColumn(table, name);
    const auto given = FindColumn(input, name);
    if (!held || !given) continue;
    const Column& column = table[*held];
    if (!types.table_type.empty() && !column.inferred && types.table_type != DescribeType(column.type)) return false;
    differs = differs || (input[*given].type.kind != Kind::kNull && types.input_type != InputTypeOf(input[*given]));
  }
  return differs;
}

bool ColumnRecord::Widen(const std::string& column, const Schema& input, const Schema& table) {
  const auto found = created.find(column);
  const auto held = FindColumn(table, column);
  const auto given = FindColumn(input, column);
  if (found == created.end() || !held || !given) return false;
  const Type& type = table[*held].type;
  if (found->second.table_type != DescribeType(type) || found->second.input_type == InputTypeOf(input[*given]))
    return false;
  found->second = {InputTypeOf(input[*given])};
  return true;
}

void ColumnRecord::NoteCreated(const Schema& input, const Schema& table) {
  if (table.empty()) created.clear();
  if (!table.empty() && created.empty()) return;
  for (const Column& column : input) {
    if (!FindColumn(table, column.name)) created[column.name] = {InputTypeOf(column)};
  }
}

bool ColumnRecord::LacksTableTypes() const {
  return std::ranges::any_of(created, [](const auto& entry) { return entry.second.table_type.empty(); });
}

void ColumnRecord::NoteTableTypes(const Schema& table) {
  std::erase_if(created, [&](const auto& entry) { return !FindColumn(table, entry.first); });
  for (auto& [name, types] : created) {
    if (types.table_type.empty()) types.table_type = DescribeType(table[FindColumn(table, name).value_or(0)].type);
  }
}

Path ColumnRecordPath(const Path& state_folder, const std::string& flow, const std::string& write,
                      const std::string& target) {
  constexpr std::size_t kDigits = 32;
  return state_folder / "columns" / (Digest(flow + "\n" + write + "\n" + target).substr(0, kDigits) + ".json");
}

}  // namespace millrace
