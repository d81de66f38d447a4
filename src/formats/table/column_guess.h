#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "base/type_guess.h"
#include "formats/table/grid.h"
#include "formats/table/notation.h"

namespace millrace {

// A way to read a column's texts. Where several conventions fit and agree, the first is taken.
enum class Convention : std::uint8_t { kDateFormat, kPoint, kComma, kDayFirst, kMonthFirst, kWord };
inline constexpr std::array kConventions{Convention::kDateFormat, Convention::kPoint,      Convention::kComma,
                                         Convention::kDayFirst,   Convention::kMonthFirst, Convention::kWord};

// The cell's value in the spelling of base/convert.h, if the convention fits it. That may point into `buffer`.
std::optional<std::string_view> Respell(const Cell& cell, Convention convention, const Notation& notation,
                                        std::string& buffer);

// Whether a column of such numbers is as likely to hold codes: "123 456", "(1)", "10.100.200.100".
bool MayBeCode(std::string_view text);

// The type that a column's cells have been found to have, and the convention by which they are read.
struct Verdict {
  Type type;
  Convention convention = Convention::kWord;
  // A convention that fits as well, so that a value on which the two differ is ambiguous.
  std::optional<Convention> rival;
  // If the type is declared, the conventions that further cells could make the better choice.
  std::vector<Convention> others;
  bool trusts_point = false;       // A plain number such as 1.234 is not ambiguous.
  std::optional<TypeGuess> guess;  // There is no guess if the type is declared.
  bool is_ambiguous = false;       // The rival reads some value differently, and nothing says which reading is meant.
  bool allows_codes = true;        // See MayBeCode.
  bool is_open = false;            // Further cells could change the verdict without failing to be read under it.
  Message advice;                  // Why the column is text, if the user may want to know.
};

// Finds the one convention that fits a column, and its type. The order of the cells does not matter.
class ColumnGuess {
 public:
  // `notation` must outlive this. For a declared type, the convention that fits most cells is taken.
  ColumnGuess(const Notation& notation, std::optional<Type> declared);

  // Adds a cell, which must not be NULL.
  void Add(const Cell& cell);
  void Merge(const ColumnGuess& other);

  // Whether no cell can matter.
  bool IsFixed() const { return live_ == 0 && declared_; }
  // The decimal mark, if the column holds numbers that only one fits.
  std::optional<char> ProvenMark() const;
  // Whether the column holds dates such as 14.03.2025, whose writers mostly use a decimal comma.
  bool HasDottedDates() const;

  // Gives the verdict. `trusts_point` is true unless the file gives a reason to think that 1.234 could be a thousand.
  Verdict Judge(bool trusts_point) const;

  // These serve a column of several files, each with a notation of its own.

  // A number that is equal for guesses that the same conventions fit best.
  unsigned BestConventions() const;
  // This guess as it would be if every convention for its kind of value fitted its cells. Such guesses merge into that
  // of the whole column.
  ColumnGuess Unified(bool trusts_point) const;
  // How to read these cells as values of the whole column.
  Verdict JudgeAsPartOf(const Verdict& whole, bool trusts_point) const;

 private:
  struct Tally {
    TypeGuess guess;
    std::int64_t fit_count = 0;
    std::string first_miss;
  };

  static unsigned Bit(Convention convention) { return 1U << static_cast<unsigned>(convention); }
  Tally& TallyOf(Convention convention) { return tallies_[static_cast<std::size_t>(convention)]; }
  const Tally& TallyOf(Convention convention) const { return tallies_[static_cast<std::size_t>(convention)]; }

  bool AddUsual(const Cell& cell);
  bool AddUsualNumber(const Cell& cell);
  void AddAny(const Cell& cell);
  void TryConventions(const Cell& cell);
  Verdict Choose(unsigned among, bool trusts_point) const;
  void InferType(Verdict& verdict) const;
  void Count(const Cell& cell, Convention convention, const TypeGuess* value);
  void NoteNumber(std::string_view text);
  Message WhyText(const Verdict& verdict) const;
  Message WhyNoConventionFits(Convention best) const;

  const Notation* notation_;
  std::optional<Type> declared_;
  unsigned allowed_ = 0;  // A bit for each convention.
  unsigned live_ = 0;     // The conventions that are still worth trying.
  std::array<Tally, kConventions.size()> tallies_;
  std::int64_t count_ = 0;
  std::string first_;
  std::string ambiguous_;  // A value on which two conventions differ.
  std::string code_;       // A value that may be a code.
  bool has_blank_ = false;
  bool has_marks_ = false;       // Some number has a mark, and is no code.
  bool has_comma_ = false;       // Some number has a comma.
  bool has_units_ = false;       // Some number has a unit that the flow names.
  bool is_stored_text_ = true;   // Every cell is typed as text.
  bool has_short_years_ = true;  // Every cell has a year of two digits.
  std::array<std::string, 2> buffers_;
};

// The warning that gives a verdict's `advice`.
Message ReadAsText(const std::string& column, const Message& advice);

// "'03/04/2024' may have the day or the month first.", and the setting that says which.
Message DescribeAmbiguity(std::string_view text, Convention convention);

}  // namespace millrace
