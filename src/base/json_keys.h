#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace millrace {

// A key that some object in valid `json` has twice. A store that keeps JSON in a parsed form drops one of the values.
std::optional<std::string> RepeatedKey(std::string_view json);

}  // namespace millrace
