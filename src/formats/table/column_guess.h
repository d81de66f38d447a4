#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "base/type_guess.h"
#include "formats/table/grid.h"
#include "formats/table/notation.h"

namespace millrace {

// A way to take a column's texts. Where several fit and agree, the first is taken.
enum class Convention : std::uint8_t { kDateFormat, kPoint, kComma, kDayFirst, kMonthFirst, kWord };
inline constexpr std::array kConventions{Convention::kDateFormat, Convention::kPoint,      Convention::kComma,
                                         Convention::kDayFirst,   Convention::kMonthFirst, Convention::kWord};

// The cell's value in the spelling of base/convert.h, if the convention fits it. That may point into `buffer`.
std::optional<std::string_view> Respell(const Cell& cell, Convention convention, const Notation& notation,
                                        std::string& buffer);

// Whether a column of such numbers is as likely to hold codes: "123 456", "(1)", "10.100.200.100".
bool MayBeCode(std::string_view text);

// What a column's cells come to.
struct Verdict {
  Type type;
  Convention convention = Convention::kWord;
  std::optional<Convention> rival;  // One that fits as well, so that a value on which they differ is ambiguous.
  std::vector<Convention> others;   // Those that more cells could put in its place, if the type is declared.
  bool trusts_point = false;        // A plain number such as 1.234 is not ambiguous.
  std::optional<TypeGuess> guess;   // None if the type is declared.
  bool is_ambiguous = false;        // On some value the rival differs, and nothing says which is meant.
  bool allows_codes = true;         // See MayBeCode.
  bool is_open = false;             // More cells could change it, and reading them as it says would not show that.
  std::string advice;               // Why it is text, if the user may want to know.
};

// Finds the one convention that fits a column, and its type. The order of the cells does not matter.
class ColumnGuess {
 public:
  // `notation` must outlive this. For a declared type, the convention that fits most cells is taken.
  ColumnGuess(const Notation& notation, std::optional<Type> declared);

  // A cell that is not NULL.
  void Add(const Cell& cell);
  void Merge(const ColumnGuess& other);

  // Whether no cell can matter.
  bool IsFixed() const { return live_ == 0 && declared_; }
  // The decimal mark, if the column holds numbers that only one fits.
  std::optional<char> ProvenMark() const;
  // Whether it holds dates such as 14.03.2025, whose writers mostly use a decimal comma.
  bool HasDottedDates() const;

  // `trusts_point` unless the file gives a reason to think that 1.234 could be a thousand.
  Verdict Judge(bool trusts_point) const;

  // These serve a column of several files, each with a notation of its own.

  // Equal for guesses that the same conventions fit best.
  unsigned BestConventions() const;
  // As if the cells were written so that every way to write their kind of value fits them. Such guesses merge into that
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

  void TryConventions(const Cell& cell);
  Verdict Choose(unsigned among, bool trusts_point) const;
  void InferType(Verdict& verdict) const;
  void Count(const Cell& cell, Convention convention, const TypeGuess* value);
  void NoteNumber(std::string_view text);
  std::string WhyText(const Verdict& verdict) const;
  std::string WhyNoConventionFits(Convention best) const;

  const Notation* notation_;
  std::optional<Type> declared_;
  unsigned allowed_ = 0;  // A bit for each convention.
  unsigned live_ = 0;     // Those still worth trying.
  std::array<Tally, kConventions.size()> tallies_;
  std::int64_t count_ = 0;
  std::string first_;
  std::string ambiguous_;  // A value on which two conventions differ.
  std::string code_;       // One that may be a code.
  bool has_blank_ = false;
  bool has_marks_ = false;       // Some number has a mark, and is no code.
  bool has_comma_ = false;       // Some number has one.
  bool has_units_ = false;       // Some number has one that the flow names.
  bool is_stored_text_ = true;   // Every cell is typed as text.
  bool has_short_years_ = true;  // Every cell has one.
  std::array<std::string, 2> buffers_;
};

// "'03/04/2024' may have the day or the month first.", and the setting that says which.
std::string DescribeAmbiguity(std::string_view text, Convention convention);

}  // namespace millrace
