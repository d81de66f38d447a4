// An xls file, or the stream of records in one.
#include "formats/excel/compound_file.h"
#include "sheets.h"

namespace millrace {

void Fuzz(std::string_view input) {
  excel::CheckSheet([&](StoredGrid& grid) {
    const auto book =
        excel::OpenXls(input.starts_with('\xD0') ? excel::CompoundFile(input).Read("Workbook") : std::string(input));
    return book->sheets().empty() ? std::vector<excel::Merge>() : book->Read(0, grid);
  });
}

}  // namespace millrace
