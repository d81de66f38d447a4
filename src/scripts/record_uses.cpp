#include "scripts/record_uses.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <set>

#include "base/text.h"
#include "scripts/script.h"

namespace millrace::scripts {
namespace {

bool IsInName(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c > 127; }

// What follows each place where `word` stands as a whole name.
std::vector<std::string_view> AfterEach(std::string_view code, std::string_view word) {
  std::vector<std::string_view> rests;
  for (std::size_t at = code.find(word); at != std::string_view::npos; at = code.find(word, at + 1)) {
    const std::string_view rest = code.substr(at + word.size());
    if ((at == 0 || !IsInName(code[at - 1])) && (rest.empty() || !IsInName(rest[0]))) rests.push_back(rest);
  }
  return rests;
}

std::string_view NameAtStart(std::string_view code) {
  return code.substr(0, std::ranges::find_if_not(code, IsInName) - code.begin());
}

// The text in the quotes with which `code` starts, if one of `followers` comes after them.
std::optional<std::string_view> QuotedAtStart(std::string_view code, std::string_view followers) {
  if (!code.starts_with('"') && !code.starts_with('\'')) return std::nullopt;
  const std::size_t end = code.find(code[0], 1);
  if (end == std::string_view::npos || code.substr(end + 1, 1).find_first_of(followers) != 0) return std::nullopt;
  const std::string_view text = code.substr(1, end - 1);
  return text.find('\\') == std::string_view::npos ? std::optional(text) : std::nullopt;
}

// The field in `.name`, `['name']` or `.get('name')`, which `rest` must start with.
std::optional<std::string_view> FieldAtStart(std::string_view rest) {
  constexpr std::string_view kGet = ".get(";
  if (rest.starts_with('[')) return QuotedAtStart(rest.substr(1), "]");
  if (rest.starts_with(kGet)) return QuotedAtStart(rest.substr(kGet.size()), ",)");
  if (!rest.starts_with('.')) return std::nullopt;
  const std::string_view name = NameAtStart(rest.substr(1));
  return Trim(rest.substr(1 + name.size())).starts_with('(') ? std::nullopt : std::optional(name);
}

// Whether the statement ends before `rest`. JavaScript would go on in a next line that starts with an operator.
bool EndsStatement(std::string_view rest) {
  std::string_view next = Trim(rest);
  while (next.starts_with("//")) next = Trim(next.substr(std::min(next.find('\n'), next.size())));
  if (next.empty() || next.substr(0, 1).find_first_of(";}#") == 0) return true;
  return IsInName(next[0]) && std::string_view(rest.data(), next.data()).find('\n') != std::string_view::npos;
}

// Counts the statements `return record`. Gives nothing if anything else is returned, or a function of the script's own
// may be the one that returns it.
std::optional<std::size_t> CountReturnedRecords(std::string_view code) {
  std::size_t count = 0;
  for (std::string_view rest : AfterEach(code, "return")) {
    const bool is_in_braces = code.find('{') < code.size() - rest.size() && rest.find('}') != std::string_view::npos;
    rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
    const std::string_view value = NameAtStart(rest);
    if (!EndsStatement(rest.substr(value.size()))) return std::nullopt;
    if (value == "record" ? is_in_braces : !IsOneOf(value, {"", "null", "None"})) return std::nullopt;
    count += value == "record" ? 1 : 0;
  }
  return count;
}

// Whether the script may reach its record by another way than that name, or take fields from it.
bool MayBeIndirect(std::string_view code) {
  const auto is_mentioned = [&](const char* word) { return Mentions(code, word); };
  const auto is_whole = [](std::string_view rest) { return !rest.starts_with('.'); };
  return std::ranges::any_of(AfterEach(code, "context"), is_whole) ||
         std::ranges::any_of(std::array{"arguments", "def", "del", "delete", "eval", "event", "exec", "gc", "inspect",
                                        "locals", "process", "sys", "vars", "yield"},
                             is_mentioned);
}

}  // namespace

std::vector<std::string> FieldsAssigned(std::string_view code) {
  constexpr std::string_view kRecord = "record";
  std::vector<std::string> names;
  for (std::size_t i = code.find(kRecord); i != std::string_view::npos; i = code.find(kRecord, i + 1)) {
    const std::string_view rest = code.substr(i + kRecord.size());
    const std::size_t equals = rest.find_first_of("=\n");
    if (equals == std::string_view::npos || !rest.substr(equals).starts_with('=') ||
        rest.substr(equals).starts_with("=="))
      continue;
    const std::string_view field = Trim(rest.substr(0, equals));
    if (field.size() > 1 && field[0] == '.' && std::ranges::all_of(field.substr(1), IsInName)) {
      names.emplace_back(field.substr(1));
    } else if (field.size() > 4 && field[0] == '[' && field.back() == ']' && (field[1] == '"' || field[1] == '\'') &&
               field.find(field[1], 2) == field.size() - 2) {
      names.emplace_back(field.substr(2, field.size() - 4));
    }
  }
  return names;
}

std::vector<std::size_t> ColumnsTouched(std::string_view code, const Schema& input) {
  const std::optional<std::size_t> returned = CountReturnedRecords(code);
  if (!returned || MayBeIndirect(code)) return {};
  const std::vector<std::string> assigned = FieldsAssigned(code);
  std::set<std::size_t> touched;
  std::size_t whole_count = 0;
  for (const std::string_view rest : AfterEach(code, "record")) {
    const std::optional<std::string_view> name = FieldAtStart(rest);
    whole_count += name ? 0 : 1;
    if (!name) continue;
    // JavaScript puts a key of digits first. For a missing field, a message may suggest any of the others.
    if (name->find_first_not_of("0123456789") == std::string_view::npos) return {};
    const auto column = std::ranges::find(input, *name, &Column::name);
    if (column == input.end() && std::ranges::count(assigned, *name) == 0) return {};
    if (column != input.end()) touched.insert(column - input.begin());
  }
  if (whole_count != *returned || input.empty()) return {};
  if (touched.empty()) touched.insert(0);
  return {touched.begin(), touched.end()};
}

std::vector<std::size_t> WithAllDecimals(std::string_view code, const Schema& input, std::vector<std::size_t> touched) {
  const auto may_hold_decimals = [&](std::size_t i) {
    return std::ranges::any_of(std::array{Kind::kDecimal, Kind::kNumeric, Kind::kJson},
                               [&](Kind kind) { return input[i].type.Contains(kind); });
  };
  const bool may_make_decimals = Mentions(code, "import") || FoldCase(code).find("decimal") != std::string::npos;
  if (touched.empty() || (!may_make_decimals && std::ranges::none_of(touched, may_hold_decimals))) return touched;
  std::set<std::size_t> given(touched.begin(), touched.end());
  for (std::size_t i = 0; i < input.size(); ++i) {
    if (may_hold_decimals(i)) given.insert(i);
  }
  return {given.begin(), given.end()};
}

}  // namespace millrace::scripts
