#include "formats/csv/dialect.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"
#include "formats/table/notation.h"

namespace millrace::csv {
namespace {

constexpr std::size_t kLinesLookedAt = 500;

// A carriage return, only if the first line ends in one alone, as older Macs wrote them.
char NewlineOf(std::string_view start, char quote) {
  bool is_quoted = false;
  for (std::size_t i = 0; i < start.size(); ++i) {
    is_quoted = is_quoted != (start[i] == quote);
    if (is_quoted || (start[i] != '\r' && start[i] != '\n')) continue;
    const std::size_t next = start.find_first_not_of('\r', i);
    return next != std::string_view::npos && start[next] == '\n' ? '\n' : '\r';
  }
  return start.find('\n') == std::string_view::npos && start.find('\r') != std::string_view::npos ? '\r' : '\n';
}

// From a first line such as "sep=;".
std::optional<char> DeclaredDelimiter(std::string_view start, char newline) {
  std::string_view line = start.substr(0, start.find(newline));
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.size() > 2 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, line.size() - 2);
  if (line.size() != 5 || !EqualsIgnoringCase(line.substr(0, 4), "sep=") || line[4] == '"' || !IsUtf8(line))
    return std::nullopt;
  return line[4];
}

// How the first lines split under one dialect.
struct Split {
  std::size_t lines = 0;
  std::size_t unsplit = 0;     // Lines of one field.
  std::size_t usual = 1;       // The commonest count of fields above one.
  std::size_t agreeing = 0;    // Lines with that count.
  std::size_t spaced = 0;      // Fields that follow a delimiter and a space.
  std::size_t tight = 0;       // Those that follow a delimiter alone.
  std::size_t with_comma = 0;  // Fields with a comma.
  std::size_t decimals = 0;    // Those of them that are numbers with a decimal comma.
};

void CountFields(const Row& row, const Dialect& dialect, Split& split) {
  std::string buffer;
  for (const Cell& cell : row.cells) {
    if (cell.text.find(',') != std::string_view::npos) {
      ++split.with_comma;
      split.decimals += RespellNumber(cell.text, ',', {}, buffer) ? 1 : 0;
    }
    const bool is_inside =
        std::less()(row.raw.data(), cell.text.data()) && std::less()(cell.text.data(), row.raw.end());
    if (!is_inside || cell.text.empty()) continue;
    const std::size_t start = cell.text.data() - row.raw.data();
    const char before = row.raw[start > 1 && row.raw[start - 1] == dialect.quote ? start - 2 : start - 1];
    split.spaced += before == ' ' ? 1 : 0;
    split.tight += before == dialect.delimiter ? 1 : 0;
  }
}

Split Measure(std::string_view start, const Dialect& dialect) {
  RecordCursor records(Block::Of(std::string(start), dialect.newline), dialect, kMostColumns);
  std::map<std::size_t, std::size_t> counts;
  Split split;
  try {
    for (Row row; split.lines < kLinesLookedAt && records.Next(row); ++split.lines) {
      if (row.flaw.empty() || row.cells.size() > kMostColumns) ++counts[row.cells.size()];
      CountFields(row, dialect, split);
    }
  } catch (const OpenQuote&) {
    ++split.lines;  // Under the wrong delimiter, or at the cut end of `start`. The real read reports any other.
  }
  for (const auto& [width, lines] : counts) {
    if (width == 1) {
      split.unsplit = lines;
    } else if (lines >= split.agreeing) {
      split.usual = width;
      split.agreeing = lines;
    }
  }
  return split;
}

// A name above numbers such as 12,5 is one column, and no title above two.
bool IsColumnOfDecimals(std::string_view start, Dialect dialect) {
  dialect.delimiter = dialect.newline;
  const Split whole = Measure(start, dialect);
  return whole.decimals > 0 && whole.decimals == whole.with_comma &&
         start.substr(0, start.find(dialect.newline)).find(',') == std::string_view::npos;
}

char ChooseDelimiter(std::string_view start, Dialect dialect) {
  Split best;
  char chosen = ',';
  // A tie goes to the rarer character, which is less likely to be there as text.
  for (const char candidate : {'\t', ';', '|', ','}) {
    dialect.delimiter = candidate;
    const Split split = Measure(start, dialect);
    if (std::tie(split.agreeing, split.usual) <= std::tie(best.agreeing, best.usual)) continue;
    const bool are_decimal = candidate == ',' && best.decimals > 0 && best.decimals == best.with_comma;
    if (are_decimal && best.agreeing * 2 > best.lines) continue;
    best = split;
    chosen = candidate;
  }
  // Titles may outnumber the rows of a short file, but they do not follow them.
  const std::string_view last_line = Trim(start).substr(Trim(start).rfind(dialect.newline) + 1);
  const bool has_titles = best.agreeing > 1 && best.unsplit <= 10 && last_line.find(chosen) != std::string_view::npos &&
                          CountLines(Trim(start.substr(start.find(chosen))), dialect.newline) + 1 ==
                              static_cast<std::int64_t>(best.agreeing);
  if (best.agreeing == 0 || (best.unsplit * 2 > best.lines && !has_titles)) return dialect.newline;
  return chosen == ',' && IsColumnOfDecimals(start, dialect) ? dialect.newline : chosen;
}

bool HasSpaceAfterEachDelimiter(std::string_view start, Dialect dialect) {
  dialect.skips_spaces = true;
  const Split split = Measure(start, dialect);
  return dialect.delimiter_rest.empty() && dialect.delimiter != ' ' && dialect.delimiter != '\t' && split.spaced > 1 &&
         split.tight == 0;
}

}  // namespace

Form FindForm(TextBlocks& text, const Hints& hints) {
  Form form{.skipped_lines = hints.skipped_lines};
  Dialect& dialect = form.dialect;
  dialect.newline = NewlineOf(text.Peek(), hints.quote.value_or('\0'));
  dialect.quote = hints.quote.value_or(dialect.newline);
  const auto declared = DeclaredDelimiter(text.Peek(), dialect.newline);
  if (declared) form.skipped_lines = std::max<std::int64_t>(form.skipped_lines, 1);
  text.set_newline(dialect.newline);
  text.SkipLines(form.skipped_lines);
  const std::string_view start = text.Peek();
  if (hints.delimiter.empty()) {
    dialect.delimiter = declared ? *declared : ChooseDelimiter(start, dialect);
  } else {
    dialect.delimiter = hints.delimiter[0];
    dialect.delimiter_rest = hints.delimiter.substr(1);
  }
  dialect.skips_spaces = dialect.delimiter != dialect.newline && HasSpaceAfterEachDelimiter(start, dialect);
  return form;
}

}  // namespace millrace::csv
