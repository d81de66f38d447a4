#include "formats/json/usual_records.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/json_text.h"
#include "base/sparse.h"

namespace millrace::json {
namespace {

// The first quote, backslash or control character. A block ends in newlines, so there is one.
[[gnu::always_inline]] inline const char* EndOfPlainText(const char* at) {
  static_assert(std::endian::native == std::endian::little);
  using Bytes [[gnu::vector_size(16)]] = unsigned char;
  using Words [[gnu::vector_size(16)]] = std::uint64_t;
  for (Bytes bytes{};; at += sizeof bytes) {
    std::memcpy(&bytes, at, sizeof bytes);
    const auto marks = reinterpret_cast<Words>((bytes == '"') | (bytes == '\\') | (bytes < ' '));
    if (marks[0] != 0) return at + (std::countr_zero(marks[0]) / 8);
    if (marks[1] != 0) return at + 8 + (std::countr_zero(marks[1]) / 8);
  }
}

// Both texts go on for a word after `size`, which is not 0.
[[gnu::always_inline]] inline bool StartsWith(const char* text, const std::string& start, std::size_t size) {
  for (std::size_t at = 0;; at += sizeof(std::uint64_t)) {
    std::uint64_t found = 0;
    std::uint64_t wanted = 0;
    std::memcpy(&found, text + at, sizeof found);
    std::memcpy(&wanted, &start[at], sizeof wanted);
    if (size - at <= sizeof found) return ((found ^ wanted) << (8 * (sizeof found - (size - at)))) == 0;
    if (found != wanted) return false;
  }
}

[[gnu::always_inline]] inline bool TakeWord(std::string_view word, const char*& at) {
  if (std::memcmp(at, word.data(), word.size()) != 0) return false;
  at += word.size();
  return true;
}

bool TakeByte(char byte, const char*& at) {
  if (*at != byte) return false;
  ++at;
  return true;
}

}  // namespace

UsualRecords::UsualRecords(const Schema& fields, const std::vector<bool>& is_declared, bool measures)
    : measures_(measures), tokens_(1), starts_(fields.size()) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    fields_.push_back(ShapeOf(fields[i].type, fields[i].name));
    fields_.back().takes_any_scalar = is_declared[i];
  }
}

UsualRecords::Shape UsualRecords::ShapeOf(const Type& type, const std::string& name) {
  Shape shape{.kind = IsSparse(type) ? Kind::kJson : type.kind, .whole_digits = kShortDigits, .scale = type.scale};
  AppendJsonString(name, shape.key);
  shape.key_size = shape.key.size();
  shape.key.append(sizeof(std::uint64_t), '\0');
  if (type.kind == Kind::kDecimal) {
    shape.whole_digits = type.WholeDigits();
    shape.decimal_index = decimal_count_++;
  }
  const std::size_t part_count = type.kind == Kind::kStruct ? CountOwnFields(type) : type.children.size();
  for (std::size_t i = 0; i < part_count; ++i)
    shape.parts.push_back(ShapeOf(type.children[i], type.names.empty() ? "" : type.names[i]));
  return shape;
}

[[gnu::always_inline]] inline UsualRecords::Token& UsualRecords::NewToken() {
  if (token_count_ == tokens_.size()) [[unlikely]]
    tokens_.resize(2 * token_count_);
  return tokens_[token_count_++];
}

[[gnu::always_inline]] inline void UsualRecords::SkipSpace(const char*& at) const {
  while (*at <= ' ' && at < end_ && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r')) ++at;
}

// Takes the key and its colon, or else nothing.
[[gnu::always_inline]] inline bool UsualRecords::TakeKey(const Shape& shape, const char*& at) const {
  const std::size_t size = shape.key_size;
  if (end_ - at <= static_cast<std::ptrdiff_t>(size) || !StartsWith(at, shape.key, size)) return false;
  const char* colon = at + size;
  SkipSpace(colon);
  if (*colon != ':') return false;
  at = colon + 1;
  return true;
}

[[gnu::always_inline]] inline bool UsualRecords::TakeText(const char*& at, Token& token) {
  const char* const first = ++at;
  at = EndOfPlainText(at);
  token.form = Document::Form::kText;
  token.is_lent = *at == '"';
  token.text = {first, at};
  if (token.is_lent) return at++ < end_;
  while (*at == '\\' && at < end_) at = EndOfPlainText(at + 2);
  if (*at != '"' || at >= end_) return false;
  ++at;
  return strings_.Read(first, token.text);
}

inline bool UsualRecords::TakeNumber(const Shape& shape, const char*& at, Token& token) {
  const char* const first = at;
  at = token.number.ScanStart({at, end_});
  token.is_plain = at != nullptr && (*at | 0x20) != 'e';
  if (!token.is_plain) {
    at = first + std::strspn(first, "0123456789+-.eE");
    if (at > end_ || !IsJsonNumber({first, at})) return false;
  }
  token.form = Document::Form::kNumber;
  token.text = {first, at};
  if (shape.takes_any_scalar) return true;
  if (measures_ && shape.kind == Kind::kDecimal) {
    decimals_.emplace_back(shape.decimal_index, token_count_ - 1);
    return true;
  }
  if (shape.kind == Kind::kDouble) {
    if (token.is_plain && token.number.whole_digits > kShortDigits) return false;
    return (token.is_plain && token.number.ToDouble(token.value)) || TakeOtherDouble(token);
  }
  // A long whole number is a code, also in a column of decimals.
  return token.is_plain && (shape.kind == Kind::kInteger || shape.kind == Kind::kDecimal) &&
         token.number.places <= shape.scale && token.number.whole_digits <= std::min(shape.whole_digits, kShortDigits);
}

bool UsualRecords::TakeOtherDouble(Token& token) {
  const auto value = token.text.find_first_of(".eE") == std::string_view::npos ? std::nullopt : ParseDouble(token.text);
  token.value = value.value_or(0);
  return value.has_value();
}

[[gnu::always_inline]] inline bool UsualRecords::TakeValue(const Shape& shape, const char*& at) {
  SkipSpace(at);
  bool is_taken = false;
  if (*at == '[' || *at == '{') {
    is_taken = !shape.takes_any_scalar && (*at == '[' ? shape.kind == Kind::kList && TakeList(shape, at)
                                                      : shape.kind == Kind::kStruct && TakeObject(shape, at));
  } else if (Token& token = NewToken(); *at == '"') {
    is_taken = (shape.kind == Kind::kText || shape.takes_any_scalar) && TakeText(at, token);
  } else if (*at <= '9') {
    is_taken = TakeNumber(shape, at, token);
  } else if (TakeWord("null", at)) {
    token.form = Document::Form::kNull;
    is_taken = true;
  } else {
    token.form = Document::Form::kBoolean;
    const char* const first = at;
    is_taken =
        (shape.kind == Kind::kBoolean || shape.takes_any_scalar) && (TakeWord("true", at) || TakeWord("false", at));
    token.text = {first, at};
  }
  if (is_taken) SkipSpace(at);
  return is_taken;
}

bool UsualRecords::TakeList(const Shape& shape, const char*& at) {
  const std::size_t own = token_count_;
  NewToken().form = Document::Form::kList;
  SkipSpace(++at);
  std::uint32_t count = 0;
  for (; !TakeByte(']', at); ++count) {
    if (token_count_ >= kMostTokens || (count > 0 && !TakeByte(',', at)) || !TakeValue(shape.parts[0], at))
      return false;
  }
  tokens_[own].count = count;
  return true;
}

bool UsualRecords::TakeObject(const Shape& shape, const char*& at) {
  NewToken().form = Document::Form::kMap;
  char opening = '{';
  for (const Shape& part : shape.parts) {
    if (!TakeByte(std::exchange(opening, ','), at)) return false;
    SkipSpace(at);
    if (!TakeKey(part, at) || !TakeValue(part, at)) return false;
  }
  return TakeByte('}', at);
}

bool UsualRecords::Scan(std::string_view text) {
  const char* at = text.data();
  end_ = at + text.size();
  token_count_ = 1;
  decimals_.clear();
  strings_.Start(text.size());
  if (*at != '{') return false;
  SkipSpace(++at);
  bool has_ended = false;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    starts_[i] = 0;
    if (has_ended || !TakeKey(fields_[i], at)) continue;
    starts_[i] = token_count_;
    if (!TakeValue(fields_[i], at)) return false;
    has_ended = !TakeByte(',', at);
    SkipSpace(at);
  }
  return has_ended && *at == '}' && at + 1 == end_;
}

// Returns the token after the value's last.
const UsualRecords::Token* UsualRecords::SetFrom(const Token* token, Vector& out, std::size_t row) {
  const Token& own = *token++;
  switch (own.form) {
    case Document::Form::kNull: out.SetNull(row); break;
    case Document::Form::kBoolean: out.Set(row, own.text[0] == 't'); break;
    case Document::Form::kText: own.is_lent ? out.LendText(row, own.text) : out.SetText(row, own.text); break;
    case Document::Form::kNumber:
      out.type().kind == Kind::kDouble ? out.Set(row, own.value)
                                       : out.SetExact(row, own.number.Scaled(out.type().scale));
      break;
    case Document::Form::kList:
      for (std::size_t i = 0, first = out.AddElements(row, own.count).first; i < own.count; ++i)
        token = SetFrom(token, out.child(), first + i);
      break;
    case Document::Form::kMap:
      for (std::size_t i = 0; i < out.type().children.size(); ++i) token = SetFrom(token, out.child(i), row);
  }
  return token;
}

void UsualRecords::Measure(std::vector<TypeGuess>& lengths) const {
  lengths.resize(decimal_count_);
  for (const auto& [decimal, index] : decimals_) {
    const Token& token = tokens_[index];
    token.is_plain ? lengths[decimal].AddLength(token.number) : lengths[decimal].AddLength(token.text);
  }
}

}  // namespace millrace::json
