#include "formats/csv/records.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "base/text.h"

namespace millrace::csv {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

// A quote opens a field only at the field's start.
bool OpensField(std::string_view text, std::size_t quote, const Dialect& dialect) {
  std::size_t start = quote;
  while (dialect.skips_spaces && start > 0 && text[start - 1] == ' ') --start;
  if (start == 0 || text[start - 1] == dialect.newline) return start == quote;
  const std::string& rest = dialect.delimiter_rest;
  return start > rest.size() && text[start - rest.size() - 1] == dialect.delimiter &&
         text.substr(0, start).ends_with(rest);
}

// Sets the top bit of the first byte of `word` that is `wanted`, and of none before it.
std::uint64_t Mark(std::uint64_t word, char wanted) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  const std::uint64_t difference = word ^ (kOnes * static_cast<unsigned char>(wanted));
  return (difference - kOnes) & ~difference & (kOnes << 7);
}

static_assert(kWindowBytes <= Block::kSpareBytes);

// Where the field from `first` ends. `last` is the delimiter or newline after it.
const char* WithoutReturns(const char* first, const char* last) {
  if (*last != '\n') return last;
  while (last != first && last[-1] == '\r') --last;
  return last;
}

// DOS programs end a file with Ctrl-Z.
bool IsBlank(std::string_view line) { return Trim(line).empty() || line == "\x1A"; }

// The messages that Row::flaw points to.
struct Flaws {
  Message text_after_quote = Message(
      "csv.text_after_quote",
      R"(Text follows a closing quote. A quote inside a quoted field must be doubled. If it is written as \", set )"
      R"(escape: '\'. If quotes are plain text here, set quote: "".)");
  Message too_many_fields = Message("csv.too_many_fields", "The row has more fields than the limit.");
  Message escaped_quote = Message("csv.escaped_quote",
                                  "A backslash stands before a quote. If it only marks the quote, set escape: '\\'. If "
                                  "it is text, set escape: \"\".");
  Message stray_quotes = Message(
      "csv.stray_quotes",
      "A quote opens inside one field and closes at the end of another, so a delimiter may be missing before it. If "
      "quotes are plain text here, set quote: \"\".");
};

const Flaws& KnownFlaws() {
  static const Flaws kFlaws;
  return kFlaws;
}

bool EndsFieldAt(std::string_view text, std::size_t at, const Dialect& dialect) {
  return text[at] == dialect.newline ||
         (text[at] == dialect.delimiter && text.substr(at + 1).starts_with(dialect.delimiter_rest));
}

// A field of a dialect with an escape.
struct EscapedField {
  // Goes through the field that starts at `at`, and appends its value to `out`.
  EscapedField(std::string_view text, std::size_t at, const Dialect& dialect, std::string& out)
      : is_quoted(text.substr(at).starts_with(dialect.quote) && dialect.quote != dialect.newline),
        is_open(is_quoted),
        end(at + (is_quoted ? 1 : 0)) {
    std::size_t kept = out.size();  // Without the returns that may belong to the line's end.
    for (; end < text.size() && (is_open || !EndsFieldAt(text, end, dialect)); ++end) {
      const char c = text[end];
      if (is_quoted && !is_open) {
        has_tail = has_tail || !Trim({&c, 1}).empty();
      } else if (IsEscapeAt(text, dialect)) {
        kept = (out += text[++end]).size();
      } else if (is_open && c == dialect.quote) {
        is_open = false;
      } else {
        out += c;
        if (is_open || c != '\r') kept = out.size();
      }
    }
    if (end == text.size() || text[end] == '\n') out.resize(kept);
  }

  bool IsEscapeAt(std::string_view text, const Dialect& dialect) const {
    if (end + 1 == text.size()) return false;
    const char next = text[end + 1];
    if (text[end] != dialect.escape) return is_open && text[end] == dialect.quote && next == dialect.quote;
    return next == dialect.quote || next == dialect.escape || next == '\r' || next == '\n' ||
           EndsFieldAt(text, end + 1, dialect);
  }

  bool is_quoted;
  bool is_open;
  bool has_tail = false;  // Text follows its closing quote.
  std::size_t end;        // At its delimiter or line end, or else the size of the text.
};

std::size_t WholeEscapedRecords(std::string_view text, const Dialect& dialect) {
  std::size_t whole = 0;
  std::string value;
  for (std::size_t at = 0; at < text.size(); value.clear()) {
    at = EscapedField(text, at, dialect, value).end;
    if (at == text.size()) break;
    if (text[at++] == dialect.newline) {
      whole = at;
      continue;
    }
    at += dialect.delimiter_rest.size();
    while (dialect.skips_spaces && at < text.size() && text[at] == ' ') ++at;
  }
  return whole;
}

}  // namespace

std::size_t WholeRecords(std::string_view text, const Dialect& dialect) {
  if (dialect.escape) return WholeEscapedRecords(text, dialect);
  if (dialect.quote == dialect.newline || text.find(dialect.quote) == kNone) return text.rfind(dialect.newline) + 1;
  std::size_t whole = 0;
  QuoteMarks marks;
  std::array<char, kWindowBytes> last_window{};
  for (std::size_t at = 0; at < text.size(); at += kWindowBytes) {
    const bool is_short = text.size() - at < kWindowBytes;
    if (is_short) text.copy(last_window.data(), kWindowBytes, at);
    const char* const window = is_short ? last_window.data() : &text[at];
    const std::uint64_t newlines = MarkWindow(window, dialect.newline);
    const std::uint64_t breaks =
        newlines | (dialect.delimiter_rest.empty() ? MarkWindow(window, dialect.delimiter) : 0);
    std::uint64_t quotes = MarkWindow(window, dialect.quote);
    const QuoteMarks before = marks;
    for (std::uint64_t opens = 0, strays = 0; (strays = marks.Take(quotes, breaks) & ~opens) != 0; marks = before) {
      const std::uint64_t first = strays & -strays;
      (OpensField(text, at + std::countr_zero(first), dialect) ? opens : quotes) ^= first;
    }
    if (const std::uint64_t ends = newlines & ~marks.inside(); ends != 0)
      whole = at + kWindowBytes - std::countl_zero(ends);
  }
  return whole;
}

RecordCursor::RecordCursor(Block block, Dialect dialect, std::size_t most_cells)
    : block_(std::move(block)),
      dialect_(std::move(dialect)),
      most_cells_(most_cells),
      position_(block_.bytes.data()),
      end_(position_ + block_.size),
      line_(block_.line),
      has_shortcut_(!dialect_.skips_spaces && dialect_.delimiter_rest.empty() && !dialect_.escape) {}

bool RecordCursor::Next(Row& row) {
  for (row.blank_lines = 0; position_ < end_; ++row.blank_lines) {
    const char* const start = position_;
    row.line = line_;
    row.flaw = nullptr;
    if (!has_shortcut_ || !TakeUsualRow(row)) TakeAnyRow(row);
    ++line_;
    row.raw = {start, position_ - 1};
    while (row.raw.ends_with('\r')) row.raw.remove_suffix(1);
    if (row.cells.size() > most_cells_) row.flaw = &KnownFlaws().too_many_fields;
    if (row.cells.size() > 1 || !IsBlank(row.raw)) return true;
    if (IsMarkOfLastNull(start)) {
      row.cells.assign(1, {.kind = CellKind::kNull});
      return true;
    }
  }
  return false;
}

void RecordCursor::TakeAnyRow(Row& row) {
  row.cells.clear();
  while (true) {
    const Cell cell = TakeField(row);
    if (row.cells.size() <= most_cells_) row.cells.push_back(cell);
    if (*position_++ == dialect_.newline) return;
    position_ += dialect_.delimiter_rest.size();
    while (dialect_.skips_spaces && *position_ == ' ') ++position_;
  }
}

bool RecordCursor::IsMarkOfLastNull(const char* start) const {
  return start + 1 == end_ && *start == '\r' && dialect_.newline == '\n' && !block_.text().ends_with("\r\n\r");
}

inline Cell RecordCursor::TakeField(Row& row) {
  if (dialect_.escape) return TakeEscaped(row);
  if (*position_ == dialect_.quote && dialect_.quote != dialect_.newline) return TakeQuoted(row);
  const Cell cell = TakeBare();
  if (cell.text.find(dialect_.quote) != std::string_view::npos) CheckBareQuotes(cell.text, row);
  return cell;
}

// A quote inside a bare field is mostly text, as in `5" nail`.
void RecordCursor::CheckBareQuotes(std::string_view text, Row& row) {
  std::size_t count = 0;
  std::size_t escaped_count = 0;
  std::size_t last = 0;
  for (std::size_t at = text.find(dialect_.quote); at != kNone; at = text.find(dialect_.quote, at + 1)) {
    ++count;
    escaped_count += text.substr(0, at).ends_with('\\') ? 1 : 0;
    last = at;
  }
  if (dialect_.doubts_backslashes && escaped_count == count) row.flaw = &KnownFlaws().escaped_quote;
  if (count % 2 == 0) return;
  const bool follows_digit = last > 0 && text[last - 1] >= '0' && text[last - 1] <= '9';
  if (last + 1 < text.size()) {
    if (text[last + 1] != ' ') stray_line_ = row.line;
    stray_follows_digit_ = follows_digit;
  } else if (stray_line_ == row.line && !(follows_digit && stray_follows_digit_)) {
    row.flaw = &KnownFlaws().stray_quotes;
  }
}

Cell RecordCursor::TakeEscaped(Row& row) {
  if (unquoted_.empty()) unquoted_.reserve(block_.size);
  const std::size_t copied = unquoted_.size();
  const std::string_view text(position_, end_);
  const EscapedField field(text, 0, dialect_, unquoted_);
  if (field.is_open) throw OpenQuote(line_);
  if (field.has_tail) row.flaw = &KnownFlaws().text_after_quote;
  const std::string_view written = text.substr(0, field.end);
  position_ += field.end;
  line_ += CountLines(written, dialect_.newline);
  const std::string_view value = std::string_view(unquoted_).substr(copied);
  // MySQL and PostgreSQL write NULL as \N.
  if (value == "\\N" && written.starts_with(value) && dialect_.escape == '\\') return {.kind = CellKind::kNull};
  return {value, value.empty() && !field.is_quoted ? CellKind::kEmpty : CellKind::kUntyped};
}

bool RecordCursor::AtFieldEnd() const {
  const std::string& rest = dialect_.delimiter_rest;
  return *position_ == dialect_.newline ||
         (*position_ == dialect_.delimiter && std::string_view(position_ + 1, rest.size()) == rest);
}

// The count of the next row's cells, or 0 if `found_` does not reach to its end.
inline std::size_t RecordCursor::CountFoundCells() const {
  const std::size_t most = std::min(found_.count - next_end_, most_cells_);
  for (std::size_t i = 0; i < most; ++i) {
    if (block_.bytes[found_.ends[next_end_ + i]] == dialect_.newline) return i + 1;
  }
  return 0;
}

// A fast path for a row whose quotes all enclose whole fields. For any other it returns false, and has not moved.
inline bool RecordCursor::TakeUsualRow(Row& row) {
  const char* const base = block_.bytes.data();
  const char quote = dialect_.quote;
  std::size_t count = CountFoundCells();
  if (count == 0) {
    found_.Find(block_.text(), position_ - base, dialect_.delimiter, quote, dialect_.newline);
    next_end_ = next_inner_ = 0;
    count = CountFoundCells();
  }
  if (count == 0) {
    next_end_ = found_.count;
    return false;
  }
  const std::size_t can_quote = quote == dialect_.newline ? 0 : 1;
  const std::uint32_t* const ends = &found_.ends[std::exchange(next_end_, next_end_ + count)];
  row.cells.resize(count);
  const char* first = position_;
  std::size_t unclosed = 0;
  const auto set = [&](Cell& cell, const char* last) {
    const std::size_t quoted = *first == quote ? can_quote : 0;
    unclosed |= *(last - quoted) == quote ? 0 : quoted;
    cell.text = {first + quoted, static_cast<std::size_t>(last - first) - (2 * quoted)};
    cell.kind = first == last ? CellKind::kEmpty : CellKind::kUntyped;
  };
  Cell* const cells = row.cells.data();
  const auto set_all_but_last = [&](const auto& set_one) {
    for (std::size_t i = 0; i + 1 < count; ++i) {
      set_one(cells[i], base + ends[i]);
      first = base + ends[i] + 1;
    }
  };
  const auto set_bare = [&](Cell& cell, const char* last) {
    cell.text = {first, last};
    cell.kind = first == last ? CellKind::kEmpty : CellKind::kUntyped;
  };
  found_.has_quotes ? set_all_but_last(set) : set_all_but_last(set_bare);
  const char* const row_end = base + ends[count - 1];
  set(cells[count - 1], WithoutReturns(first, row_end));
  const auto has_inner = [&] {
    return next_inner_ < found_.inner.size() && base + found_.inner[next_inner_] < row_end;
  };
  if (unclosed != 0) {
    while (has_inner()) ++next_inner_;
    return false;
  }
  position_ = row_end + 1;
  if (has_inner()) TakeInnerMarks(row);
  return true;
}

// Counts the lines within the row's fields, and makes one quote of each pair.
void RecordCursor::TakeInnerMarks(Row& row) {
  const auto mark_before = [&](const char* end) -> const char* {
    const bool is_left = next_inner_ < found_.inner.size() && &block_.bytes[found_.inner[next_inner_]] < end;
    return is_left ? &block_.bytes[found_.inner[next_inner_++]] : nullptr;
  };
  for (Cell& cell : row.cells) {
    const char* from = cell.text.data();
    const char* const end = from + cell.text.size();
    const std::size_t copied = unquoted_.size();
    while (const char* const mark = mark_before(end)) {
      if (*mark == dialect_.newline) {
        ++line_;
        continue;
      }
      if (unquoted_.empty()) unquoted_.reserve(block_.size);
      unquoted_.append(from, mark - from);
      from = mark + 1;
    }
    if (unquoted_.size() > copied) cell.text = std::string_view(unquoted_.append(from, end - from)).substr(copied);
  }
}

inline Cell RecordCursor::TakeBare() {
  const char* first = position_;
  while (true) {
    std::uint64_t word = 0;
    std::memcpy(&word, position_, sizeof word);
    const std::uint64_t marks = Mark(word, dialect_.delimiter) | Mark(word, dialect_.newline);
    if (marks == 0) {
      position_ += sizeof word;
      continue;
    }
    position_ += std::countr_zero(marks) / 8;
    if (dialect_.delimiter_rest.empty() || AtFieldEnd()) break;
    ++position_;
  }
  const std::string_view text(first, WithoutReturns(first, position_));
  return {text, text.empty() ? CellKind::kEmpty : CellKind::kUntyped};
}

Cell RecordCursor::TakeQuoted(Row& row) {
  const char* const first = ++position_;
  const std::size_t copied = unquoted_.size();
  std::string_view text;
  while (true) {
    const auto* quote = static_cast<const char*>(std::memchr(position_, dialect_.quote, end_ - position_));
    if (quote == nullptr) throw OpenQuote(line_);
    const bool is_doubled = quote[1] == dialect_.quote;
    text = {first, quote};
    if (is_doubled || position_ != first) {
      if (unquoted_.empty()) unquoted_.reserve(block_.size);
      text = std::string_view(unquoted_.append(position_, quote + (is_doubled ? 1 : 0))).substr(copied);
    }
    position_ = quote + (is_doubled ? 2 : 1);
    if (!is_doubled) break;
  }
  line_ += CountLines(text, dialect_.newline);
  if (!AtFieldEnd() && !Trim(TakeBare().text).empty()) row.flaw = &KnownFlaws().text_after_quote;
  return {text, CellKind::kUntyped};
}

}  // namespace millrace::csv
