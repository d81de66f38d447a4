#include "formats/csv_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"

namespace millrace::csv {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::size_t kLinesLookedAt = 500;

std::string ReadSome(const File& file, std::uint64_t offset, std::size_t most) {
  std::string bytes(std::min<std::uint64_t>(most, file.Size() - std::min(offset, file.Size())), '\0');
  bytes.resize(file.ReadAt(offset, bytes));
  return bytes;
}

// A carriage return, only if the first line ends in one alone, as older Macs wrote them.
char NewlineOf(std::string_view start, char quote) {
  bool is_quoted = false;
  for (std::size_t i = 0; i < start.size(); ++i) {
    is_quoted = is_quoted != (start[i] == quote);
    if (is_quoted || (start[i] != '\r' && start[i] != '\n')) continue;
    const std::size_t next = start.find_first_not_of('\r', i);
    return next != std::string_view::npos && start[next] == '\n' ? '\n' : '\r';
  }
  return '\n';
}

std::uint64_t SkipLines(const File& file, std::uint64_t offset, std::int64_t count, char newline) {
  while (count > 0) {
    const std::string bytes = ReadSome(file, offset, BlockReader::kBlockBytes);
    if (bytes.empty()) break;
    for (std::size_t i = 0; i < bytes.size() && count > 0; ++i, ++offset) count -= bytes[i] == newline ? 1 : 0;
  }
  return offset;
}

// How the first lines split under one dialect.
struct Widths {
  std::size_t lines = 0;
  std::size_t unsplit = 0;   // Lines of one field.
  std::size_t usual = 1;     // The commonest count of fields above one.
  std::size_t agreeing = 0;  // Lines with that count.
};

Widths MeasureWidths(std::string_view start, const Dialect& dialect) {
  Block block = Block::Of(start, dialect.newline);
  RecordCursor records(block, dialect);
  std::map<std::size_t, std::size_t> counts;
  Widths widths;
  try {
    for (std::vector<Field> fields; widths.lines < kLinesLookedAt && records.Next(fields); ++widths.lines)
      ++counts[fields.size()];
  } catch (const Malformed&) {
    ++widths.lines;  // Under the wrong delimiter, or at the cut end of `start`. The real read reports any other.
  }
  for (const auto& [width, lines] : counts) {
    if (width == 1) {
      widths.unsplit = lines;
    } else if (lines >= widths.agreeing) {
      widths.usual = width;
      widths.agreeing = lines;
    }
  }
  return widths;
}

char ChooseDelimiter(std::string_view start, Dialect dialect) {
  Widths best;
  char chosen = ',';
  // A tie goes to the rarer character, which is less likely to be there as text.
  for (const char candidate : {'\t', ';', '|', ','}) {
    dialect.delimiter = candidate;
    const Widths widths = MeasureWidths(start, dialect);
    if (std::tie(widths.agreeing, widths.usual) <= std::tie(best.agreeing, best.usual)) continue;
    best = widths;
    chosen = candidate;
  }
  return best.agreeing == 0 || best.unsplit * 2 > best.lines ? dialect.newline : chosen;
}

std::size_t CountFilled(const std::vector<Field>& fields) {
  return std::ranges::count_if(fields, [](const Field& field) { return !Trim(field.text).empty(); });
}

struct Line {
  std::vector<Field> fields;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

// A title has only its first field filled, or is too narrow and stands above a blank line.
std::size_t FindHeader(const std::vector<Line>& lines, std::size_t usual_width) {
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::vector<Field>& fields = lines[i].fields;
    const bool is_lone = CountFilled(fields) <= (Trim(fields[0].text).empty() ? 0U : 1U);
    const bool stands_apart = fields.size() < usual_width && i + 1 < lines.size() && lines[i + 1].start > lines[i].end;
    if (!is_lone && !stands_apart) return i;
  }
  return 0;
}

std::vector<std::string> NamesOf(const std::vector<Field>& header) {
  std::vector<std::string> names;
  for (const Field& field : header) {
    const std::string_view name = Trim(field.text);
    names.push_back(name.empty() ? fmt::format("column_{}", names.size() + 1) : std::string(name));
  }
  return MakeDistinct(std::move(names));
}

}  // namespace

void FindLayout(const File& file, const LayoutHints& hints, Layout& layout) {
  Dialect& dialect = layout.dialect;
  std::uint64_t offset = ReadSome(file, 0, kByteOrderMark.size()) == kByteOrderMark ? kByteOrderMark.size() : 0;
  dialect.newline = NewlineOf(ReadSome(file, offset, BlockReader::kBlockBytes), hints.quote.value_or('\0'));
  dialect.quote = hints.quote.value_or(dialect.newline);
  offset = SkipLines(file, offset, hints.skipped_lines.value_or(0), dialect.newline);
  const std::string start = ReadSome(file, offset, BlockReader::kBlockBytes);
  dialect.delimiter = hints.delimiter ? *hints.delimiter : ChooseDelimiter(start, dialect);
  const std::size_t usual_width = dialect.delimiter == dialect.newline ? 1 : MeasureWidths(start, dialect).usual;

  constexpr std::size_t kMostTitleLines = 20;
  std::vector<Line> lines;
  Block block;
  for (BlockReader blocks(file, dialect, offset); lines.empty() && blocks.Next(block);) {
    RecordCursor records(block, dialect);
    for (std::vector<Field> fields; lines.size() <= kMostTitleLines && records.Next(fields);) {
      lines.push_back({fields, records.start(), records.end()});
    }
  }
  if (lines.empty()) {
    layout.first_row = file.Size();
    return;
  }
  const std::size_t header =
      hints.has_header && hints.skipped_lines != 0 && usual_width > 1 ? FindHeader(lines, usual_width) : 0;
  for (const Line& title : std::span(lines).first(header)) {
    if (CountFilled(title.fields) == 0) continue;
    const std::string text = ReadSome(file, title.start, title.end - title.start);
    layout.warnings.push_back(fmt::format(
        "Skipped the title {} above the header. Set 'skip_rows' to do so without this warning.", Excerpt(Trim(text))));
  }
  std::vector<Field> fields = lines[header].fields;
  if (std::ranges::any_of(fields, [](const Field& field) { return field.text.find('\0') != std::string_view::npos; }) &&
      hints.has_header) {
    throw Malformed(lines[header].start,
                    "The header holds NUL bytes, so this is not text in the UTF-8 encoding. Save the file as UTF-8.");
  }
  if (!hints.has_header) fields.assign(std::max(fields.size(), usual_width), {});
  if (fields.size() > kMostColumns) {
    throw Malformed(lines[header].start,
                    fmt::format("There are more columns than the limit of {}.", WithThousands(kMostColumns)));
  }
  layout.names = NamesOf(fields);
  layout.first_row = hints.has_header ? lines[header].end : offset;
}

std::string DescribeOffset(const File& file, const Layout& layout, std::uint64_t offset) {
  std::int64_t line = 1;
  for (std::uint64_t done = 0; done < offset; done += BlockReader::kBlockBytes) {
    line += std::ranges::count(ReadSome(file, done, std::min<std::uint64_t>(BlockReader::kBlockBytes, offset - done)),
                               layout.dialect.newline);
  }
  std::int64_t row = 0;
  try {
    Block block;
    std::vector<Field> fields;
    for (BlockReader blocks(file, layout.dialect, layout.first_row); !layout.names.empty() && blocks.Next(block);) {
      for (RecordCursor records(block, layout.dialect); records.Next(fields);) {
        ++row;
        if (records.end() > offset) return fmt::format("row {} (line {})", row, line);
      }
    }
  } catch (const Malformed&) {
    return fmt::format("line {}", line);  // Rows cannot be counted through what is wrong.
  }
  return fmt::format("line {}", line);
}

}  // namespace millrace::csv
