// The XML of styles, shared texts and a sheet, with NULs between them.
#include "formats/excel/xlsx_cells.h"

#include "sheets.h"

namespace millrace {
namespace {

excel::ReadBytes From(std::string_view xml) {
  return [xml](std::span<char> buffer) mutable {
    const std::size_t count = xml.copy(buffer.data(), buffer.size());
    xml.remove_prefix(count);
    return count;
  };
}

void CheckEscapes(std::string_view text) {
  std::string xml = "<si><t>";
  excel::AppendEscaped(text, xml);
  xml += "</t></si>";
  Require(excel::ParseSharedTexts(From(xml)).At(0).text == text);
}

}  // namespace

void Fuzz(std::string_view input) {
  if (IsUtf8(input)) CheckEscapes(input);
  excel::CheckSheet([&](StoredGrid& grid) {
    excel::Numbers numbers;
    if (input.size() % 2 == 0) numbers.CountFrom1904();
    excel::ParseStyles(From(TakePart(input, '\0')), numbers);
    const excel::SharedTexts texts = excel::ParseSharedTexts(From(TakePart(input, '\0')));
    return excel::ParseSheet(From(input), texts, numbers, grid);
  });
}

}  // namespace millrace
