#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/message.h"
#include "formats/format.h"

namespace millrace {

class DecodedTexts;

inline constexpr std::size_t kMostColumns = 10'000;

// A file that is read several times, and must be the same each time. It is not held open in between.
class InputFile {
 public:
  // `texts` must outlive this and its copies, which must all be read in one encoding.
  explicit InputFile(FileLocation location, DecodedTexts* texts = nullptr);

  const Path& path() const { return location_.path; }
  const std::string& shown() const { return location_.shown; }
  const std::string& sheet() const { return location_.sheet; }
  std::uint64_t size() const { return size_; }
  DecodedTexts* texts() const { return texts_; }

  File Open() const;
  void RequireUnchanged(const File& opened) const;

  // These two fail the run because of what the file holds. The message starts with the file's name.
  [[noreturn]] void Fail(const Message& reason) const;
  [[noreturn]] void Fail(std::int64_t line, const Message& reason) const;

 private:
  FileLocation location_;
  DecodedTexts* texts_;
  std::uint64_t size_ = 0;
  std::int64_t modified_ = 0;
};

// What a file's first bytes say that it is.
enum class Content : std::uint8_t {
  kText,
  kEmpty,
  kMarkup,
  kGzip,
  kZstd,
  kBzip2,
  kZip,
  kCompound,
  kAncient,
  kParquet,
  kPdf
};

Content ContentOf(const InputFile& file);
// The method by which such content is compressed, such as "gzip". Empty if it is not.
std::string_view CompressionName(Content content);

// Fails the run with a message that says what the file is instead of the `expected` kind, and what to do.
[[noreturn]] void RefuseContent(const InputFile& file, Content content, const Message& expected);

[[noreturn]] void RefuseChangedFile(const std::string& shown);

Message TooManyColumns();

// Puts `where`, such as a file and a line, before `message`. The result has the code of `message`.
Message Located(const Message& where, const Message& message);

}  // namespace millrace
