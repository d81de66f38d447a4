#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/packed.h"

namespace millrace {

// A row has no more fields than this, and a struct that would is JSON.
inline constexpr std::size_t kMostFields = 4096;

// Finds the type that holds every one of some packed values exactly.
class TypeSurvey {
 public:
  // What a mix of kinds becomes, such as of numbers and texts. Inside a list or struct it is never text.
  enum class Mixed : std::uint8_t { kText, kJson, kExtendedJson };

  void Add(Packed value);
  // As if it had met values that need this type.
  void AddType(const Type& type);
  // Fields that only `later` has come last.
  void Merge(const TypeSurvey& later);

  bool IsEmpty() const { return seen_ == 0; }
  bool Holds(const Type& type) const;
  // Takes `hint`, or its parts, wherever it holds. It may be null.
  Type Resolve(const Type* hint, Mixed mixed) const;
  // For the numbers alone.
  Type NumberType() const;

  // Of the structs, in the order in which they first appear.
  const std::vector<std::string>& names() const { return names_; }
  const TypeSurvey& field(std::size_t index) const { return fields_[index]; }

 private:
  template <typename... Tags>
  bool HasOnly(Tags... tags) const {
    return (seen_ & ~((1U << static_cast<unsigned>(tags)) | ...)) == 0;
  }
  bool Has(Tag tag) const { return ((seen_ >> static_cast<unsigned>(tag)) & 1U) != 0; }
  bool HasOnlyNumbers() const { return HasOnly(Tag::kInteger, Tag::kDecimal, Tag::kDouble, Tag::kNumeric); }
  bool FitsDouble() const;
  bool IsStruct() const;
  // Whether some struct lacks a key that another has.
  bool HasDifferingKeys() const;
  void AddDigits(Int128 digits, int scale);
  void AddStruct(Packed value);
  // `guess` is where it is likely to be. Past kMostFields, all names share one place.
  std::size_t PlaceOf(std::string_view name, std::size_t guess);

  unsigned seen_ = 0;
  int whole_digits_ = 0;
  int scale_ = 0;
  bool has_long_integer_ = false;  // That no double holds.
  std::size_t length_ = 0;
  std::size_t struct_count_ = 0;
  std::size_t holder_count_ = 0;  // Of a field: the structs that have its key.
  std::vector<TypeSurvey> element_;
  std::vector<std::string> names_;
  std::vector<TypeSurvey> fields_;
  std::map<std::string, std::size_t, std::less<>> places_;
};

// A type that holds the values of both, as a survey of them all would find it. Fields keep the order of `earlier`.
Type Accommodate(const Type& earlier, const Type& later, TypeSurvey::Mixed mixed);

}  // namespace millrace
