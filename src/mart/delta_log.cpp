#include "mart/delta_log.h"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "mart/delta_schema.h"

namespace millrace::mart {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kLogFolder = "_delta_log";
constexpr const char* kZonelessFeature = "timestampNtz";
// In the table's configuration: the version of what we add to Delta's own format.
constexpr const char* kFormatKey = "millrace.format";
constexpr const char* kFormatVersion = "1";
// The `txn` whose version is the number of the cursors' file. It survives a checkpoint, which `commitInfo` does not.
constexpr const char* kCursorsApp = "millrace.cursors";

Path EntryPath(const Path& table_folder, std::int64_t version) {
  return table_folder / kLogFolder / fmt::format("{:020}.json", version);
}

// -1 if there is none. Checkpoints count, so that a log without its first entries is not taken for no table.
std::int64_t LatestVersion(const Path& table_folder) {
  constexpr std::ptrdiff_t kDigits = 20;
  std::int64_t latest = -1;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(table_folder / kLogFolder, error)) {
    const std::string name = entry.path().filename();
    std::int64_t version = 0;
    if (std::from_chars(name.data(), name.data() + name.size(), version).ptr - name.data() == kDigits)
      latest = std::max(latest, version);
  }
  if (error && error != std::errc::no_such_file_or_directory && error != std::errc::not_a_directory) {
    throw Error(ErrorKind::kFailed, "Cannot read '{}': {}.", (table_folder / kLogFolder).string(), error.message());
  }
  return latest;
}

// Other writers spell a missing value as null.
Json Member(const Json& object, const char* key, const Json& fallback) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? fallback : *found;
}

DataFile ParseFile(const Json& add) {
  if (!Member(add, "deletionVector", nullptr).is_null())
    throw Error(ErrorKind::kFailed, "it uses deletion vectors, which Millrace does not read.");
  DataFile file{add.at("path"), add.at("size")};
  const Json count = Member(Json::parse(Member(add, "stats", "{}").get<std::string>()), "numRecords", nullptr);
  if (!count.is_null()) file.row_count = count;
  const Json tags = Member(add, "tags", Json::object());
  for (const auto& tag : tags.items()) {
    if (tag.value().is_string()) file.tags[tag.key()] = tag.value();
  }
  return file;
}

void ApplyProtocol(const Json& protocol, Snapshot& snapshot) {
  const int reader = protocol.at("minReaderVersion");
  const int writer = protocol.at("minWriterVersion");
  if (reader != 1 && reader != 3)
    throw Error(ErrorKind::kFailed, "it needs version {} of the Delta reader protocol, which Millrace does not have.",
                reader);
  for (const std::string feature : Member(protocol, "readerFeatures", Json::array())) {
    if (feature != kZonelessFeature)
      throw Error(ErrorKind::kFailed, "it uses the Delta feature '{}', which Millrace does not read.", feature);
    snapshot.has_zoneless_feature = true;
  }
  if (writer > 2 && writer != 7)
    snapshot.why_read_only = fmt::format("it needs version {} of the Delta writer protocol", writer);
  for (const std::string feature : Member(protocol, "writerFeatures", Json::array())) {
    if (feature != kZonelessFeature && feature != "appendOnly" && feature != "invariants")
      snapshot.why_read_only = fmt::format("it uses the Delta feature '{}'", feature);
  }
}

void ApplyMetadata(const Json& metadata, Snapshot& snapshot) {
  if (!Member(metadata, "partitionColumns", Json::array()).empty())
    throw Error(ErrorKind::kFailed, "it has partition columns, which Millrace does not read.");
  const Json configuration = Member(metadata, "configuration", Json::object());
  if (const std::string format = configuration.value(kFormatKey, kFormatVersion); format != kFormatVersion) {
    throw Error(ErrorKind::kFailed, "it has format version {}, and this Millrace reads version {}. Upgrade Millrace.",
                Printable(format), kFormatVersion);
  }
  auto [schema, is_ours] = ParseSchemaString(metadata.at("schemaString"));
  snapshot.schema = std::move(schema);
  snapshot.metadata = metadata.dump();
  if (!is_ours) snapshot.why_read_only = "another program gave it types or constraints that Millrace does not write";
  if (configuration.value("delta.appendOnly", "") == "true")
    snapshot.why_read_only = "another program has set delta.appendOnly";
}

Snapshot Replay(const Path& table_folder) {
  Snapshot snapshot{.version = LatestVersion(table_folder)};
  Json protocol;
  Json metadata;
  std::map<std::string, std::pair<std::size_t, DataFile>> live;
  std::size_t add_count = 0;
  for (std::int64_t version = 0; version <= snapshot.version; ++version) {
    if (!std::filesystem::exists(EntryPath(table_folder, version))) {
      throw Error(ErrorKind::kFailed, "entry {} of its log is missing, and Millrace does not read checkpoints.",
                  version);
    }
    const std::string entry = ReadFile(EntryPath(table_folder, version));
    if (Trim(entry).empty()) throw Error(ErrorKind::kFailed, "entry {} of its log is empty.", version);
    for (const auto line : std::views::split(Trim(entry), '\n')) {
      const Json action = Json::parse(line.begin(), line.end());
      if (action.contains("protocol")) protocol = action["protocol"];
      if (action.contains("metaData")) metadata = action["metaData"];
      if (action.value("/txn/appId"_json_pointer, "") == kCursorsApp)
        snapshot.cursor_file = action["txn"].at("version");
      if (action.contains("remove")) live.erase(action["remove"].at("path").get<std::string>());
      if (action.contains("add")) live[action["add"].at("path")] = {add_count++, ParseFile(action["add"])};
    }
  }
  if (!snapshot.Exists()) return snapshot;
  ApplyProtocol(protocol, snapshot);
  ApplyMetadata(metadata, snapshot);
  std::map<std::size_t, DataFile> ordered;
  for (auto& [path, numbered] : live) ordered.insert(std::move(numbered));
  for (auto& [number, file] : ordered) snapshot.files.push_back(std::move(file));
  return snapshot;
}

Json ProtocolFor(const Schema& schema) {
  if (!HasZonelessTimestamp(schema)) return {{"minReaderVersion", 1}, {"minWriterVersion", 2}};
  // Writer version 2 implied the last two, and an upgrade must not take them away.
  return {{"minReaderVersion", 3},
          {"minWriterVersion", 7},
          {"readerFeatures", Json::array({kZonelessFeature})},
          {"writerFeatures", Json::array({kZonelessFeature, "appendOnly", "invariants"})}};
}

Json MetadataFor(const Snapshot& base, const Schema& schema, std::int64_t millis) {
  Json metadata;
  if (base.Exists()) {
    metadata = Json::parse(base.metadata);
  } else {
    const std::string id = RandomName();
    metadata = {{"id", fmt::format("{}-{}-4{}-8{}-{}", id.substr(0, 8), id.substr(8, 4), id.substr(13, 3),
                                   id.substr(17, 3), id.substr(20))},
                {"format", {{"provider", "parquet"}, {"options", Json::object()}}},
                {"partitionColumns", Json::array()},
                {"createdTime", millis}};
  }
  metadata["configuration"][kFormatKey] = kFormatVersion;
  metadata["schemaString"] = SchemaString(schema);
  return metadata;
}

}  // namespace

Path DataFile::In(const Path& table_folder) const { return table_folder / DecodePercents(path); }

bool HasLog(const Path& table_folder) { return LatestVersion(table_folder) >= 0; }

Snapshot ReadSnapshot(const Path& table_folder) {
  const std::string opening =
      fmt::format("Table {} of the mart cannot be opened", Excerpt(table_folder.filename().string()));
  try {
    return Replay(table_folder);
  } catch (const Json::exception& error) {
    throw Error(ErrorKind::kFailed, "{}: its log is damaged ({}).", opening, Printable(error.what()));
  } catch (const Error& error) {
    throw Error(error.kind(), "{}: {}", opening, error.what());
  }
}

bool TryCommit(const Path& table_folder, const Snapshot& base, const Change& change, Micros time) {
  const std::int64_t millis = time / 1000;
  std::string entry;
  const auto append = [&](const char* action, const Json& body) {
    entry += Json{{action, body}}.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  };
  append("commitInfo", {{"timestamp", millis},
                        {"operation", "WRITE"},
                        {"operationParameters", {{"mode", change.replaces ? "Overwrite" : "Append"}}},
                        {"engineInfo", "Millrace"}});
  if (!base.Exists() || (HasZonelessTimestamp(change.schema) && !base.has_zoneless_feature))
    append("protocol", ProtocolFor(change.schema));
  if (change.schema != base.schema) append("metaData", MetadataFor(base, change.schema, millis));
  if (change.cursor_file) append("txn", {{"appId", kCursorsApp}, {"version", *change.cursor_file}});
  for (const DataFile& file : change.removed)
    append("remove", {{"path", file.path}, {"deletionTimestamp", millis}, {"dataChange", true}});
  for (const DataFile& file : change.added) {
    Json add{{"path", file.path},  {"partitionValues", Json::object()},
             {"size", file.size},  {"modificationTime", millis},
             {"dataChange", true}, {"tags", file.tags}};
    if (file.row_count) add["stats"] = Json{{"numRecords", *file.row_count}}.dump();
    append("add", add);
  }
  PendingFile pending(table_folder / kLogFolder / ("." + RandomName() + ".tmp"));
  File file = File::Create(pending.path());
  file.Write(entry);
  file.Sync();
  return pending.PublishIfAbsent(EntryPath(table_folder, base.version + 1));
}

}  // namespace millrace::mart
