#pragma once

#include <optional>
#include <string>

#include "base/spelling.h"
#include "formats/json/usual_records.h"
#include "formats/records.h"
#include "formats/text_blocks.h"

namespace millrace::json {

// Whether the fast path for records like `model` reads `text` as the parser does, and with no need for other types.
// Gives nothing if it does not take the text.
inline std::optional<bool> IsReadAlike(const Document& model, std::string_view text) {
  RecordSurvey survey;
  survey.Add(model);
  const Schema fields = survey.Fields();
  UsualRecords usual(fields, std::vector<bool>(fields.size()));
  const Block block = Block::Of(std::string(text), '\n');
  if (!usual.Scan(block.text())) return std::nullopt;
  Parser parser;
  const Document* record = parser.Parse(block.text());
  if (record == nullptr) return false;
  survey.Add(*record);
  if (survey.Fields() != fields) return false;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    Vector values(fields[i].type, 2);
    usual.Set(i, values, 0);
    if (!SetFromDocument(record->Find(fields[i].name), values, 1, {})) return false;
    std::string fast;
    std::string general;
    AppendJson(values, 0, fast);
    AppendJson(values, 1, general);
    if (fast != general) return false;
  }
  return true;
}

}  // namespace millrace::json
