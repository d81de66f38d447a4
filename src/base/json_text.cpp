#include "base/json_text.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/number.h"

#include "base/text_tail.h"

namespace millrace {

bool IsJson(std::string_view text) {
  // The parser takes a NUL for the end and passes over a byte-order mark; no other reader does.
  return text.find('\0') == std::string_view::npos && !text.starts_with('\xEF') && nlohmann::json::accept(text);
}

bool IsJsonNumber(std::string_view text) {
  const auto number = ScanNumber(text);
  return number && number->sign != '+' &&
         (number->whole.size() == 1 || (!number->whole.empty() && number->whole[0] != '0')) &&
         number->has_point != number->fraction.empty();
}

void AppendJsonString(std::string_view text, TextTail& out, bool as_databases_do) {
  const auto needs_escape = [](auto bytes) { return (bytes < ' ') | (bytes == '"') | (bytes == '\\'); };
  out.Put('"');
  if (out.PutUnless(text, needs_escape)) return out.Put('"');
  for (const char c : text) {
    if (needs_escape(static_cast<unsigned char>(c)) == 0) {
      out.Put(c);
      continue;
    }
    const std::string_view lettered = as_databases_do ? "\"\\\n\r\t\b\f" : "\"\\\n\r\t";
    out.Put('\\');
    if (const std::size_t found = lettered.find(c); found != std::string_view::npos) {
      out.Put(std::string_view("\"\\nrtbf")[found]);
    } else {
      out.Put(fmt::format("u{:04x}", static_cast<int>(c)));
    }
  }
  out.Put('"');
}

void AppendJsonString(std::string_view text, std::string& out, bool as_databases_do) {
  TextTail tail(out);
  AppendJsonString(text, tail, as_databases_do);
}

std::optional<std::string> ReadJsonString(std::string_view json) {
  if (!json.starts_with('"')) return std::nullopt;
  const auto parsed = nlohmann::json::parse(json, nullptr, false);
  if (!parsed.is_string()) return std::nullopt;
  return parsed.get<std::string>();
}

}  // namespace millrace
