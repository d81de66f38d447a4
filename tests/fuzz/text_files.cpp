// A file, read as CSV, as JSON and by fixed widths.
#include <array>
#include <functional>

#include "base/error.h"
#include "base/json_text.h"
#include "base/text.h"
#include "formats/csv/file_grid.h"
#include "formats/fixed/file_grid.h"
#include "formats/json/file_grid.h"
#include "formats/json/parser.h"
#include "formats/records.h"
#include "scratch_file.h"
#include "tables.h"
#include "usual_json.h"

namespace millrace {
namespace {

// Nothing for a file that is refused.
using Rows = std::optional<std::string>;

Rows ReadCells(const std::function<std::unique_ptr<Grid>()>& open) {
  std::string shown;
  try {
    const auto grid = open();
    VisitRows(*grid, [&](const Row& row) {
      shown += fmt::format("\n{} {}", row.line, row.flaw == nullptr ? "" : row.flaw->code());
      for (const Cell& cell : row.cells) {
        Require(IsUtf8(cell.text));
        AppendJsonString(cell.text, shown);
      }
      return true;
    });
    ReadTables(*grid);
  } catch (const Error&) {
    return std::nullopt;
  }
  return shown;
}

Rows ReadCsv(const InputFile& file, const csv::Hints& hints, std::size_t block_bytes) {
  return ReadCells([&] { return csv::OpenGrid(file, "UTF-8", hints, kMostColumns, block_bytes); });
}

Rows ReadJson(const InputFile& file, const json::Hints& hints, std::size_t block_bytes) {
  std::string shown;
  json::Parser parser;
  std::optional<Document> model;
  try {
    VisitRows(*json::OpenGrid(file, hints, block_bytes), [&](const Row& row) {
      const Document* record = parser.Parse(row.raw);
      const std::string text = record != nullptr ? DocumentText(*record) : parser.flaw().English();
      // Another parser takes what ours does, but for NaN, the infinities and numbers too large for it.
      if (record != nullptr && row.raw.find_first_of("NIeE") == std::string_view::npos && row.raw.size() < 300)
        Require(IsJson(row.raw));
      if (!model && record != nullptr && record->form == Document::Form::kMap) model = *record;
      if (model) Require(json::IsReadAlike(*model, row.raw).value_or(true));
      shown += fmt::format("\n{} {}", row.line, text);
      return true;
    });
  } catch (const Error&) {
    return std::nullopt;
  }
  return shown;
}

}  // namespace

// Where the blocks end changes nothing.
void Fuzz(std::string_view input) {
  const ScratchFile scratch(input);
  const InputFile file = scratch.input();
  const std::size_t small = 1 + (input.size() % 7);
  for (const csv::Hints& hints :
       {csv::Hints{}, csv::Hints{.escape = '\\'}, csv::Hints{.delimiter = "，", .quote = '\'', .escape = '\\'}})
    Require(ReadCsv(file, hints, small) == ReadCsv(file, hints, TextBlocks::kBlockBytes));
  static const std::array kRulers{fixed::Lines({{1, 2, 3}, "UTF-8"}), fixed::Lines({{2, 3}, "UTF-8", true}),
                                  fixed::Lines({{3, 1}, "CP936", true, false, true})};
  for (const fixed::Lines& lines : kRulers)
    Require(ReadCells([&] { return lines.Open(file, small); }) == ReadCells([&] { return lines.Open(file); }));
  for (const json::Hints& hints :
       {json::Hints{"UTF-8"}, json::Hints{"UTF-8", {}, true}, json::Hints{"UTF-8", {"a", "b"}}})
    Require(ReadJson(file, hints, small) == ReadJson(file, hints, TextBlocks::kBlockBytes));
}

}  // namespace millrace
