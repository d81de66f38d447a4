#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/json/parser.h"
#include "formats/path_columns.h"
#include "formats/records.h"
#include "formats/table/file_guesses.h"
#include "formats/table/rows.h"

namespace millrace::json {

// The records of an input's files, and how their values become columns.
struct RecordSet {
  // The ordinal of a key's column.
  std::optional<std::size_t> Find(const std::string& key) const {
    const auto found = ordinals.find(key);
    return found == ordinals.end() ? std::nullopt : std::optional(found->second);
  }
  // Whether UsualRecords reads records as a RecordParser does.
  bool HasUsualRecords() const { return has_objects.value_or(false) && null_values.empty() && !survey.keys().empty(); }

  std::vector<FileTable> tables;
  std::vector<std::string> null_values;
  Notation notation;
  // Whether the records are objects, as the first one is. Other records have one column, `value`.
  std::optional<bool> has_objects;
  RecordSurvey survey;
  Schema schema;  // The survey's fields under their final names and types, then those of `paths`.
  PathColumns paths;
  std::unordered_map<std::string, std::size_t> ordinals;
  Verdicts verdicts;  // The verdicts on the fields that are declared a number or a date.
  std::vector<std::optional<std::size_t>> verdict_indexes;  // For each field, its index in `verdicts`.
  std::vector<bool> is_declared;                            // For each field.
  bool is_settled = false;
};

// Gives records as maps, with `null_values` applied. For one thread.
class RecordParser {
 public:
  explicit RecordParser(const RecordSet& set) : set_(set) {}

  // Parses one record, and gives null if it is bad. The map lasts until the next call.
  const Document* Parse(std::string_view text);
  const Message& flaw() const { return flaw_; }

 private:
  const RecordSet& set_;
  Parser parser_;
  Document wrapper_{.form = Document::Form::kMap};
  Message flaw_;
};

// A scalar as a cell, for the code that reads the cells of tables.
inline Cell CellOf(const Document& value) {
  return {value.text, value.form == Document::Form::kNumber ? CellKind::kNumber : CellKind::kText};
}

// Makes one thread's reader. Every argument except `columns` must outlive it.
std::unique_ptr<Reader> NewRecordReader(const RecordSet& set, TablePass& pass, const std::vector<std::size_t>& columns,
                                        const TimeZone& zone);

}  // namespace millrace::json
