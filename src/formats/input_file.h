#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sdk/format.h"

namespace millrace {

inline constexpr std::size_t kMostColumns = 10'000;

// A file that is read several times, and must be the same each time. It is not held open in between.
class InputFile {
 public:
  explicit InputFile(FileLocation location);

  const Path& path() const { return location_.path; }
  const std::string& shown() const { return location_.shown; }
  std::uint64_t size() const { return size_; }

  File Open() const;
  void RequireUnchanged(const File& opened) const;

  // These end the run over what the file holds.
  [[noreturn]] void Fail(std::string_view reason) const;
  [[noreturn]] void Fail(std::int64_t line, std::string_view reason) const;

 private:
  FileLocation location_;
  std::uint64_t size_ = 0;
  std::int64_t modified_ = 0;
};

// What a file's first bytes say that it is.
enum class Content : std::uint8_t { kText, kEmpty, kMarkup, kGzip, kZip, kCompound, kAncient, kParquet, kPdf };

Content ContentOf(const InputFile& file);

// Says what the file is instead of the `expected` kind, such as "an xlsx workbook", and what to do.
[[noreturn]] void RefuseContent(const InputFile& file, Content content, std::string_view expected);

std::string TooManyColumns();

}  // namespace millrace
