#pragma once

#include <functional>

#include "sql/rel.h"

namespace millrace::duck {

// What Flattened needs to know of a statement, and to have done for it.
struct FlatteningHost {
  std::function<bool(const Rel&)> is_staged;
  // Whether the step's rows are counted, so that it must stay a step of its own.
  std::function<bool(const Rel&)> is_counted;
  // Says that `copy` takes the place of such a step.
  std::function<void(const Rel& step, const Rel& copy)> count_instead;
  // Returns a leaf that streams the rows from a statement of their own.
  std::function<Rel(const Rel&)> run_apart;
};

// The same rows as a tree that DuckDB plans in linear time. It has no names, its plain steps are merged, and no path
// through it is deep.
Rel Flattened(const Rel& rows, const FlatteningHost& host);

}  // namespace millrace::duck
