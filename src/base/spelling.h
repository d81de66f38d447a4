#pragma once

#include <string>

#include "base/batch.h"

namespace millrace {

class TextTail;

// How the values of a Vector are written as text and as JSON.

// Appends a value that is not NULL as text: ISO dates with a space before the time, base64, and JSON for nested values.
void AppendText(const Vector& values, std::size_t row, std::string& out);
void AppendText(const Vector& values, std::size_t row, TextTail& out);
std::string TextOf(const Vector& values, std::size_t row);

void AppendUuid(Uint128 uuid, std::string& out);

// Appends any value as JSON on one line, with every digit of a number.
void AppendJson(const Vector& values, std::size_t row, std::string& out);
void AppendJson(const Vector& values, std::size_t row, TextTail& out);

}  // namespace millrace
