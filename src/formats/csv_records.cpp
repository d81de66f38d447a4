#include "formats/csv_records.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/text.h"

namespace millrace::csv {
namespace {

constexpr std::size_t kSpareBytes = 16;
constexpr std::size_t kNone = std::string_view::npos;

// The length of the whole records at the start of `bytes`. A quote opens a field only at the field's start.
std::size_t WholeRecords(std::string_view bytes, const Dialect& dialect) {
  std::size_t whole = 0;
  std::size_t outside = 0;  // Where the present stretch outside quotes began.
  std::size_t from = 0;
  while (true) {
    const std::size_t open = dialect.quote == dialect.newline ? kNone : bytes.find(dialect.quote, from);
    from = open + 1;
    if (open != kNone && open > 0 && bytes[open - 1] != dialect.delimiter && bytes[open - 1] != dialect.newline)
      continue;
    const std::size_t newline = bytes.substr(outside, open - outside).rfind(dialect.newline);
    if (newline != kNone) whole = outside + newline + 1;
    if (open == kNone) return whole;
    std::size_t close = bytes.find(dialect.quote, from);
    while (close != kNone && close + 1 < bytes.size() && bytes[close + 1] == dialect.quote)
      close = bytes.find(dialect.quote, close + 2);
    if (close == kNone) return whole;
    outside = from = close + 1;
  }
}

// Sets the top bit of the first byte of `word` that is `wanted`, and of none before it.
std::uint64_t Mark(std::uint64_t word, char wanted) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  const std::uint64_t difference = word ^ (kOnes * static_cast<unsigned char>(wanted));
  return (difference - kOnes) & ~difference & (kOnes << 7);
}

void RequireUtf8(const Block& block, char newline) {
  const std::string_view bytes(block.bytes.data(), block.size);
  if (IsUtf8(bytes)) return;
  std::size_t start = 0;
  while (IsUtf8(bytes.substr(start, bytes.find(newline, start) - start))) start = bytes.find(newline, start) + 1;
  throw Malformed(block.offset + start,
                  "This is not text in the UTF-8 encoding. Save the file as UTF-8 (in Excel, \"CSV UTF-8\").");
}

}  // namespace

Block Block::Of(std::string_view text, char newline) {
  Block block{.size = text.size() + 1, .bytes = std::string(text)};
  block.bytes.append(1 + kSpareBytes, newline);
  return block;
}

bool BlockReader::Next(Block& block) {
  if (!Cut(block)) return false;
  RequireUtf8(block, dialect_.newline);
  return true;
}

bool BlockReader::Cut(Block& block) {
  const std::scoped_lock lock(mutex_);
  block.offset = offset_;
  for (std::size_t wanted = block_bytes_;; wanted *= 4) {
    if (block.bytes.size() < wanted + kSpareBytes) block.bytes.resize(wanted + kSpareBytes);
    const std::size_t count = file_.ReadAt(offset_, std::span(block.bytes).first(wanted));
    if (count < wanted) {
      offset_ += count;
      block.bytes[count] = dialect_.newline;
      block.size = count + 1;
      return count > 0;
    }
    block.size = WholeRecords({block.bytes.data(), count}, dialect_);
    offset_ += block.size;
    if (block.size > 0) return true;
    if (wanted >= kMostRecordBytes) {
      throw Malformed(offset_,
                      fmt::format("The row is longer than the limit of {} MB. Look for a quote that is never closed.",
                                  kMostRecordBytes >> 20));
    }
  }
}

RecordCursor::RecordCursor(Block& block, Dialect dialect)
    : block_(block), dialect_(dialect), start_(block.bytes.data()), position_(start_), end_(start_ + block.size) {}

bool RecordCursor::Next(std::vector<Field>& fields) {
  while (position_ < end_) {
    start_ = position_;
    fields.clear();
    bool has_more = true;
    while (has_more) {
      const bool is_quoted = *position_ == dialect_.quote && dialect_.quote != dialect_.newline;
      fields.push_back(is_quoted ? TakeQuoted() : TakeBare());
      has_more = *position_++ != dialect_.newline;
    }
    if (fields.size() > 1 || fields[0].is_quoted || !Trim(fields[0].text).empty()) return true;
  }
  return false;
}

inline Field RecordCursor::TakeBare() {
  const char* first = position_;
  std::uint64_t marks = 0;
  for (;; position_ += sizeof marks) {
    std::uint64_t word = 0;
    std::memcpy(&word, position_, sizeof word);
    marks = Mark(word, dialect_.delimiter) | Mark(word, dialect_.newline);
    if (marks != 0) break;
  }
  position_ += std::countr_zero(marks) / 8;
  std::string_view text(first, position_);
  while (*position_ == '\n' && text.ends_with('\r')) text.remove_suffix(1);
  return {text};
}

Field RecordCursor::TakeQuoted() {
  char* const first = ++position_;
  char* last = first;
  while (true) {
    char* quote = static_cast<char*>(std::memchr(position_, dialect_.quote, end_ - position_));
    if (quote == nullptr)
      throw Malformed(start(),
                      "A quote opens a field and is never closed. If quotes are plain text here, set quote: \"\".");
    last = last == position_ ? quote : std::copy(position_, quote, last);
    position_ = quote + 1;
    if (*position_ != dialect_.quote) break;
    *last++ = *position_++;
  }
  while (*position_ != dialect_.delimiter && *position_ != dialect_.newline) {
    if (*position_ != ' ' && *position_ != '\r') {
      throw Malformed(start(),
                      "Text follows a closing quote. A quote inside a quoted field must be doubled. If quotes are "
                      "plain text here, set quote: \"\".");
    }
    ++position_;
  }
  return {{first, last}, true};
}

}  // namespace millrace::csv
