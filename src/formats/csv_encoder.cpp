#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"
#include "formats/row_encoder.h"

namespace millrace {
namespace {

bool SpreadsheetWouldRun(std::string_view text) {
  if (text.empty() || std::string_view("=@+-\t\r").find(text.front()) == std::string_view::npos) return false;
  return text.front() == '\t' || text.front() == '\r' || !ScanNumber(text);
}

class CsvRows final : public RowEncoder {
 public:
  explicit CsvRows(const CsvStyle& style) : style_(style) {}

  void Begin(const Schema& schema, std::string& out) override {
    if (!style_.has_header) return;
    for (const Column& column : schema) {
      AppendField(column.name, true, out);
      out += style_.delimiter;
    }
    out.back() = '\n';
  }

  void Append(const Batch& batch, std::string& out) override {
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      for (const Vector& column : batch.columns) {
        if (!column.IsNull(row)) {
          text_.clear();
          AppendText(column, row, text_);
          if (style_.decimal_mark != '.' && column.type().IsNumber())
            std::ranges::replace(text_, '.', style_.decimal_mark);
          AppendField(text_, IsHeldAsText(column.type()) && !column.type().IsNumber(), out);
        } else if (batch.columns.size() == 1) {
          ++blank_line_count_;
        }
        out += style_.delimiter;
      }
      out.back() = '\n';
    }
  }

  std::vector<std::string> Warnings() const override {
    std::vector<std::string> warnings;
    if (escaped_count_ > 0) {
      warnings.push_back(
          fmt::format("{} that a spreadsheet would run as a formula got a leading '. An export with "
                      "'escape_formulas: false' leaves them as they are.",
                      Counted(escaped_count_, "value")));
    }
    if (blank_line_count_ > 0) {
      warnings.push_back(fmt::format("{} of one NULL became a blank line, which most readers of CSV skip.",
                                     Counted(blank_line_count_, "row")));
    }
    return warnings;
  }

 private:
  void AppendField(std::string_view text, bool is_users_text, std::string& out) {
    if (is_users_text && style_.escapes_formulas && SpreadsheetWouldRun(text)) {
      ++escaped_count_;
      AppendField("'" + std::string(text), false, out);
      return;
    }
    // Quoting the other usual delimiters too keeps a reader from choosing one of them.
    const auto is_special = [&](char c) {
      return c == style_.delimiter || c == style_.quote || c == '"' || c == '\n' || c == '\r' || c == ',' || c == ';' ||
             c == '|' || c == '\t';
    };
    // A number such as 1,5 needs none among semicolons.
    const bool is_plain_number = !is_users_text && style_.decimal_mark == ',' && style_.delimiter == ';' &&
                                 text.find_first_not_of("0123456789,-+e") == std::string_view::npos;
    if (text.empty() || Trim(text).size() != text.size() ||
        (!is_plain_number && std::ranges::any_of(text, is_special))) {
      out += Enclose(text, style_.quote);
    } else {
      out += text;
    }
  }

  CsvStyle style_;
  std::string text_;
  std::int64_t escaped_count_ = 0;
  std::int64_t blank_line_count_ = 0;
};

}  // namespace

std::unique_ptr<RowEncoder> CsvEncoder(const CsvStyle& style) { return std::make_unique<CsvRows>(style); }

}  // namespace millrace
