#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/document.h"
#include "base/message.h"

namespace millrace::json {

inline constexpr int kMostDepth = 100;
inline constexpr std::size_t kMostValues = 2'000'000;

// Turns records into documents, one after another. Beyond JSON it takes NaN and Infinity, as Python writes them. For
// one thread.
class Parser {
 public:
  Parser();
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser();

  // Parses `text`, which must lie in a Block. Gives null if it is not one valid value. The document lasts until the
  // next call, and the caller may change its scalars.
  Document* Parse(std::string_view text);
  // Why the latest call gave null.
  const Message& flaw() const { return flaw_; }

 private:
  class Walker;
  std::unique_ptr<Walker> walker_;
  Document document_;
  Message flaw_;
};

// Reads strings that have escapes. For one thread.
class StringReader {
 public:
  StringReader();
  StringReader(const StringReader&) = delete;
  StringReader& operator=(const StringReader&) = delete;
  ~StringReader();

  // Ends the life of the texts so far, and makes room for those of a record of that size.
  void Start(std::size_t record_bytes);
  // `first` follows the opening quote of a string that lies in a Block, and is closed. Returns false for a bad escape.
  bool Read(const char* first, std::string_view& text);

 private:
  struct Library;
  std::unique_ptr<Library> library_;
  std::string texts_;
  std::size_t used_ = 0;
};

}  // namespace millrace::json
