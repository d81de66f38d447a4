#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"
#include "base/text_tail.h"
#include "formats/null_row_mark.h"
#include "formats/row_encoder.h"

namespace millrace {
namespace {

bool SpreadsheetWouldRun(std::string_view text) {
  const char first = text.empty() ? ' ' : text.front();
  if (first != '=' && first != '@' && first != '+' && first != '-' && first != '\t' && first != '\r') return false;
  return text.front() == '\t' || text.front() == '\r' || !ScanNumber(text);
}

class CsvRows final : public RowEncoder {
 public:
  explicit CsvRows(const CsvStyle& style) : style_(style) {
    const auto is_special = [&](unsigned char c) { return Specials(c) != 0; };
    numbers_are_bare_ =
        style.decimal_mark == '.' && std::ranges::none_of(std::string_view("0123456789+-."), is_special);
    moments_are_bare_ = std::ranges::none_of(std::string_view("0123456789+-.: infty"), is_special);
  }

  void Begin(const Schema& schema, std::string& out) override {
    if (!style_.has_header) return;
    TextTail tail(out);
    const std::size_t start = tail.size();
    for (const Column& column : schema) {
      AppendField(column.name, true, tail);
      tail.Put(&column == &schema.back() ? '\n' : style_.delimiter);
    }
    first_line_ = tail.From(start);
  }

  void Append(const Batch& batch, std::string& out) override {
    if (batch.row_count == 0) return;
    if (holds_blank_line_) out += '\n';
    AppendRows(batch, out);
    // How a blank line ends depends on whether a row follows it.
    holds_blank_line_ =
        style_.marks_null_rows && batch.columns.size() == 1 && batch.columns[0].IsNull(batch.row_count - 1);
    if (holds_blank_line_) out.pop_back();
  }

  void End(std::string& out) override {
    if (holds_blank_line_) out += '\r';
  }

  std::optional<Revision> RevisedFirstLine() const override {
    if (null_row_count_ == 0 || !style_.marks_null_rows) return std::nullopt;
    const auto marked = WithNullRowMark({first_line_.data(), first_line_.size() - 1}, style_.delimiter, style_.quote);
    return marked ? std::optional(Revision{first_line_, *marked + '\n'}) : std::nullopt;
  }

  std::vector<Message> Warnings() const override {
    std::vector<Message> warnings;
    if (null_row_count_ > 0 && style_.marks_null_rows && !RevisedFirstLine()) {
      warnings.push_back(Message("csv.unmarked_null_rows",
                                 "{count, plural, one {# row of NULLs is a line} other {# rows of NULLs are lines}} of "
                                 "delimiters alone. To read such rows back, set 'keep_empty_rows: true'.",
                                 null_row_count_));
    }
    if (escaped_count_ == 0) return warnings;
    warnings.push_back(
        Message("csv.escaped_formulas",
                "{count, plural, one {# value} other {# values}} that a spreadsheet would run as a formula got a "
                "leading '. An export with 'escape_formulas: false' leaves them as they are.",
                escaped_count_));
    return warnings;
  }

 private:
  // Tests one byte, or a vector of them, for whether its field needs quotes. Quoting the other usual delimiters too
  // keeps a reader from choosing one of them.
  template <typename Bytes>
  auto Specials(Bytes c) const -> decltype((c == 0) | (c == 0)) {
    const auto delimiter = static_cast<unsigned char>(style_.delimiter);
    const auto quote = static_cast<unsigned char>(style_.quote);
    return (c == delimiter) | (c == quote) | (c == '"') | (c == '\n') | (c == '\r') | (c == ',') | (c == ';') |
           (c == '|') | (c == '\t');
  }

  void AppendRows(const Batch& batch, std::string& out) {
    TextTail tail(out);
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      const std::size_t start = tail.size();
      for (const Vector& column : batch.columns) {
        if (!column.IsNull(row)) AppendValue(column, row, tail);
        tail.Put(&column == &batch.columns.back() ? '\n' : style_.delimiter);
      }
      if (first_line_.empty()) first_line_ = tail.From(start);
      if (batch.columns.size() > 1 && tail.size() - start == batch.columns.size()) ++null_row_count_;
    }
  }

  void AppendValue(const Vector& column, std::size_t row, TextTail& out) {
    const Type& type = column.type();
    if (type.kind == Kind::kText) {
      AppendField(column.Text(row), true, out);
    } else if (type.IsExactNumber() ? numbers_are_bare_ : type.HasDate() && moments_are_bare_) {
      AppendText(column, row, out);
    } else {
      text_.clear();
      AppendText(column, row, text_);
      if (style_.decimal_mark != '.' && type.IsNumber()) std::ranges::replace(text_, '.', style_.decimal_mark);
      AppendField(text_, IsHeldAsText(type) && !type.IsNumber(), out);
    }
  }

  void AppendField(std::string_view text, bool is_users_text, TextTail& out) {
    if (is_users_text && style_.escapes_formulas && SpreadsheetWouldRun(text)) {
      ++escaped_count_;
      return AppendField("'" + std::string(text), false, out);
    }
    // A number such as 1,5 needs no quotes among semicolons.
    if (!is_users_text && style_.decimal_mark == ',' && style_.delimiter == ';' && !text.empty() &&
        text.find_first_not_of("0123456789,-+e") == std::string_view::npos)
      return out.Put(text);
    const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
    // A reader could take bare single quotes for the file's own.
    const bool has_plain_ends = !text.empty() && !is_space(text.front()) && !is_space(text.back()) &&
                                (text.front() != '\'' || text.back() != '\'');
    if (has_plain_ends && out.PutUnless(text, [&](TextTail::Bytes bytes) { return Specials(bytes); })) return;
    const auto quote = static_cast<unsigned char>(style_.quote);
    out.Put(style_.quote);
    if (!out.PutUnless(text, [&](TextTail::Bytes bytes) { return bytes == quote; })) {
      for (const char c : text) {
        if (c == style_.quote) out.Put(c);
        out.Put(c);
      }
    }
    out.Put(style_.quote);
  }

  CsvStyle style_;
  bool numbers_are_bare_ = false;
  bool moments_are_bare_ = false;
  std::string text_;
  std::string first_line_;  // It includes its line feed.
  std::int64_t null_row_count_ = 0;
  std::int64_t escaped_count_ = 0;
  bool holds_blank_line_ = false;
};

}  // namespace

std::unique_ptr<RowEncoder> CsvEncoder(const CsvStyle& style) { return std::make_unique<CsvRows>(style); }

}  // namespace millrace
