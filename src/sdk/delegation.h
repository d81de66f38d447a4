#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sdk/source.h"

namespace millrace {

// An offer to a target database to get a write's rows without the engine. It may compute them by itself if it holds all
// of their sources, or take them undecoded from a source that has them in the same form.
struct Delegation {
  struct Input {
    std::string node;
    const Source* source = nullptr;
    Rel scan;
    Predicate filter;  // What the engine would ask of the source.
    Rel counted;       // The rows that the run's report counts: the scan, or a filter over it.
    // How many rows of `counted` the source would have sent. The target sets it once it has computed the rows.
    std::optional<std::int64_t> row_count;
  };

  Rel rows;
  std::vector<Input> inputs;
  std::string node;          // The write.
  bool may_compute = false;  // True if the target may read the sources' tables in a statement of its own.
  // If the rows are just columns of the sole input, the ordinal there of each. Otherwise empty.
  std::vector<std::size_t> passed_columns;
  std::function<void(std::int64_t row_count)> on_passed;  // Is told of undecoded rows as they pass.
};

}  // namespace millrace
