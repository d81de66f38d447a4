#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mart/draft.h"

namespace millrace::mart {

struct Dropped {
  std::int64_t row_count = 0;  // Of the batch's, that were still there.
  bool has_restored = false;   // The table is as it was before the batch.
  bool has_rewound = false;    // So are its cursors.
  std::vector<std::string> warnings;
};

// Takes an appended batch's rows out, or undoes the latest batch of any kind. Throws for any other.
Dropped DropBatch(Draft& draft, std::int64_t number);

}  // namespace millrace::mart
