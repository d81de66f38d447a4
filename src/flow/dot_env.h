#pragma once

#include <map>
#include <string>
#include <string_view>

namespace millrace {

// The variables that the text of a `.env` file sets. Throws with the number of a line that cannot be read.
std::map<std::string, std::string> ParseDotEnv(std::string_view text);

}  // namespace millrace
