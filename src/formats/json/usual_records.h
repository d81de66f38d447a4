#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/batch.h"
#include "base/plain_number.h"
#include "base/type_guess.h"
#include "formats/json/parser.h"

namespace millrace::json {

// A fast path for records that programs write: those with the known keys in the known order, whose values need no
// other types than the known ones. It builds no document. Any other record, valid or not, is left to the Parser. For
// one thread.
class UsualRecords {
 public:
  // One scalar, or the start of a list or an object, whose values follow it.
  struct Token {
    Document::Form form = Document::Form::kNull;
    bool is_lent = true;      // The text lies in the record, and not in this object.
    bool is_plain = false;    // The text is `number`.
    std::uint32_t count = 0;  // Of a list's items.
    std::string_view text;
    PlainNumber number;
    double value = 0;  // Set where the type is a double.
  };

  // `fields` has the keys and their surveyed types. Of those that `is_declared` marks, any scalar is taken. While
  // `measures` is true, so is any number where the type is a decimal.
  UsualRecords(const Schema& fields, const std::vector<bool>& is_declared, bool measures = false);

  // Returns false unless the record is a usual one. `text` must lie in a Block.
  bool Scan(std::string_view text);

  // The latest record's value for a field.
  const Token& ValueOf(std::size_t field) const { return tokens_[starts_[field]]; }
  // Sets the row to that value. `out` has the surveyed type, and may be lent the record's text.
  void Set(std::size_t field, Vector& out, std::size_t row) const { SetFrom(&ValueOf(field), out, row); }
  // Adds the latest record's numbers to `lengths`, which has one guess for each decimal at any depth, in their order.
  void Measure(std::vector<TypeGuess>& lengths) const;

 private:
  struct Shape {
    Kind kind = Kind::kNull;
    bool takes_any_scalar = false;
    int whole_digits = 0;
    int scale = 0;
    std::size_t decimal_index = 0;
    std::string key;  // As JSON spells it, and then a spare word.
    std::size_t key_size = 0;
    std::vector<Shape> parts;
  };

  static constexpr std::size_t kMostTokens = 100'000;

  Shape ShapeOf(const Type& type, const std::string& name);
  Token& NewToken();
  bool TakeKey(const Shape& shape, const char*& at) const;
  bool TakeValue(const Shape& shape, const char*& at);
  bool TakeText(const char*& at, Token& token);
  bool TakeNumber(const Shape& shape, const char*& at, Token& token);
  static bool TakeOtherDouble(Token& token);
  bool TakeList(const Shape& shape, const char*& at);
  bool TakeObject(const Shape& shape, const char*& at);
  void SkipSpace(const char*& at) const;
  static const Token* SetFrom(const Token* token, Vector& out, std::size_t row);

  bool measures_;
  std::size_t decimal_count_ = 0;
  std::vector<Shape> fields_;
  const char* end_ = nullptr;
  std::vector<Token> tokens_;  // The first is a NULL, for absent keys.
  std::size_t token_count_ = 1;
  std::vector<std::size_t> starts_;                            // Each field's first token.
  std::vector<std::pair<std::size_t, std::size_t>> decimals_;  // The index of a decimal, and its token.
  StringReader strings_;
};

}  // namespace millrace::json
