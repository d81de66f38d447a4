// The two calls into simdjson, whose header is too slow to compile more than once.
#include <simdjson.h>

#include "base/json_text.h"
#include "base/text.h"

namespace millrace {

bool IsUtf8(std::string_view bytes) { return simdjson::validate_utf8(bytes); }

void AppendCompactJson(std::string_view json, std::string& out) {
  const std::size_t start = out.size();
  out.resize(start + json.size() + simdjson::SIMDJSON_PADDING);
  std::size_t length = 0;
  if (simdjson::minify(json.data(), json.size(), &out[start], length) == simdjson::SUCCESS) {
    out.resize(start + length);
  } else {
    out.resize(start);
    AppendJsonString(json, out);
  }
}

}  // namespace millrace
