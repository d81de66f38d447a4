// A workspace's `.env` file.
#include "flow/dot_env.h"

#include <string>

#include "base/error.h"
#include "target.h"

namespace millrace {
namespace {

std::string InQuotes(std::string_view value) {
  std::string quoted = "\"";
  for (const char c : value) {
    if (c == '"' || c == '\\' || c == '\n') quoted += '\\';
    quoted += c == '\n' ? 'n' : c;
  }
  return quoted + '"';
}

}  // namespace

// Any text reads back from double quotes, and what a file sets can be given to setenv.
void Fuzz(std::string_view input) {
  Require(ParseDotEnv("A=" + InQuotes(input) + "\r\nB=b").at("A") == input);
  try {
    for (const auto& [name, value] : ParseDotEnv(input))
      Require(!name.empty() && name.find('=') == std::string::npos && value.size() < input.size());
  } catch (const Error&) {
    return;
  }
}

}  // namespace millrace
