#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Local files. Every failure here is an Error that names the path and the cause.
namespace millrace {

using Path = std::filesystem::path;

// An open file.
class File {
 public:
  static File OpenToRead(const Path& path);
  // Opens the file for writing, after creating or emptying it.
  static File Create(const Path& path);
  // Takes a lock that ends with this object or the process. Gives nothing if someone else holds the lock.
  static std::optional<File> TryLock(const Path& path);

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  std::uint64_t Size() const;
  // When the file was last changed, in nanoseconds since 1970.
  std::int64_t ModifiedTime() const;
  // Whether some program has the file open for writing, as far as the system can tell.
  bool HasWriter() const;
  // Fills `buffer` unless the file ends first, and returns the count of bytes read. Safe from any thread.
  std::size_t ReadAt(std::uint64_t offset, std::span<char> buffer) const;
  void Write(std::string_view bytes);
  // Cuts the file to `size` bytes. The next Write continues at the new end.
  void Truncate(std::uint64_t size);
  void Sync();

 private:
  File(Path path, int flags);

  Path path_;
  int descriptor_;
};

// Reads a whole file, and refuses one of more than `most_bytes`.
std::string ReadFile(const Path& path, std::uint64_t most_bytes = UINT64_MAX);

// Makes a file's content, or a folder's entries, survive a power loss.
void SyncPath(const Path& path);

// A new hidden name in the folder of `path`, for a temporary file that will replace it.
Path HiddenBeside(const Path& path);
// Replaces the file's content with `bytes` in one atomic step, which survives a power loss.
void ReplaceFile(const Path& path, std::string_view bytes);
// The same without waiting for the disk, so a power loss may leave the old content or none.
void ReplaceFileUnsynced(const Path& path, std::string_view bytes);

// 32 random hexadecimal digits.
std::string RandomName();

// A file being written. Unless it is published or kept, leaving scope removes it and the folders made for it.
class PendingFile {
 public:
  explicit PendingFile(Path path);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  const Path& path() const { return path_; }

  // Gives the file another name in the same folder. Call this before the file is written.
  void SetName(const std::string& name) { path_.replace_filename(name); }
  // Writes `bytes` as the file's content, and syncs the file.
  void Fill(std::string_view bytes) const;
  // Keeps the file where it is when this object is destroyed.
  void Release() { kept_ = true; }
  // Moves the file over `target` atomically, and gives it the permissions that `target` had.
  void Replace(const Path& target);
  // Renames the file to `target` atomically. Returns false if that name is taken.
  bool PublishIfAbsent(const Path& target);

 private:
  void Keep();

  Path path_;
  std::vector<Path> made_folders_;  // Innermost first.
  bool kept_ = false;
};

}  // namespace millrace
