#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "sql/predicate.h"
#include "sql/rel.h"

namespace millrace::duck {

// The rows of a scan that a statement can use.
struct Narrowing {
  Predicate filter;
  std::optional<std::int64_t> limit;
};

// For each scan that `rows` reads, by its function's name.
std::map<std::string, Narrowing> PushDown(const Rel& rows, const std::function<bool(const Rel&)>& is_staged);

}  // namespace millrace::duck
