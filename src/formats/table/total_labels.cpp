#include "formats/table/total_labels.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "base/text.h"
#include "formats/table/cell_class.h"

namespace millrace {
namespace {

// These mean a total whatever words stand beside them.
constexpr auto kSureLabels = std::to_array<std::string_view>(
    {"grand total", "grand totals", "subtotal",       "sub-total", "sub total", "summe",         "gesamt",
     "gesamtsumme", "gesamtbetrag", "gesamtergebnis", "insgesamt", "endsumme",  "zwischensumme", "合计",
     "总计",        "小计",         "共计",           "合計",      "總計",      "小計",          "共計"});
constexpr auto kOtherLabels = std::to_array<std::string_view>(
    {"total", "totals", "sum", "summen", "ergebnis", "累计", "总和", "总额", "汇总", "总数", "總和", "總額", "彙總"});

// In lower case, without the marks that set it off. Chinese labels are often spaced out, as in "合　计".
std::string BareLabel(std::string_view text) {
  constexpr std::string_view kWideSpace = "\u3000";
  std::string label = FoldCase(TrimAnySpace(text));
  label.erase(0, label.find_first_not_of("*=-[( "));
  label.erase(label.find_last_not_of("*=-]):. ") + 1);
  if (IsAscii(label.substr(0, 1))) return label;
  for (std::size_t at = label.find(kWideSpace); at != std::string::npos; at = label.find(kWideSpace))
    label.erase(at, kWideSpace.size());
  std::erase(label, ' ');
  return label;
}

// Whether the words beside "total" say what is totalled.
bool NamesMeasure(std::string_view rest) {
  return rest.empty() || rest.find_first_of(":([") == 0 || rest.starts_with("：") || rest.starts_with("（") ||
         IsOneOf(rest, {"all",      "amount",  "balance", "cost",   "costs", "count",   "due",   "eur",
                        "expenses", "general", "gross",   "income", "net",   "overall", "price", "qty",
                        "quantity", "revenue", "sales",   "sum",    "usd",   "value"});
}

TotalLabel LabelWith(std::string_view word, std::string_view label, bool is_sure) {
  const bool is_first = label.starts_with(word);
  if (!is_first && !label.ends_with(word)) return TotalLabel::kNone;
  const std::string_view rest = is_first ? label.substr(word.size()) : label.substr(0, label.size() - word.size());
  const bool is_whole_word = rest.empty() || !IsAscii(word) || Trim(rest) != rest ||
                             (is_first && (rest.find_first_of(":([") == 0 || rest.starts_with("：")));
  if (!is_whole_word) return TotalLabel::kNone;
  return is_sure || NamesMeasure(Trim(rest)) ? TotalLabel::kPlain : TotalLabel::kPhrase;
}

TotalLabel LabelOfText(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  if (text.size() > kLongest) return TotalLabel::kNone;
  const std::string label = BareLabel(text);
  TotalLabel best = TotalLabel::kNone;
  for (const std::string_view word : kSureLabels) best = std::max(best, LabelWith(word, label, true));
  for (const std::string_view word : kOtherLabels) best = std::max(best, LabelWith(word, label, false));
  return best;
}

}  // namespace

TotalLabel TotalLabelOf(const Row& row, const TableOptions& options) {
  bool is_first = true;
  for (const Cell& cell : row.cells) {
    if (ClassOf(cell, options) != CellClass::kWord) continue;
    const TotalLabel label = LabelOfText(cell.text);
    if (label != TotalLabel::kNone) return is_first ? label : TotalLabel::kLater;
    is_first = false;
  }
  return TotalLabel::kNone;
}

}  // namespace millrace
