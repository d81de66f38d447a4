#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/calendar.h"
#include "base/file.h"
#include "base/type.h"

// The transaction log of a Delta Lake table.
namespace millrace::mart {

struct DataFile {
  std::string path;  // As the log has it: a URI, from the table's folder.
  std::int64_t size = 0;
  std::optional<std::int64_t> row_count;
  std::map<std::string, std::string> tags;

  Path In(const Path& table_folder) const;
};

// A table as one version of its log leaves it.
struct Snapshot {
  std::int64_t version = -1;  // -1 while there is no table.
  Schema schema;
  std::vector<DataFile> files;  // Oldest first.
  std::string metadata;         // The latest metaData action, as JSON.
  std::optional<std::int64_t> cursor_file;
  bool has_zoneless_feature = false;
  std::string why_read_only;  // Empty if we may write to it.

  bool Exists() const { return version >= 0; }
};

// Throws for a table that uses a part of the protocol that we would misread.
Snapshot ReadSnapshot(const Path& table_folder);

bool HasLog(const Path& table_folder);

struct Change {
  Schema schema;
  std::vector<DataFile> added;
  std::vector<DataFile> removed;
  bool replaces = false;
  std::optional<std::int64_t> cursor_file;  // If the cursors change.
};

// Makes `change` the version after `base`, unless another writer has made that version. Readers see all of it or
// none. The data files must have been synced. If this throws, the version may or may not exist.
bool TryCommit(const Path& table_folder, const Snapshot& base, const Change& change, Micros time);

}  // namespace millrace::mart
