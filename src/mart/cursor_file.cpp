#include "mart/cursor_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace millrace::mart {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;

Path CursorPath(const Path& table_folder, std::int64_t number) {
  return table_folder / "_millrace" / fmt::format("cursors-{}.json", number);
}

}  // namespace

bool HasRows(const std::vector<DataFile>& files) {
  return std::ranges::any_of(files, [](const DataFile& file) { return file.row_count != 0; });
}

TargetState ReadCursors(const Path& table_folder, const Snapshot& snapshot) {
  TargetState state{.has_rows = HasRows(snapshot.files)};
  if (!snapshot.cursor_file) return state;
  const Path path = CursorPath(table_folder, *snapshot.cursor_file);
  try {
    const Json stored = Json::parse(ReadFile(path));
    if (stored.at("version") != kVersion)
      throw Error(ErrorKind::kFailed, "'{}' has a later format version than {}. Upgrade Millrace.", path.string(),
                  kVersion);
    for (const Json& cursor : stored.at("cursors")) state.cursors.push_back({cursor.at("id"), cursor.at("state")});
    state.was_emptied = stored.at("had_rows") && !state.has_rows && !state.cursors.empty();
  } catch (const Json::exception&) {
    throw Error(ErrorKind::kFailed, "'{}', which holds the table's cursors, is damaged.", path.string());
  }
  if (state.was_emptied) state.cursors.clear();
  return state;
}

std::int64_t WriteCursors(const Path& table_folder, std::int64_t number, const std::vector<StoredCursor>& cursors,
                          bool has_rows) {
  Json stored{{"version", kVersion}, {"had_rows", has_rows}, {"cursors", Json::array()}};
  for (const StoredCursor& cursor : cursors) stored["cursors"].push_back({{"id", cursor.id}, {"state", cursor.state}});
  PendingFile pending(CursorPath(table_folder, 0).replace_filename("." + RandomName() + ".tmp"));
  File file = File::Create(pending.path());
  file.Write(stored.dump());
  file.Sync();
  while (!pending.PublishIfAbsent(CursorPath(table_folder, number))) ++number;
  return number;
}

}  // namespace millrace::mart
