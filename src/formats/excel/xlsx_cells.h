#pragma once

#include <vector>

#include "formats/excel/workbook.h"
#include "formats/excel/xml.h"

// The parts of an xlsx workbook that hold its cells, from their XML.
namespace millrace::excel {

void ParseStyles(const ReadBytes& read, Numbers& numbers);

SharedTexts ParseSharedTexts(const ReadBytes& read);

// A formula that has no stored result is an error cell, whose text starts with `=`.
std::vector<Merge> ParseSheet(const ReadBytes& read, const SharedTexts& texts, Numbers& numbers, StoredGrid& grid);

}  // namespace millrace::excel
