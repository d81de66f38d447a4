#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

enum class Kind : std::uint8_t {
  kText,
  kInteger,
  kDecimal,
  kDouble,
  kNumeric,  // A number with any count of digits, held as its text.
  kBoolean,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kJson,
  kBinary,
  kUuid,
  kList,
  kStruct,
  kNull,  // No value has been seen, so it fits any type. Held and shown as text.
};

inline constexpr int kMaxPrecision = 38;
constexpr int kDoubleDigits = 15;  // That a double always holds.
inline constexpr int kIntegerDigits = 19;

// What a text or a JSON value stands for, where a store would write or compare it differently. A padded text is that of
// a `char(n)` column: spaces fill it to its length, and do not count in a comparison.
enum class Flavour : std::uint8_t { kPlain, kObjectId, kExtendedJson, kPadded };

struct Type {
  Kind kind = Kind::kText;
  int precision = 0;               // Of a decimal.
  int scale = 0;                   // Of a decimal.
  int length = 0;                  // Of text, in characters; 0 for no limit.
  std::vector<Type> children;      // A list's element, or a struct's fields.
  std::vector<std::string> names;  // Of a struct's fields.
  Flavour flavour = Flavour::kPlain;

  static Type Decimal(int precision, int scale) { return {Kind::kDecimal, precision, scale}; }
  static Type Text(int length) { return {.length = length}; }
  static Type Padded(int length) { return {.length = length, .flavour = Flavour::kPadded}; }
  static Type ObjectId() { return {.length = 24, .flavour = Flavour::kObjectId}; }
  static Type List(const Type& element) { return {.kind = Kind::kList, .children = {element}}; }

  bool IsExactNumber() const { return kind == Kind::kInteger || kind == Kind::kDecimal; }
  bool IsNumber() const { return IsExactNumber() || kind == Kind::kDouble || kind == Kind::kNumeric; }
  bool HasDate() const { return kind == Kind::kDate || kind == Kind::kTimestamp || kind == Kind::kTimestampTz; }
  bool IsPadded() const { return flavour == Flavour::kPadded; }
  bool IsNested() const { return kind == Kind::kList || kind == Kind::kStruct; }
  // Digits before the point of an exact number.
  int WholeDigits() const { return kind == Kind::kInteger ? kIntegerDigits : precision - scale; }

  bool operator==(const Type&) const = default;
};

// The name in flows and in `millrace schema --json`.
std::string TypeName(const Type& type);
// The same, with the tag of numeric text and the insides of nested types.
std::string DescribeType(const Type& type);
// Nothing for a name that a flow cannot declare.
std::optional<Type> ParseTypeName(std::string_view name);
std::vector<std::string> DeclarableTypeNames();

// The narrowest type that holds every value of both; text when nothing else does.
Type Widen(const Type& a, const Type& b);
// The decimal for the product of two exact numbers, or else their sum. Nothing if it needs too many places.
std::optional<Type> DecimalResult(const Type& a, const Type& b, bool is_product);

// Whether values of the two types are the same kind of thing, such as two numbers.
bool SameFamily(const Type& a, const Type& b);

// The column's type in the system that it was read from, so that the same system can create it again.
struct NativeType {
  std::string system;
  std::string name;
  bool operator==(const NativeType&) const = default;
};

// A column's place in an index that a new table is to get, if it has all of that index's columns.
struct IndexPart {
  std::string index;
  std::size_t place = 0;
  std::size_t count = 0;
  bool descends = false;

  bool operator==(const IndexPart&) const = default;
};

struct Column {
  std::string name;
  Type type;
  bool inferred = false;  // The type was guessed from values, so tomorrow's may need more room.
  NativeType native;
  bool not_null = false;  // Its source declares it so.
  int key_part = 0;       // Its place in the primary key, from 1, while the rows are still unique by that.
  std::vector<IndexPart> indexes;
  std::string repeated_by;  // The node that has copied its values into several rows, if any.
  std::string comment;      // Its source's.

  bool operator==(const Column&) const = default;
};

using Schema = std::vector<Column>;

std::vector<std::string> ColumnNames(const Schema& schema);
// The places of its parts, in order.
std::vector<std::size_t> PrimaryKey(const Schema& schema);

// The one with that name, or else the only one that differs from it just in letter case.
std::optional<std::size_t> FindName(const std::vector<std::string>& names, std::string_view name);
std::optional<std::size_t> FindColumn(const Schema& schema, std::string_view name);

// For each of `names`, its place among `targets`. No target is given to two names.
std::vector<std::optional<std::size_t>> MatchNames(const std::vector<std::string>& names,
                                                   const std::vector<std::string>& targets);

// "No column 'x'.", with a suggestion.
std::string NoSuchColumn(const Schema& schema, std::string_view name);

// Whether these are the columns of an input with nothing in it: one with no type, in place of the real ones.
inline bool IsBlank(const Schema& schema) { return schema.size() == 1 && schema[0].type.kind == Kind::kNull; }

// A struct needs fields, with names that differ in more than case, and that C strings hold.
bool CanNameFields(const std::vector<std::string>& names);

}  // namespace millrace
