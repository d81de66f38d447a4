#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/batch.h"

namespace millrace {

// Spells rows in a text format.
class RowEncoder {
 public:
  virtual ~RowEncoder() = default;
  // What comes before the rows.
  virtual void Begin(const Schema& schema, std::string& out) = 0;
  virtual void Append(const Batch& batch, std::string& out) = 0;
  // What comes after them.
  virtual void End(std::string& /*out*/) {}
  // Of the rows so far.
  virtual std::vector<std::string> Warnings() const { return {}; }
};

struct CsvStyle {
  char delimiter = ',';
  char quote = '"';
  char decimal_mark = '.';
  bool has_header = true;
  bool escapes_formulas = true;
  // Blank lines at the end are not rows, so a last row of one NULL ends in a return in place of the line feed.
  bool marks_last_null = false;
};

// NULL is a bare empty field, and the empty text is "".
std::unique_ptr<RowEncoder> CsvEncoder(const CsvStyle& style);

// One object per line, with keys in column order.
std::unique_ptr<RowEncoder> JsonLinesEncoder();
// The same objects, in one array.
std::unique_ptr<RowEncoder> JsonArrayEncoder();

}  // namespace millrace
