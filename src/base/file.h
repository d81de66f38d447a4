#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Every failure here is an Error that names the path and the cause.
namespace millrace {

using Path = std::filesystem::path;

// An open file.
class File {
 public:
  static File OpenToRead(const Path& path);
  // Creates or empties it.
  static File Create(const Path& path);
  // Holds a lock that ends with this object or the process. Nothing if another holds it.
  static std::optional<File> TryLock(const Path& path);

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  std::uint64_t Size() const;
  // Nanoseconds since 1970.
  std::int64_t ModifiedTime() const;
  // Whether some program has it open to write, as far as the system tells.
  bool HasWriter() const;
  // Fills `buffer` unless the file ends first, and returns the count of bytes read. Safe from any thread.
  std::size_t ReadAt(std::uint64_t offset, std::span<char> buffer) const;
  void Write(std::string_view bytes);
  // Writing goes on from there.
  void Truncate(std::uint64_t size);
  void Sync();

 private:
  File(Path path, int flags);

  Path path_;
  int descriptor_;
};

// Refuses a file of more than `most_bytes`.
std::string ReadFile(const Path& path, std::uint64_t most_bytes = UINT64_MAX);

// Makes a file's content, or a folder's entries, survive a power loss.
void SyncPath(const Path& path);

// A new name in the same folder, for what is to become that file.
Path HiddenBeside(const Path& path);
// Gives the file that content in one step, which survives a power loss.
void ReplaceFile(const Path& path, std::string_view bytes);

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

  // Gives it another name in the same folder, before it is written.
  void SetName(const std::string& name) { path_.replace_filename(name); }
  // Writes and syncs it.
  void Fill(std::string_view bytes) const;
  // It stays where it is.
  void Release() { kept_ = true; }
  // Moves it over `target` in one step, with that file's permissions.
  void Replace(const Path& target);
  // Gives it the name `target` in one step, unless that is taken.
  bool PublishIfAbsent(const Path& target);

 private:
  void Keep();

  Path path_;
  std::vector<Path> made_folders_;  // Innermost first.
  bool kept_ = false;
};

}  // namespace millrace
