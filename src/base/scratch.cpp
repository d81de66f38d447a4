#include "base/scratch.h"

#include <array>
#include <chrono>
#include <functional>
#include <mutex>
#include <ranges>
#include <vector>

#include "base/error.h"

namespace millrace {
namespace {

constexpr std::string_view kLockEnding = ".lock";

std::string_view PrefixOf(ScratchKind kind) {
  constexpr std::array kPrefixes{".millrace-", ".upload-", "spill-", "folders-"};
  return kPrefixes.at(static_cast<std::size_t>(kind));
}

Path LockOf(const Path& reserved) { return reserved.native() + std::string(kLockEnding); }

// A user's own folder or file may also start with ".millrace-".
bool IsTemporary(const std::filesystem::directory_entry& entry) {
  const std::string name = entry.path().filename();
  std::error_code error;
  const bool is_export = name.starts_with(PrefixOf(ScratchKind::kExport)) &&
                         (name.find(".tmp") != std::string::npos || name.ends_with(kLockEnding));
  return (is_export || name.starts_with(PrefixOf(ScratchKind::kUpload))) && entry.is_regular_file(error);
}

// Calls `remove` for each matching entry whose name no living process has reserved.
void ForEachAbandoned(const Path& folder, const std::function<bool(const std::filesystem::directory_entry&)>& matches,
                      const std::function<void(const Path&)>& remove) {
  std::error_code error;
  std::vector<Path> found;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (matches(*entry)) found.push_back(entry->path());
  }
  for (const Path& path : found) {
    const std::string name = path.filename();
    const Path lock = LockOf(folder / name.substr(0, name.find('.', 1)));
    try {
      if (!std::filesystem::exists(lock, error)) {
        if (!error) remove(path);
      } else if (const auto held = File::TryLock(lock)) {
        remove(path);
        std::filesystem::remove(lock, error);
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is another user's, and is left to them.
    }
  }
}

void RemoveAll(const Path& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
}

}  // namespace

ScratchName::ScratchName(const Path& folder, ScratchKind kind) {
  std::error_code error;
  // Another process may clear the lock file between its creation and its locking.
  while (!lock_) {
    path_ = folder / (std::string(PrefixOf(kind)) + RandomName());
    try {
      auto lock = File::TryLock(LockOf(path_));
      if (lock && std::filesystem::exists(LockOf(path_), error)) lock_.emplace(std::move(*lock));
    } catch (const Error&) {
      RemoveAll(LockOf(path_));
      return;
    }
  }
}

ScratchName::~ScratchName() {
  if (lock_) RemoveAll(LockOf(path_));
}

ScratchFolders::ScratchFolders(const Path& state_folder, const std::set<Path>& folders)
    : name_(state_folder, ScratchKind::kFolderList) {
  std::string list;
  for (const Path& folder : folders) list += folder.native() + '\0';
  if (name_.lock_) name_.lock_->Write(list);
}

ScratchFile::ScratchFile(const Path& folder, ScratchKind kind) : file_(HiddenBeside(folder / "")), name_(folder, kind) {
  file_.SetName(name_.path().filename().native() + ".tmp");
  // A flow with many exports would otherwise list their folder for each.
  static std::mutex mutex;
  static std::pair<Path, std::chrono::steady_clock::time_point> cleared;
  const std::scoped_lock lock(mutex);
  const auto now = std::chrono::steady_clock::now();
  if (folder == cleared.first && now < cleared.second + std::chrono::seconds(1)) return;
  ClearLeftovers(folder);
  cleared = {folder, now};
}

void ClearLeftovers(const Path& folder) { ForEachAbandoned(folder, IsTemporary, RemoveAll); }

void ClearStateLeftovers(const Path& state_folder) {
  const auto of_kind = [](ScratchKind kind) {
    return [kind](const auto& entry) { return entry.path().filename().native().starts_with(PrefixOf(kind)); };
  };
  ForEachAbandoned(state_folder, of_kind(ScratchKind::kSpill), RemoveAll);
  ForEachAbandoned(state_folder, of_kind(ScratchKind::kFolderList), [](const Path& list) {
    const std::string folders = ReadFile(list);
    for (const auto& folder : folders | std::views::split('\0')) ClearLeftovers(Path(folder.begin(), folder.end()));
  });
}

}  // namespace millrace
