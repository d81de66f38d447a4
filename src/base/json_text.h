#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace millrace {

class TextTail;

// Functions that work on JSON as text, so that numbers keep every digit and keys keep their order.

bool IsJson(std::string_view text);
bool IsJsonNumber(std::string_view text);

// Appends valid `json` on one line.
void AppendCompactJson(std::string_view json, std::string& out);

// Appends `text` as a JSON string. Databases spell a backspace and a form feed with a letter, and we by number.
void AppendJsonString(std::string_view text, std::string& out, bool as_databases_do = false);
void AppendJsonString(std::string_view text, TextTail& out, bool as_databases_do = false);

// The text that `json` holds, if it is one string.
std::optional<std::string> ReadJsonString(std::string_view json);

}  // namespace millrace
