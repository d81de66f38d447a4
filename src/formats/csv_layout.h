#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/csv_records.h"

namespace millrace::csv {

inline constexpr std::size_t kMostColumns = 10'000;

// What the flow says of a file.
struct LayoutHints {
  std::optional<char> delimiter;
  std::optional<char> quote = '"';
  bool has_header = true;
  std::optional<std::int64_t> skipped_lines;  // By default, titles are looked for.
};

// How a file is written, and where its rows begin.
struct Layout {
  Dialect dialect;
  std::vector<std::string> names;  // None for an empty file.
  std::uint64_t first_row = 0;
  std::vector<std::string> warnings;
};

// Fills `layout` from the file's first lines. If it throws Malformed, the dialect is set.
void FindLayout(const File& file, const LayoutHints& hints, Layout& layout);

// "row 3 (line 5)", for the record at `offset`. It reads the file up to there.
std::string DescribeOffset(const File& file, const Layout& layout, std::uint64_t offset);

}  // namespace millrace::csv
