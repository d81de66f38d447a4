#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

// Cuts the bytes of a CSV file into blocks, records and fields.
namespace millrace::csv {

struct Dialect {
  char delimiter = ',';  // The same as `newline` when lines are not split.
  char quote = '"';      // The same as `newline` when nothing is quoted.
  char newline = '\n';   // A carriage return before a line feed is dropped.
};

// Bytes that are not CSV.
struct Malformed : std::exception {
  Malformed(std::uint64_t at, std::string why) : offset(at), reason(std::move(why)) {}
  std::uint64_t offset;
  std::string reason;
};

// Whole records, of which the last ends in a newline.
struct Block {
  std::uint64_t offset = 0;
  std::size_t size = 0;
  std::string bytes;  // Has some spare bytes past `size`, so that it can be read a word at a time.

  static Block Of(std::string_view text, char newline);
};

// Hands out a file's blocks in order, to any number of threads.
class BlockReader {
 public:
  static constexpr std::size_t kBlockBytes = 1 << 20;
  static constexpr std::size_t kMostRecordBytes = 64 << 20;

  // A record starts at `offset`.
  BlockReader(const File& file, Dialect dialect, std::uint64_t offset, std::size_t block_bytes = kBlockBytes)
      : file_(file), dialect_(dialect), offset_(offset), block_bytes_(block_bytes) {}

  // False at the end. The block is valid UTF-8.
  bool Next(Block& block);

 private:
  bool Cut(Block& block);

  const File& file_;
  Dialect dialect_;
  std::mutex mutex_;
  std::uint64_t offset_;
  std::size_t block_bytes_;
};

struct Field {
  std::string_view text;
  bool is_quoted = false;

  bool IsNull() const { return text.empty() && !is_quoted; }
};

// Goes through a block's records, passing over blank lines. It undoes doubled quotes in the block itself.
class RecordCursor {
 public:
  RecordCursor(Block& block, Dialect dialect);

  // False at the end. The fields point into the block.
  bool Next(std::vector<Field>& fields);

  // Where in the file the latest record starts, and where it ends.
  std::uint64_t start() const { return block_.offset + (start_ - block_.bytes.data()); }
  std::uint64_t end() const { return block_.offset + (position_ - block_.bytes.data()); }

 private:
  Field TakeBare();
  Field TakeQuoted();

  Block& block_;
  Dialect dialect_;
  char* start_;
  char* position_;
  char* end_;
};

}  // namespace millrace::csv
