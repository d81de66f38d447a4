#include "base/error.h"
#include "formats/csv_source.h"
#include "formats/file_sink.h"
#include "formats/formats.h"

namespace millrace {
namespace {

constexpr Setting<std::string> kDelimiter{
    .key = "delimiter",
    .help = "CSV: the character between fields. By default it is found among comma, semicolon, tab and bar."};
constexpr Setting<std::string> kQuote{
    .key = "quote", .help = "CSV: the character around fields, or the empty text for none.", .fallback = "\""};
constexpr Setting<bool> kHeader{
    .key = "header", .help = "CSV: whether the first line names the columns.", .fallback = true};
constexpr Setting<std::int64_t> kSkipRows{
    .key = "skip_rows", .help = "CSV: lines above the header. Unless it is 0, a title is skipped too, with a warning."};
constexpr Setting<std::vector<std::string>> kNullValues{
    .key = "null_values", .help = "CSV: texts that mean NULL, beside the bare empty field."};

constexpr Setting<std::string> kWrittenDelimiter{
    .key = "delimiter", .help = "CSV: the character between fields. By default a comma, or a tab for `tsv`."};
constexpr Setting<bool> kEscapeFormulas{
    .key = "escape_formulas",
    .help = "CSV: put `'` before text that a spreadsheet would run, with a warning.",
    .fallback = true};

std::optional<char> CharacterOf(const Settings& settings, const Setting<std::string>& setting,
                                std::optional<char> fallback) {
  if (!settings.Has(setting)) return fallback;
  const std::string text = settings.Get(setting);
  if (text == "\\t" || text == "tab") return '\t';
  if (text.empty() && setting.key == kQuote.key) return std::nullopt;
  const bool is_quote = text == (setting.key == kQuote.key ? "" : settings.Get(kQuote));
  if (text.size() != 1 || text == "\n" || text == "\r" || is_quote) {
    RefuseSetting(std::string(setting.key),
                  "Give one ASCII character that is not a line end, and not both the delimiter and the quote.");
  }
  return text[0];
}

Format Delimited(std::string name, std::vector<std::string> endings, std::optional<char> delimiter) {
  const auto read = [delimiter](NodeContext& node, const FileLocation& file) {
    const csv::LayoutHints hints{CharacterOf(node, kDelimiter, delimiter), CharacterOf(node, kQuote, '"'),
                                 node.Get(kHeader),
                                 node.Has(kSkipRows) ? std::optional(node.Get(kSkipRows)) : std::nullopt};
    return csv::OpenSource(file, {hints, node.Get(kNullValues)}, node, node.environment());
  };
  const auto write = [delimiter](NodeContext& node, const FileLocation& file) {
    const CsvStyle style{CharacterOf(node, kWrittenDelimiter, delimiter).value_or(','), node.Get(kHeader),
                         node.Get(kEscapeFormulas)};
    return TextFileSink(file, [style] { return CsvEncoder(style); });
  };
  return {.name = std::move(name),
          .endings = std::move(endings),
          .read_settings = {kDelimiter, kQuote, kHeader, kSkipRows, kNullValues},
          .read = read,
          .write_settings = {kWrittenDelimiter, kHeader, kEscapeFormulas},
          .write = write};
}

}  // namespace

Format CsvFormat() { return Delimited("csv", {".csv", ".txt"}, std::nullopt); }

Format TsvFormat() { return Delimited("tsv", {".tsv"}, '\t'); }

}  // namespace millrace
