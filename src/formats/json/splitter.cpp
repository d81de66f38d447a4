#include "formats/json/splitter.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/json_text.h"
#include "base/text.h"
#include "formats/byte_marks.h"

namespace millrace::json {
namespace {

constexpr std::string_view kSpace = " \t\r\n";
constexpr std::size_t kMostKeysKept = 100;

std::size_t AfterSpace(std::string_view text, std::size_t from) {
  return std::min(text.find_first_not_of(kSpace, from), text.size());
}

// Follows the brackets and quotes of one value. Each step returns the count of its bytes up to the value's end, or 0.
class Nesting {
 public:
  // Takes a whole window, which must have no backslash and lie in a list or an object.
  std::size_t TakeWindow(const char* window) {
    std::uint64_t quoted = MarkQuoted(MarkWindow(window, '"'));
    if (is_quoted_) quoted = ~quoted;
    is_quoted_ = (quoted >> (kWindowBytes - 1)) != 0;
    const std::uint64_t opens = MarkWindow(window, '{') | MarkWindow(window, '[');
    const std::uint64_t closes = MarkWindow(window, '}') | MarkWindow(window, ']');
    for (std::uint64_t rest = (opens | closes) & ~quoted; rest != 0; rest &= rest - 1) {
      const int at = std::countr_zero(rest);
      if (((opens >> at) & 1) != 0) {
        ++depth_;
      } else if (--depth_ == 0) {
        return at + 1;
      }
    }
    return 0;
  }

  std::size_t TakeBytes(std::string_view bytes) {
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      Take(bytes[i]);
      if (depth_ == 0 && !is_quoted_) return i + 1;
    }
    return 0;
  }

  bool is_escaped() const { return is_escaped_; }

 private:
  void Take(char byte) {
    if (is_escaped_) {
      is_escaped_ = false;
    } else if (byte == '"') {
      is_quoted_ = !is_quoted_;
    } else if (is_quoted_) {
      is_escaped_ = byte == '\\';
    } else if (byte == '{' || byte == '[') {
      ++depth_;
    } else if (byte == '}' || byte == ']') {
      --depth_;
    }
  }

  std::size_t depth_ = 0;
  bool is_quoted_ = false;
  bool is_escaped_ = false;
};

// The length of the value that starts `text`, or 0 if the value does not end within `text`.
std::size_t ValueLength(std::string_view text, bool is_last) {
  if (text.empty()) return 0;
  if (text[0] != '{' && text[0] != '[' && text[0] != '"') {
    const std::size_t end = text.find_first_of(" \t\r\n,]}");
    if (end != std::string_view::npos) return end;
    return is_last ? text.size() : 0;
  }
  Nesting nesting;
  for (std::size_t at = 0; at < text.size(); at += kWindowBytes) {
    const char* const window = &text[at];
    const bool is_plain =
        text[0] != '"' && at + kWindowBytes <= text.size() && !nesting.is_escaped() && MarkWindow(window, '\\') == 0;
    const std::size_t length = is_plain ? nesting.TakeWindow(window) : nesting.TakeBytes(text.substr(at, kWindowBytes));
    if (length > 0) return at + length;
  }
  return 0;
}

}  // namespace

std::size_t Splitter::Cut(std::string_view text, bool is_last, std::vector<ByteRange>& records) {
  std::size_t done = AfterSpace(text, 0);
  while (done < text.size()) {
    bool is_record = false;
    const std::size_t length = Step(text.substr(done), is_last, is_record);
    if (length == 0) break;
    if (is_record) records.push_back({done, length});
    done = AfterSpace(text, done + length);
  }
  if (is_last && done < text.size() && flaw_.empty())
    flaw_ = Message("json_file.never_closed",
                    "This is not valid JSON: a bracket or a quote is never closed. The file may be cut short.");
  return done;
}

std::size_t Splitter::Step(std::string_view rest, bool is_last, bool& is_record) {
  switch (state_) {
    case State::kValue: return TakeValue(rest, is_last, is_record);
    case State::kAfterItem: return TakeComma(rest, ']', State::kItem);
    case State::kAfterMember: return TakeComma(rest, '}', State::kKey);
    case State::kFirstKey: return rest[0] == '}' ? CloseObject() : TakeMember(rest, is_last);
    case State::kKey: return TakeMember(rest, is_last);
    case State::kFirstItem:
    case State::kItem: break;
  }
  if (state_ == State::kFirstItem && rest[0] == ']') return TakeComma(rest, ']', state_);
  if (std::string_view(",]}/").find(rest[0]) != std::string_view::npos)
    return Refuse(rest, Message("json_file.a_value", "a value"));
  const std::size_t length = ValueLength(rest, is_last);
  if (length > 0) state_ = State::kAfterItem;
  is_record = true;
  return length;
}

std::size_t Splitter::TakeValue(std::string_view rest, bool is_last, bool& is_record) {
  const bool has_arrived = level_ == path_.size();
  if (has_arrived && rest[0] == '[') {
    state_ = State::kFirstItem;
    return 1;
  }
  if (!has_arrived && rest[0] == '{') {
    state_ = State::kFirstKey;
    ++level_;
    has_found_ = false;
    keys_.clear();
    return 1;
  }
  if (!has_arrived) {
    flaw_ = Message("json_file.records_not_object", "'records' asks for the key {key}, but {text} is not an object.",
                    Excerpt(path_[level_]), Excerpt(rest));
    return 0;
  }
  is_record = rest[0] == '{';
  const std::size_t length = ValueLength(rest, is_last);
  const bool may_be_null = level_ > 0 && rest[0] == 'n' && (length == 0 || rest.substr(0, length) == "null");
  if (!is_record && !may_be_null) return Refuse(rest, Message("json_file.a_container", "an object or an array"));
  if (length > 0) EndValue();
  return length;
}

std::size_t Splitter::TakeMember(std::string_view rest, bool is_last) {
  if (rest[0] != '"') return Refuse(rest, Message("json_file.a_key", "a key in double quotes"));
  const std::size_t key_length = ValueLength(rest, is_last);
  const std::size_t colon = AfterSpace(rest, key_length);
  if (key_length == 0 || colon == rest.size()) return 0;
  if (rest[colon] != ':') return Refuse(rest.substr(colon), Message("json_file.a_colon", "a colon"));
  const std::string key = ReadJsonString(rest.substr(0, key_length)).value_or("");
  if (key == path_[level_ - 1]) {
    state_ = State::kValue;
    has_found_ = true;
    return colon + 1;
  }
  const std::size_t start = AfterSpace(rest, colon + 1);
  const std::size_t length = ValueLength(rest.substr(start), is_last);
  if (length == 0)
    return rest.substr(start, 1).find_first_of(",]}") == 0
               ? Refuse(rest.substr(start), Message("json_file.a_value", "a value"))
               : 0;
  if (keys_.size() < kMostKeysKept) keys_.push_back(key);
  state_ = State::kAfterMember;
  return start + length;
}

std::size_t Splitter::TakeComma(std::string_view rest, char closing, State next) {
  if (rest[0] != ',' && rest[0] != closing)
    return Refuse(rest, Message("json_file.a_comma", "a comma or {bracket}", closing));
  if (rest[0] == '}') return CloseObject();
  rest[0] == ',' ? void(state_ = next) : EndValue();
  return 1;
}

std::size_t Splitter::CloseObject() {
  if (!has_found_) {
    const std::string& wanted = path_[level_ - 1];
    flaw_ =
        Message("json_file.records_missing", "The object has no key {key}, which 'records' asks for.", Excerpt(wanted))
            .Then(Suggestion(wanted, keys_));
    return 0;
  }
  --level_;
  EndValue();
  return 1;
}

std::size_t Splitter::Refuse(std::string_view rest, const Message& expected) {
  Message advice;
  if (rest[0] == '/') advice = Message("json_file.no_comments", "JSON has no comments.");
  if (state_ == State::kItem && rest[0] == ']')
    advice = Message("json_file.no_last_comma", "No comma may come before a closing bracket.");
  flaw_ = Message("json_file.unexpected", "This is not valid JSON: {text} stands where {expected} must.",
                  Excerpt(rest.substr(0, rest.find_first_of("\r\n"))), expected)
              .Then(advice);
  return 0;
}

}  // namespace millrace::json
