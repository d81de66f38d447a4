#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/sqlite.h"
#include "base/type.h"
#include "base/type_guess.h"

// SQLite's types and ours. docs/types.md has the same map as a table.
namespace millrace::sqlite {

inline constexpr const char* kSystem = "sqlite";

// The declared type of a date column that takes times too, since it was inferred.
inline constexpr const char* kInferredDate = "DATE TIMESTAMP";

// A decimal of up to so many digits is read back unchanged from its nearest double. Its digits lie under the limit.
inline constexpr int kExactDigits = 15;
inline constexpr std::int64_t kExactLimit = 1'000'000'000'000'000;

// What SQLite itself does to a value on its way into a column with this declared type.
enum class Affinity : std::uint8_t { kNone, kText, kNumeric, kInteger, kReal };
Affinity AffinityOf(std::string_view declared);

// The type that a declaration suggests. It is kNull if that suggests none, and kNumeric for any number.
Type IntendedType(std::string_view declared);

// The declared type to create for a column.
std::string TypeToCreate(const Type& type, bool inferred);

// Whether the text is a UUID in the one spelling that Millrace writes.
bool IsUsualUuid(std::string_view text);

// Returns the text of a value that is not NULL. The text may lie in `buffer`.
std::string_view Spell(const Statement& row, int column, std::string& buffer);

// Finds a column's type from the values that it holds. The declared type counts only if every value agrees with it.
class ColumnSurvey {
 public:
  explicit ColumnSurvey(std::string_view declared) : intended_(IntendedType(declared)) {}

  void Add(const Statement& row, int column);
  Type type() const;
  bool IsEmpty() const { return !has_integer_ && !has_real_ && !has_text_ && !has_blob_; }
  // Whether the type rests on the values' digits, and not just on their kind.
  bool IsInferred() const;

 private:
  bool Agrees(std::string_view text, Storage storage) const;

  Type intended_;
  bool has_integer_ = false;
  bool has_real_ = false;
  bool has_text_ = false;
  bool has_blob_ = false;
  bool agrees_ = true;
  bool fits_double_ = true;
  TypeGuess spellings_;
};

}  // namespace millrace::sqlite
