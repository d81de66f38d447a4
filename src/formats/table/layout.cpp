#include "formats/table/layout.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/calendar.h"
#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "formats/input_file.h"
#include "formats/table/notation.h"

namespace millrace {
namespace {

constexpr std::size_t kRowsLookedAt = 100;
constexpr std::size_t kMostTitles = 30;

bool IsFilled(const Cell& cell) { return !Trim(cell.text).empty() && !cell.is_copy; }

bool IsWord(const Cell& cell) { return !cell.IsTypedValue() && !ScanNumber(cell.text) && !ScanMoment(cell.text); }

// The first rows of a grid that are not empty.
struct Start {
  Start(const Grid& grid, std::int64_t first_line) {
    constexpr std::size_t kMostRuns = 3;
    const auto pass = grid.Start();
    while (rows.size() < kRowsLookedAt && runs.size() < kMostRuns) {
      auto run = pass->Next();
      if (!run) return;
      for (Row row; rows.size() < kRowsLookedAt && run->Next(row);) {
        if (row.line < first_line || IsEmptyRow(row)) continue;
        if (row.cells.size() > kMostColumns) row.cells.resize(kMostColumns + 1);
        rows.push_back(row);
      }
      if (!rows.empty()) runs.push_back(std::move(run));
    }
  }

  // The commonest count of cells, above one if any is.
  std::size_t UsualWidth() const {
    std::map<std::size_t, std::size_t> counts;
    for (const Row& row : rows) counts[row.cells.size()] += row.cells.size() > 1 ? 1 : 0;
    std::pair<std::size_t, std::size_t> best{0, 1};
    for (const auto& [width, count] : counts) best = std::max(best, {count, width});
    return best.second;
  }

  std::vector<std::unique_ptr<RowRun>> runs;
  std::vector<Row> rows;
};

std::size_t CountFilled(const Row& row) { return std::ranges::count_if(row.cells, IsFilled); }

std::size_t FirstFilled(const Row& row) { return std::ranges::find_if(row.cells, IsFilled) - row.cells.begin(); }

// The count of cells up to the last that is filled.
std::size_t Reach(const Row& row) {
  return std::ranges::find_if(row.cells.rbegin(), row.cells.rend(), IsFilled).base() - row.cells.begin();
}

bool IsAllWords(const Row& row) {
  return std::ranges::all_of(row.cells, [](const Cell& cell) { return !IsFilled(cell) || IsWord(cell); });
}

// Whether `rows[index]` is a header below the details of an export, such as "Account:;123". Those are narrower than
// it, and end in a blank line or have labels.
bool StandsBelowDetails(const std::vector<Row>& rows, std::size_t index, std::size_t usual_width) {
  const Row& header = rows[index];
  const std::span above = std::span(rows).first(index);
  const auto is_narrower = [&](const Row& row) { return CountFilled(row) <= 1 || Reach(row) < Reach(header); };
  const auto has_label = [](const Row& row) {
    if (CountFilled(row) <= 1) return true;
    const std::string_view label = Trim(row.cells[FirstFilled(row)].text);
    return label.ends_with(':') || label.ends_with("：") || label.starts_with('#');
  };
  const bool stands_apart = header.line > above.back().line + 1;
  return header.cells.size() >= usual_width && CountFilled(header) > 1 && IsAllWords(header) &&
         std::ranges::all_of(above, is_narrower) && (stands_apart || std::ranges::all_of(above, has_label));
}

std::size_t FindHeader(const Start& start) {
  const std::vector<Row>& rows = start.rows;
  const std::size_t limit = std::min(rows.size(), kMostTitles + 1);
  std::size_t header = 0;
  while (header < limit && CountFilled(rows[header]) <= 1) ++header;
  if (header == limit) return 0;
  // One column with a note beside it has no header of several names.
  const std::span below = std::span(rows).subspan(header + 1);
  const auto is_lone = [&](const Row& row) {
    return CountFilled(row) == 1 && FirstFilled(row) == FirstFilled(rows[0]);
  };
  const bool is_unbroken = rows[header].line - rows[0].line == static_cast<std::int64_t>(header);
  if (is_unbroken && !below.empty() && std::ranges::all_of(below, is_lone) && (header > 1 || !IsAllWords(rows[header])))
    return 0;
  // A lone name right above its values, as in ",price", is a header whose other names are empty.
  if (header > 0 && rows[header].line == rows[header - 1].line + 1 && !IsAllWords(rows[header]) &&
      CountFilled(rows[header - 1]) == 1 && FirstFilled(rows[header - 1]) > FirstFilled(rows[header])) {
    return header - 1;
  }
  const std::size_t usual_width = start.UsualWidth();
  for (std::size_t i = header + 1; i < limit; ++i) {
    if (StandsBelowDetails(rows, i, usual_width)) return i;
  }
  return header;
}

// Leaves out the columns at either side that have neither a name nor a value.
std::pair<std::size_t, std::size_t> UsedCells(const Grid& grid, const Row& header, std::size_t width) {
  if (CountFilled(header) == 0) return {0, width};
  std::size_t first = FirstFilled(header);
  std::size_t end = Reach(header);
  if (first == 0 && end == width) return {first, end};
  VisitRows(grid, [&](const Row& row) {
    if (row.line < header.line) return true;
    for (std::size_t i = 0; i < std::min(row.cells.size(), width); ++i) {
      if ((i >= first && i < end) || Trim(row.cells[i].text).empty()) continue;
      first = std::min(first, i);
      end = std::max(end, i + 1);
    }
    return first > 0 || end < width;
  });
  return {first, end};
}

// Some programs end each row with a delimiter, but not the header.
bool RowsEndInDelimiter(std::span<const Row> rows, std::size_t width) {
  return !rows.empty() && std::ranges::all_of(rows, [&](const Row& row) {
    return row.cells.size() == width + 1 && !IsFilled(row.cells.back());
  });
}

void RequireSoundHeader(const Grid::Facts& facts, const Row& header, std::size_t width, bool has_names) {
  const auto has_nul = [](const Cell& cell) { return cell.text.find('\0') != std::string_view::npos; };
  std::string reason(has_names ? header.flaw : "");
  if (width > kMostColumns) reason = TooManyColumns();
  if (has_names && std::ranges::any_of(header.cells, has_nul))
    reason = "The header holds a NUL character. If the file is UTF-16, set 'encoding'.";
  if (reason.empty()) return;
  throw Error(ErrorKind::kBadValue, "{}, {} {}: {}", facts.shown, facts.line_noun, header.line, reason);
}

void WarnOfDelimiter(std::string_view header, std::vector<std::string>& warnings) {
  if (header.starts_with('"') && header.find('"', 1) == header.size() - 1) return;
  for (const std::string_view mark : {"\t", ";", "|", ",", "，", "；", "¦", "^", "~", ":", "\x01", "\x1F"}) {
    if (header.substr(0, header.size() - 1).find(mark) == std::string_view::npos) continue;
    warnings.push_back(
        fmt::format("The file is read as one column, whose name holds {}. If that parts the fields, set 'delimiter'.",
                    Excerpt(mark)));
    return;
  }
}

// Years and dates name columns too, but seldom the first.
bool LooksLikeData(const Row& header) {
  const auto is_fraction = [](const Cell& cell) { return ScanNumber(cell.text).value_or(NumberText()).has_point; };
  return CountFilled(header) > 0 &&
         ((IsFilled(header.cells[0]) && !IsWord(header.cells[0])) || std::ranges::any_of(header.cells, is_fraction));
}

bool LooksLikeSecondHeader(const std::vector<Row>& rows) {
  if (rows.size() < 3) return false;
  const bool has_gaps = CountFilled(rows[0]) + 2 <= CountFilled(rows[1]) || CountFilled(rows[0]) * 2 <= Reach(rows[1]);
  return has_gaps && IsAllWords(rows[1]) && !IsAllWords(rows[2]);
}

}  // namespace

bool IsEmptyRow(const Row& row) {
  return std::ranges::all_of(row.cells, [&](const Cell& cell) {
    return cell.kind == CellKind::kEmpty ||
           (!cell.text.empty() && Trim(cell.text).empty() && row.raw.find('"') == std::string_view::npos &&
            cell.kind == CellKind::kUntyped);
  });
}

bool LooksLikeTotals(const Row& row) {
  static constexpr std::array<std::string_view, 12> kWords{"total", "totals", "grand total", "sum",
                                                           "summe", "gesamt", "gesamtsumme", "gesamtergebnis",
                                                           "合计",  "总计",   "合計",        "總計"};
  const std::size_t first = FirstFilled(row);
  if (first == row.cells.size()) return false;
  std::string_view word = Trim(row.cells[first].text);
  if (word.ends_with(':')) word.remove_suffix(1);
  return std::ranges::any_of(kWords, [&](std::string_view known) { return EqualsIgnoringCase(word, known); });
}

std::string RowText(const Row& row) {
  if (!row.raw.empty()) return std::string(row.raw);
  std::string text;
  for (const Cell& cell : row.cells) {
    if (IsFilled(cell)) (text += text.empty() ? "" : ", ") += cell.text;
  }
  return text;
}

std::int64_t SkipTitles(const Grid& grid, std::vector<std::string>& warnings) {
  const Start start(grid, 0);
  if (start.rows.empty()) return 0;
  const std::size_t header = FindHeader(start);
  for (const Row& title : std::span(start.rows).first(header)) {
    if (CountFilled(title) == 0) continue;
    const std::string text =
        CountFilled(title) == 1 ? std::string(title.cells[FirstFilled(title)].text) : RowText(title);
    warnings.push_back(fmt::format(
        "Skipped the title {} above the header. Set 'skip_rows' to do so without this warning.", Excerpt(Trim(text))));
  }
  return start.rows[header].line;
}

Layout FindLayout(const Grid& grid, std::int64_t first_line, bool has_header) {
  const Start start(grid, first_line);
  if (start.rows.empty()) return {.first_line = first_line};
  const Row& top = start.rows[0];
  const std::size_t width =
      grid.facts().width.value_or(has_header ? top.cells.size() : std::max(top.cells.size(), start.UsualWidth()));
  RequireSoundHeader(grid.facts(), top, width, has_header);
  const auto [first, end] = has_header ? UsedCells(grid, top, width) : std::pair<std::size_t, std::size_t>{0, width};
  Layout layout{.first_cell = first, .most_cells = width, .first_line = has_header ? top.line + 1 : first_line};
  if (has_header && RowsEndInDelimiter(std::span(start.rows).subspan(1), width)) ++layout.most_cells;
  for (std::size_t i = first; i < end; ++i) {
    const std::string_view name = has_header && i < top.cells.size() ? TrimAnySpace(top.cells[i].text) : "";
    layout.names.push_back(name.empty() ? fmt::format("column_{}", i + 1) : std::string(name));
  }
  layout.names = MakeDistinct(std::move(layout.names));
  if (has_header && width == 1 && grid.facts().may_split_otherwise) WarnOfDelimiter(top.raw, layout.warnings);
  if (has_header && LooksLikeData(top)) {
    layout.doubt =
        fmt::format("The header, {}, looks like data. If it is, set 'header: false', and otherwise 'header: true'.",
                    Excerpt(RowText(top)));
  }
  if (has_header && LooksLikeSecondHeader(start.rows)) {
    layout.warnings.push_back(
        fmt::format("The first row, {}, looks like a second header. For those names, set 'skip_rows: {}'.",
                    Excerpt(RowText(start.rows[1])), start.rows[1].line - 1));
  }
  return layout;
}

}  // namespace millrace
