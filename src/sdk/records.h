#pragma once

#include <span>
#include <string>

#include "base/batch.h"
#include "base/calendar.h"
#include "base/document.h"

// Rows from documents, typed as in a JSON file: numbers follow the rules of text files, and strings stay text.
namespace millrace {

// A column for each key of the maps, in the order in which they first appear.
Schema InferRecordSchema(std::span<const Document> records);

// Sets the row, to NULL when `value` is null. False, as in base/convert.h, for a value that does not convert.
bool SetFromDocument(const Document* value, Vector& out, std::size_t row, const TimeZone& zone);

// A scalar's spelling, and JSON for anything else.
std::string DocumentText(const Document& value);

}  // namespace millrace
