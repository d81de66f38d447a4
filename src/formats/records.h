#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/batch.h"
#include "base/calendar.h"
#include "base/document.h"
#include "base/type_guess.h"

// Rows from documents, typed as in a JSON file: numbers follow the rules of text files, and strings stay text.
namespace millrace {

// Finds the columns and types that hold some maps. The order of the maps matters only to the order of the keys.
class RecordSurvey {
 public:
  // A column whose values have more fields and lists than this between them is `json`, and so is what lies deeper.
  static constexpr std::size_t kMostParts = 500;
  static constexpr int kMostDepth = 16;

  void Add(const Document& record) { AddItems(record, 0); }

  // The maps' keys, in the order in which they first appear.
  const std::vector<std::string>& keys() const { return keys_; }
  // A column for each key.
  Schema Fields() const;

  // Whether the key's values have long fractions at any depth, as TypeGuess means it.
  bool HasLongFractions(std::size_t key) const;
  // Merges `lengths` into the decimals of the columns, at any depth and in their order.
  void WidenDecimals(std::span<const TypeGuess> lengths);

 private:
  void WidenDecimals(const Type& type, std::span<const TypeGuess>& lengths);
  void AddValue(const Document& value, int depth);
  void AddItems(const Document& value, int depth);
  Type type(bool is_column) const;

  bool has_scalar_ = false;
  bool has_bare_ = false;  // A number or a boolean has been seen.
  bool has_list_ = false;
  bool has_map_ = false;
  std::size_t part_count_ = 0;  // The count of fields and lists at any depth.
  std::size_t map_count_ = 0;
  std::size_t holder_count_ = 0;  // For a part, the count of maps that have its key.
  TypeGuess scalars_;
  std::vector<std::string> keys_;  // A list's items all have the empty key.
  std::map<std::string, std::size_t> ordinals_;
  std::vector<RecordSurvey> parts_;
};

Schema InferRecordSchema(std::span<const Document> records);

// Sets the row to `value`, or to NULL if that is null. Returns false, as base/convert.h does, if it does not convert.
bool SetFromDocument(const Document* value, Vector& out, std::size_t row, const TimeZone& zone);

// A scalar's spelling, and JSON for anything else.
std::string DocumentText(const Document& value);

}  // namespace millrace
