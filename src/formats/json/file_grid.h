#pragma once

#include <memory>
#include <string>
#include <vector>

#include "formats/table/grid.h"
#include "formats/text_blocks.h"

namespace millrace::json {

// What the flow says of a file.
struct Hints {
  std::string encoding;
  std::vector<std::string> path;  // The keys that lead to the records.
  bool has_lines = false;         // Each holds a record, so that one bad line spoils no other.
};

// A row for each record, with its text as `raw` and no cells. Reads the file anew on each pass.
std::unique_ptr<Grid> OpenGrid(const InputFile& file, Hints hints, std::size_t block_bytes = TextBlocks::kBlockBytes);

}  // namespace millrace::json
