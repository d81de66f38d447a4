#pragma once

#include <memory>
#include <string>
#include <vector>

#include "formats/csv_layout.h"
#include "sdk/format.h"

namespace millrace::csv {

struct ReadOptions {
  LayoutHints hints;
  std::vector<std::string> null_values;
};

// Reads the header, and guesses the types that `settings` do not declare from the first rows.
std::unique_ptr<Source> OpenSource(const FileLocation& file, const ReadOptions& options, const Settings& settings,
                                   const Environment& environment);

}  // namespace millrace::csv
