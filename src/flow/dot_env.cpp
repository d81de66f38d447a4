#include "flow/dot_env.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"

namespace millrace {
namespace {

// Reads the assignments of a `.env` file in turn. Its messages show no part of the file, which holds passwords.
class DotEnvReader {
 public:
  explicit DotEnvReader(std::string_view text) : text_(text) {}

  std::map<std::string, std::string> ReadAll() {
    std::map<std::string, std::string> variables;
    for (; at_ < text_.size(); at_ = EndOfLine() + 1) {
      std::string_view line = Trim(text_.substr(at_, EndOfLine() - at_));
      if (line.starts_with("export ")) line = Trim(line.substr(line.find(' ')));
      if (line.empty() || line.starts_with('#')) continue;
      const std::string_view name = Trim(line.substr(0, line.find('=')));
      if (name.empty() || !std::ranges::all_of(name, IsInName)) Refuse();
      if (name.size() == line.size()) continue;  // A name alone passes on the process's own value.
      at_ = text_.find('=', at_) + 1;
      variables[std::string(name)] = ReadValue();
    }
    return variables;
  }

 private:
  static bool IsInName(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-'; }
  std::size_t EndOfLine() const { return std::min(text_.find('\n', at_), text_.size()); }

  std::string ReadValue() {
    const std::string_view rest = text_.substr(at_, EndOfLine() - at_);
    const std::string_view start = Trim(rest);
    if (!start.starts_with('"') && !start.starts_with('\''))
      return std::string(Trim(rest.substr(0, std::min(rest.find(" #"), rest.find("\t#")))));
    const char quote = start[0];
    std::string value;
    std::size_t next = text_.find(quote, at_) + 1;
    for (; next < text_.size() && text_[next] != quote; ++next) {
      const std::string_view pair = text_.substr(next, 2);
      const bool is_escape = quote == '"' && IsOneOf(pair, {"\\n", "\\\"", "\\\\"});
      if (is_escape) ++next;
      if (pair != "\r\n") value += is_escape && pair == "\\n" ? '\n' : text_[next];
    }
    if (next == text_.size()) Refuse();
    at_ = next + 1;
    if (const auto after = Trim(text_.substr(at_, EndOfLine() - at_)); !after.empty() && after[0] != '#') Refuse();
    return value;
  }

  [[noreturn]] void Refuse() const {
    throw Error::Invalid(
        "workspace.bad_dot_env",
        "Line {line} of .env is not NAME=VALUE in UTF-8, or its quotes do not close at the value's end.",
        std::ranges::count(text_.substr(0, at_), '\n') + 1);
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

std::map<std::string, std::string> ParseDotEnv(std::string_view text) {
  return DotEnvReader(WithoutByteOrderMark(text)).ReadAll();
}

}  // namespace millrace
