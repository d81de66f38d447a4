#pragma once

#include <string_view>

#include "base/batch.h"
#include "base/calendar.h"
#include "base/type_guess.h"

namespace millrace {

// Turns the texts of one column of a file into values, and checks in the same pass that a guessed type still holds.
class TextColumn {
 public:
  // `guess` is null for a type that the flow declares. It and `zone` must outlive this.
  TextColumn(const Type& type, const TypeGuess* guess, const TimeZone& zone);

  // False if the text does not convert, or does not fit the guess. Text is lent to `out`, not copied.
  bool Set(std::string_view text, Vector& out, std::size_t row) const {
    switch (path_) {
      case Path::kText: out.LendText(row, text); return true;
      case Path::kNumber: return SetPlainNumber(text, out, row) || SetAnyValue(text, out, row);
      case Path::kMoment: return SetPlainMoment(text, out, row) || SetAnyValue(text, out, row);
      case Path::kOther: break;
    }
    return SetAnyValue(text, out, row);
  }

 private:
  enum class Path : std::uint8_t { kText, kNumber, kMoment, kOther };

  // These two are shortcuts: they take only usual spellings that cannot change a guess.
  bool SetPlainNumber(std::string_view text, Vector& out, std::size_t row) const;
  bool SetPlainMoment(std::string_view text, Vector& out, std::size_t row) const;
  bool SetAnyValue(std::string_view text, Vector& out, std::size_t row) const;

  Type type_;
  const TypeGuess* guess_;
  const TimeZone* zone_;
  Path path_ = Path::kOther;
  int most_whole_digits_ = 0;
};

}  // namespace millrace
