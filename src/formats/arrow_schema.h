#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace millrace {

// Parquet has no type for a duration. Arrow stores a count, and notes its unit in a copy of its own schema.
// For each field of that schema that has no parts, in order, this gives the decimal places of its unit in seconds, if
// it is a duration. `message` is the schema as an IPC message. The list is empty if that is damaged.
std::vector<std::optional<int>> DurationPlaces(std::string_view message);

}  // namespace millrace
