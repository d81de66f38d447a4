#include "formats/json/parser.h"

#include <simdjson.h>

#include <algorithm>
#include <stdexcept>

#include "base/error.h"
#include "base/json_text.h"
#include "base/text.h"
#include "formats/text_blocks.h"

namespace millrace::json {
namespace {

namespace ondemand = simdjson::ondemand;
using Form = Document::Form;

static_assert(Block::kSpareBytes >= simdjson::SIMDJSON_PADDING);

class Flaw : public Error {
 public:
  explicit Flaw(Message reason) : Error(ErrorKind::kBadValue, std::move(reason)) {}
};

Message Describe(simdjson::error_code error) {
  switch (error) {
    case simdjson::UNESCAPED_CHARS:
      return Message("json_file.control_character", "a string holds a line end, a tab or another control character");
    case simdjson::UNCLOSED_STRING: return Message("json_file.open_string", "a string is never closed");
    case simdjson::STRING_ERROR:
      return Message("json_file.bad_escape", "a string has a backslash that starts no escape, or half of a character");
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
      return Message("json_file.open_bracket", "it does not end with the bracket that closes it");
    case simdjson::TRAILING_CONTENT: return Message("json_file.trailing_content", "more follows the value");
    default:
      return Message("json_file.bad_punctuation",
                     "a comma, colon, bracket or double quote is missing or extra, or there is a comment");
  }
}

void RefuseRepeatedKeys(const Document& map) {
  std::vector<std::string_view> keys;
  keys.reserve(map.items.size());
  for (const Document& item : map.items) keys.emplace_back(item.key);
  std::ranges::sort(keys);
  if (const auto repeat = std::ranges::adjacent_find(keys); repeat != keys.end())
    throw Flaw(Message("json_file.repeated_key",
                       "The key {key} is repeated in one object, so one of its values would be lost.",
                       Excerpt(*repeat)));
}

void SetBare(std::string_view word, Document& out) {
  if (IsJsonNumber(word) || word == "NaN" || word == "Infinity" || word == "-Infinity") {
    out.form = Form::kNumber;
  } else if (word == "true" || word == "false") {
    out.form = Form::kBoolean;
  } else if (word == "null") {
    out.form = Form::kNull;
  } else {
    throw Flaw(Message("json_file.bare_word",
                       "This is not valid JSON: {word} stands where a value must. Text needs double quotes, and no "
                       "comma may come before a closing bracket.",
                       Excerpt(word)));
  }
  out.text = word;
}

}  // namespace

// A document is filled over the one before, since records mostly have the same keys.
class Parser::Walker {
 public:
  void Read(std::string_view text, Document& out) {
    value_count_ = 0;
    // The library has other functions for a scalar that stands alone.
    const bool is_scalar = !text.starts_with('{') && !text.starts_with('[');
    if (is_scalar) {
      wrapped_ = Block::Of(fmt::format("[{}]", text), ' ');
      text = wrapped_.text();
    }
    ondemand::document document = parser_.iterate(text, text.size() + Block::kSpareBytes);
    Fill(document.get_value(), out, 1);
    if (!document.at_end() || (is_scalar && out.items.size() != 1))
      throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
    if (is_scalar) out = Document(out.items[0]);
  }

 private:
  void Fill(ondemand::value value, Document& out, int depth) {
    if (++value_count_ > kMostValues) {
      throw Flaw(Message("json_file.too_many_values",
                         "The record has more values than the limit of {limit, number}. If it holds a list of the "
                         "rows, name that in 'records'.",
                         kMostValues));
    }
    const std::string_view token = value.raw_json_token();
    if (token.starts_with('{') || token.starts_with('[')) {
      if (depth > kMostDepth)
        throw Flaw(
            Message("json_file.too_deep", "The record is nested more than the limit of {limit} deep.", kMostDepth));
      token.starts_with('{') ? FillMap(value.get_object(), out, depth) : FillList(value.get_array(), out, depth);
      return;
    }
    out.items.clear();
    if (token.starts_with('"')) {
      out.form = Form::kText;
      out.text = value.get_string().value();
    } else {
      SetBare(Trim(token), out);
    }
  }

  void FillList(ondemand::array array, Document& out, int depth) {
    if (std::exchange(out.form, Form::kList) != Form::kList) out.items.clear();
    std::size_t count = 0;
    for (auto item : array) {
      if (count == out.items.size()) out.items.emplace_back();
      Fill(item.value(), out.items[count++], depth + 1);
    }
    out.items.resize(count);
  }

  void FillMap(ondemand::object object, Document& out, int depth) {
    if (std::exchange(out.form, Form::kMap) != Form::kMap) out.items.clear();
    std::size_t count = 0;
    bool has_new_keys = false;
    for (auto field : object) {
      const std::string_view key = field.unescaped_key();
      if (count == out.items.size() || out.items[count].key != key) {
        if (count == out.items.size()) out.items.emplace_back();
        out.items[count].key = key;
        has_new_keys = true;
      }
      Fill(field.value(), out.items[count++], depth + 1);
    }
    out.items.resize(count);
    if (has_new_keys) RefuseRepeatedKeys(out);
  }

  ondemand::parser parser_;
  Block wrapped_;
  std::size_t value_count_ = 0;
};

Parser::Parser() : walker_(std::make_unique<Walker>()) {}

Parser::~Parser() = default;

Document* Parser::Parse(std::string_view text) {
  try {
    walker_->Read(text, document_);
    return &document_;
  } catch (const Flaw& flaw) {
    flaw_ = flaw.message();
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::MEMALLOC) throw std::bad_alloc();
    flaw_ = Message("json_file.not_valid", "This is not valid JSON: {message}.", Describe(error.error()));
  }
  document_ = {};
  return nullptr;
}

struct StringReader::Library {
  ondemand::parser parser;
};

StringReader::StringReader() : library_(std::make_unique<Library>()) {
  if (library_->parser.allocate(Block::kSpareBytes) != simdjson::SUCCESS) throw std::bad_alloc();
}

StringReader::~StringReader() = default;

void StringReader::Start(std::size_t record_bytes) {
  if (texts_.size() < record_bytes + Block::kSpareBytes) texts_.resize(record_bytes + Block::kSpareBytes);
  used_ = 0;
}

bool StringReader::Read(const char* first, std::string_view& text) {
  auto* room = reinterpret_cast<std::uint8_t*>(&texts_[used_]);
  const ondemand::raw_json_string string(reinterpret_cast<const std::uint8_t*>(first));
  if (library_->parser.unescape(string, room).get(text) != simdjson::SUCCESS) return false;
  used_ += text.size();
  return true;
}

}  // namespace millrace::json
