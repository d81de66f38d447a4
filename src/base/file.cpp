#include "base/file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <random>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace millrace {
namespace {

constexpr std::int64_t kXfs = 0x58465342;
constexpr std::int64_t kZfs = 0x2FC12FC1;
constexpr std::int64_t kOverlay = 0x794C7630;
constexpr std::array<std::int64_t, 6> kLocalSystems{EXT4_SUPER_MAGIC, BTRFS_SUPER_MAGIC, TMPFS_MAGIC, kXfs, kZfs,
                                                    kOverlay};

enum class FileAction : std::uint8_t { kRead, kWrite, kLock, kCreate, kReplace, kCreateFolder };

[[noreturn]] void Fail(FileAction action, const Path& path, int cause = errno) {
  constexpr std::array kCases{"read", "write", "lock", "create", "replace", "folder"};
  throw Error::Failed("disk.failed",
                      "Cannot {action, select, read {read} write {write} lock {lock} create {create} replace {replace} "
                      "other {create the folder}} '{path}': {cause}.",
                      kCases.at(static_cast<std::size_t>(action)), path.string(),
                      std::generic_category().message(cause));
}

struct stat StatusOf(int descriptor, const Path& path) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) Fail(FileAction::kRead, path);
  return status;
}

}  // namespace

File::File(Path path, int flags) : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) Fail(flags == O_RDONLY ? FileAction::kRead : FileAction::kWrite, path_);
}

File::File(File&& other) noexcept : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

File File::OpenToRead(const Path& path) { return {path, O_RDONLY}; }

File File::Create(const Path& path) { return {path, O_WRONLY | O_CREAT | O_TRUNC}; }

std::optional<File> File::TryLock(const Path& path) {
  File file(path, O_WRONLY | O_CREAT);
  if (flock(file.descriptor_, LOCK_EX | LOCK_NB) == 0) return file;
  if (errno != EWOULDBLOCK) Fail(FileAction::kLock, path);
  return std::nullopt;
}

std::uint64_t File::Size() const { return StatusOf(descriptor_, path_).st_size; }

std::int64_t File::ModifiedTime() const {
  const timespec time = StatusOf(descriptor_, path_).st_mtim;
  return (time.tv_sec * 1'000'000'000) + time.tv_nsec;
}

bool File::HasWriter() const {
  // A read lease is refused while the file has a writer. If a writer came during the lease, the default signal would
  // end the process.
  if (fcntl(descriptor_, F_SETSIG, SIGURG) != 0) return false;
  if (fcntl(descriptor_, F_SETLEASE, F_RDLCK) == 0) {
    fcntl(descriptor_, F_SETLEASE, F_UNLCK);
    return false;
  }
  // On a network's file systems, the same answer also means that the server has granted nothing.
  struct statfs system{};
  const auto is_local = [&] { return std::ranges::count(kLocalSystems, system.f_type) > 0; };
  return errno == EAGAIN && fstatfs(descriptor_, &system) == 0 && is_local();
}

std::size_t File::ReadAt(std::uint64_t offset, std::span<char> buffer) const {
  std::size_t total = 0;
  while (total < buffer.size()) {
    const ssize_t count = pread(descriptor_, &buffer[total], buffer.size() - total, static_cast<off_t>(offset + total));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) Fail(FileAction::kRead, path_);
    if (count > 0) total += count;
  }
  return total;
}

void File::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) Fail(FileAction::kWrite, path_);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void File::Truncate(std::uint64_t size) {
  const auto length = static_cast<off_t>(size);
  if (ftruncate(descriptor_, length) != 0 || lseek(descriptor_, length, SEEK_SET) < 0) Fail(FileAction::kWrite, path_);
}

void File::Sync() {
  if (fsync(descriptor_) != 0) Fail(FileAction::kWrite, path_);
}

std::string ReadFile(const Path& path, std::uint64_t most_bytes) {
  const File file = File::OpenToRead(path);
  if (file.Size() > most_bytes) {
    throw Error::Invalid("disk.too_large",
                         "'{path}' is larger than the limit of {limit, plural, one {# byte} other {# bytes}}.",
                         path.string(), most_bytes);
  }
  std::string bytes(file.Size(), '\0');
  bytes.resize(file.ReadAt(0, bytes));
  return bytes;
}

void SyncPath(const Path& path) { File::OpenToRead(path).Sync(); }

std::string RandomName() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

PendingFile::PendingFile(Path path) : path_(std::move(path)) {
  std::error_code error;
  for (Path folder = path_.parent_path(); folder.has_relative_path() && !std::filesystem::exists(folder, error);
       folder = folder.parent_path()) {
    made_folders_.push_back(folder);
  }
  std::filesystem::create_directories(path_.parent_path(), error);
  if (error) Fail(FileAction::kCreateFolder, path_.parent_path(), error.value());
}

PendingFile::~PendingFile() {
  if (kept_) return;
  unlink(path_.c_str());
  for (const Path& folder : made_folders_) rmdir(folder.c_str());  // Fails, rightly, if another writer is in it.
}

void PendingFile::Fill(std::string_view bytes) const {
  File file = File::Create(path_);
  file.Write(bytes);
  file.Sync();
}

void PendingFile::Keep() {
  Release();
  SyncPath(path_.parent_path());
  for (const Path& folder : made_folders_) SyncPath(folder.parent_path());
}

void PendingFile::Replace(const Path& target) {
  struct stat old{};
  if (stat(target.c_str(), &old) == 0 && chmod(path_.c_str(), old.st_mode & ALLPERMS) != 0)
    Fail(FileAction::kWrite, target);
  if (rename(path_.c_str(), target.c_str()) != 0) Fail(FileAction::kReplace, target);
  Keep();
}

bool PendingFile::PublishIfAbsent(const Path& target) {
  if (link(path_.c_str(), target.c_str()) != 0) {
    if (errno == EEXIST) return false;
    Fail(FileAction::kCreate, target);
  }
  unlink(path_.c_str());
  Keep();
  return true;
}

Path HiddenBeside(const Path& path) { return path.parent_path() / ("." + RandomName() + ".tmp"); }

void ReplaceFile(const Path& path, std::string_view bytes) {
  PendingFile pending(HiddenBeside(path));
  pending.Fill(bytes);
  pending.Replace(path);
}

void ReplaceFileUnsynced(const Path& path, std::string_view bytes) {
  PendingFile pending(HiddenBeside(path));
  File::Create(pending.path()).Write(bytes);
  if (rename(pending.path().c_str(), path.c_str()) != 0) Fail(FileAction::kReplace, path);
  pending.Release();
}

}  // namespace millrace
