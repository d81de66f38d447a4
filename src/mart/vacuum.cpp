#include "mart/vacuum.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "mart/cursor_file.h"
#include "mart/file_writer.h"
#include "mart/history.h"
#include "mart/locks.h"

namespace millrace::mart {
namespace {

constexpr Micros kHour = 3600 * kMicrosPerSecond;

Path HorizonPath(const Path& table_folder) { return OwnFolder(table_folder) / "vacuumed"; }

bool IsOlder(const Path& path, Micros time) { return ModifiedTime(path).value_or(time) <= time; }

// The version that was current then. It is below the log's first if the log does not reach that far.
std::int64_t VersionAt(const Snapshot& latest, const LogListing& listing, Micros time) {
  std::int64_t old = std::max<std::int64_t>(listing.first_entry, 0) - 1;
  for (std::int64_t young = latest.version() + 1; young - old > 1;) {
    const std::int64_t middle = old + ((young - old) / 2);
    (IsOlder(EntryPath(latest.folder(), middle), time) ? old : young) = middle;
  }
  return old;
}

class Sweeper {
 public:
  Sweeper(const Snapshot& latest, Micros cutoff) : latest_(latest), folder_(latest.folder()), cutoff_(cutoff) {}

  void SweepData(std::int64_t horizon) {
    const std::set<Path> needed = NeededFrom(horizon);
    for (const std::string& name : NamesIn(folder_)) {
      const Path path = folder_ / name;
      const bool is_data = name.ends_with(".parquet") && name[0] != '_' && name[0] != '.';
      // A young file that the log does not name may be another program's, on its way in.
      if (is_data && !needed.contains(path) && IsOlder(path, cutoff_)) Delete(path);
      if (Staging::Marks(name) && IsOlder(path, std::max(cutoff_, Now() - kHour)) && !Staging::IsInUse(path))
        DeleteFolder(path);
    }
  }

  void SweepOwn(std::int64_t horizon) {
    const auto oldest = horizon < 0 ? std::nullopt : latest_.At(horizon);
    const std::int64_t first_needed = oldest ? oldest->CursorFile().value_or(0) : 0;
    for (const Path& folder : {OwnFolder(folder_), LogFolder(folder_)}) {
      for (const std::string& name : NamesIn(folder)) {
        const bool is_left_over = name.starts_with('.') && name.ends_with(".tmp") && IsOlder(folder / name, cutoff_);
        if (is_left_over || CursorNumber(name).value_or(first_needed) < first_needed) Delete(folder / name);
      }
    }
  }

  // All that lies before the last checkpoint up to that version, oldest first, so that what is left has no gap.
  void TrimLog(const LogListing& listing, std::int64_t version) {
    const auto after = listing.checkpoints.upper_bound(version);
    if (after == listing.checkpoints.begin()) return;
    const std::int64_t first_kept = std::prev(after)->first;
    std::vector<std::string> names = NamesIn(LogFolder(folder_));
    std::ranges::sort(names);
    for (const std::string& name : names) {
      if (VersionInName(name).value_or(first_kept) < first_kept) Delete(LogFolder(folder_) / name);
    }
  }

  Freed freed;

 private:
  std::set<Path> NeededFrom(std::int64_t horizon) const {
    std::set<Path> needed;
    const auto keep = [&](const std::string& path) { needed.insert(DataFile{path}.In(folder_).lexically_normal()); };
    for (const DataFile& file : latest_.Files()) keep(file.path);
    for (const Tombstone& file : latest_.Tombstones()) {
      if (file.deleted_millis > cutoff_ / 1000) keep(file.path);
    }
    for (std::int64_t version = latest_.version(); version > horizon; --version) {
      const auto entry = LogEntry::Read(folder_, version);
      if (!entry) break;
      for (const Tombstone& file : entry->Files().removed) keep(file.path);
    }
    // A path from the root may lead here by another way.
    for (const Path& path : std::set(needed)) needed.insert(folder_ / path.filename());
    return needed;
  }

  void Delete(const Path& path) {
    std::error_code error;
    const auto size = std::filesystem::file_size(path, error);
    if (error) return;  // It is gone, or no file.
    std::filesystem::remove(path, error);
    if (error) throw Error(ErrorKind::kFailed, "Cannot delete '{}': {}.", path.string(), error.message());
    ++freed.file_count;
    freed.bytes += static_cast<std::int64_t>(size);
  }

  void DeleteFolder(const Path& folder) {
    std::error_code error;
    if (std::filesystem::is_symlink(folder, error)) return;
    for (const std::string& name : NamesIn(folder))
      std::filesystem::is_directory(folder / name, error) ? DeleteFolder(folder / name) : Delete(folder / name);
    std::filesystem::remove(folder, error);
  }

  const Snapshot& latest_;
  const Path& folder_;
  Micros cutoff_;
};

}  // namespace

std::int64_t VacuumHorizon(const Path& table_folder) {
  if (!ModifiedTime(HorizonPath(table_folder))) return -1;
  return static_cast<std::int64_t>(
      ParseDecimal(ReadFile(HorizonPath(table_folder)), kIntegerDigits - 1, 0).value_or(-1));
}

Freed Vacuum(const Snapshot& latest, std::optional<Micros> retention) {
  latest.RequireWritable();
  const Path& folder = latest.folder();
  SyncPath(LogFolder(folder));  // A killed writer's entry must not be lost once the files that it removes are.
  const LogListing listing = ListLog(folder);
  const Micros cutoff = Now() - retention.value_or(latest.metadata().properties.Retention());
  std::int64_t horizon = VersionAt(latest, listing, cutoff);
  if (const auto batch = retention ? std::nullopt : LatestBatch(latest)) horizon = std::min(horizon, batch->number - 1);
  Sweeper sweeper(latest, cutoff);
  if (const auto leased = OldestLeasedVersion(folder); leased && *leased < horizon) {
    horizon = *leased;
    sweeper.freed.spared_a_reader = true;
  }
  sweeper.SweepData(horizon);
  sweeper.SweepOwn(horizon);
  sweeper.TrimLog(listing, std::min(horizon, VersionAt(latest, listing, Now() - latest.metadata().log_retention)));
  SyncedFile(OwnFolder(folder), std::to_string(std::max(horizon, VacuumHorizon(folder)))).Replace(HorizonPath(folder));
  return sweeper.freed;
}

void VacuumIfDue(const Snapshot& latest, bool has_removed_files) {
  const Path& folder = latest.folder();
  if (!has_removed_files && !IsOlder(HorizonPath(folder), Now() - kHour)) return;
  const Path next = EntryPath(folder, VacuumHorizon(folder) + 1);
  if (IsOlder(next, Now() - latest.metadata().properties.Retention())) Vacuum(latest, std::nullopt);
}

}  // namespace millrace::mart
