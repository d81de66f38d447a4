#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "formats/encoding.h"
#include "formats/file_bytes.h"
#include "formats/input_file.h"

namespace millrace {

// Whole records of a text file, in valid UTF-8.
struct Block {
  static constexpr std::size_t kSpareBytes = 64;

  std::string bytes;  // The text goes on past `size` with newlines, so that it can be read a word at a time.
  std::size_t size = 0;
  std::int64_t line = 1;  // The line on which the block starts.

  std::string_view text() const { return {bytes.data(), size}; }
  static Block Of(std::string text, char newline);
};

std::int64_t CountLines(std::string_view text, char newline);

// The character that ends the lines of a text which starts so: a line feed, unless it has only carriage returns.
char NewlineOf(std::string_view start);

// Reads a text file once, in order: unpacked, decoded, and without its byte-order mark. For one thread.
class TextBlocks {
 public:
  static constexpr std::size_t kBlockBytes = 1 << 20;
  static constexpr std::size_t kMostRecordBytes = 64 << 20;

  // `input` must outlive this. `expected` is kText or kMarkup.
  TextBlocks(const InputFile& input, std::string encoding, std::size_t block_bytes = kBlockBytes,
             Content expected = Content::kText);

  void set_newline(char newline) { newline_ = newline; }

  // About one block of the text that comes next. It may end anywhere, and is not validated.
  std::string_view Peek();
  void SkipLines(std::int64_t count);

  // Gives the length of the whole records at the start of `text`, which is all that is left if `is_last`.
  using Cut = std::function<std::size_t(std::string_view text, bool is_last)>;
  // Reads the next block, and returns false at the end. `advice` follows the message for a record that is too long.
  bool Next(const Cut& cut, const Message& advice, Block& block);

  // How much of the file the blocks so far hold, roughly, from 0 to 1.
  double progress() const;

 private:
  void Fill(std::size_t wanted);
  void Decode(std::size_t count, std::uint64_t behind);
  bool AppendBytes(std::size_t count, std::string& out);
  void RequireMatchingMark() const;
  [[noreturn]] void FailToDecode(std::string_view decoded) const;

  const InputFile& input_;
  Content content_;
  FileBytes bytes_;
  std::string encoding_;
  std::size_t block_bytes_;
  std::optional<Recoder> decoder_;
  std::string undecoded_;
  std::string pending_;
  std::uint64_t given_size_ = 0;    // Of all text that has been pending.
  std::uint64_t decoded_size_ = 0;  // It is less while the text comes from kept pieces.
  std::uint64_t file_offset_ = 0;
  bool has_ended_ = false;
  char newline_ = '\n';
  std::int64_t line_ = 1;
};

}  // namespace millrace
