#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/byte_marks.h"

// Finds where fields end, 64 bytes at a time.
namespace millrace::csv {

// Marks the bytes that lie between quotes, in one window after another. It starts where a row does.
class QuoteMarks {
 public:
  // Takes the next window. Returns the quotes that were taken to open a field though none of `breaks`, which are the
  // delimiters and line ends, stands before them.
  std::uint64_t Take(std::uint64_t quotes, std::uint64_t breaks) {
    inside_ = MarkQuoted(quotes) ^ -(inside_ >> kLast);
    const std::uint64_t closing = quotes & ~inside_;
    const std::uint64_t opening = quotes & inside_;
    doubled_ = opening & ((closing << 1) | (closing_ >> kLast));
    const std::uint64_t strays = opening & ~doubled_ & ~((breaks << 1) | (breaks_ >> kLast));
    closing_ = closing;
    breaks_ = breaks;
    return strays;
  }

  // Takes a window before the first quote.
  void PassOver(std::uint64_t breaks) { breaks_ = breaks; }

  std::uint64_t inside() const { return inside_; }
  // The second quote of each pair that stands for one.
  std::uint64_t doubled() const { return doubled_; }

 private:
  static constexpr int kLast = kWindowBytes - 1;

  std::uint64_t inside_ = 0;
  std::uint64_t doubled_ = 0;
  std::uint64_t closing_ = 0;
  std::uint64_t breaks_ = ~std::uint64_t{0};
};

// The delimiters and line ends of some rows, as offsets in their block. They are found ahead of the rows, since a loop
// that did both would mispredict a branch in each window.
struct FieldEnds {
  // Starts at the row at `from`, and stops at a quote that does not open a field, or when it has found many. `text`
  // must go on with a window of newlines. If nothing is quoted, `quote` is `newline`.
  void Find(std::string_view text, std::size_t from, char delimiter, char quote, char newline);

  std::vector<std::uint32_t> ends;  // The first `count` are set.
  std::size_t count = 0;
  bool has_quotes = false;
  std::vector<std::uint32_t> inner;  // The line ends and the second quotes of pairs that lie within fields.
};

}  // namespace millrace::csv
