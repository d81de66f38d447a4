#pragma once

#include <span>
#include <string>
#include <vector>

#include "sdk/bad_rows.h"
#include "sdk/sink.h"

// The rules, the same for every connector, by which an input goes into a table that exists.
namespace millrace {

// How an input's columns go into a table's.
struct TableFit {
  Schema table;                       // The table's columns once it has been changed.
  std::vector<std::size_t> ordinals;  // For each input column, its ordinal in `table`.
  std::vector<std::size_t> added;     // The ordinals of the columns to add.
  std::vector<std::size_t> widened;   // The ordinals of the columns whose type must grow.

  // Whether the table's column at `ordinal` is added or widened.
  bool Alters(std::size_t ordinal) const;
  // A warning for each change to the table.
  std::vector<Message> Changes() const;
};

// Matches columns by name, adds those that are new, and widens inferred ones. Throws an error that lists each
// input column that cannot go into its match. `target` names the table in that message.
TableFit FitTable(const Schema& input, const Schema& table, const Message& target);

// Whether `input` is a type of exact numbers, some of which `held` has too few digits for.
bool Outgrows(const Type& input, const Type& held);
// Widens the table's columns that take the input's with these `names`, so that they hold the input's types too.
void WidenColumns(const Schema& input, const std::vector<std::string>& names, TableFit& fit);

// Throws an error that lists every way in which the columns' names and families differ.
void ValidateSchema(const Schema& input, const Schema& table, const Message& target);

// `rows` with each column converted exactly to its type in `types`. A bad value fails the run and names its row.
Rel ConvertColumns(const Rel& rows, const std::vector<Type>& types, const std::string& node = "",
                   const std::string& setting = "");

// Throws for names that differ only in letter case, which `system` takes for one name.
void RefuseFoldedNames(const Schema& schema, const Message& system);

// Adds a warning if the load counts fewer rows than were sent.
void WarnOfRowsNotTaken(std::int64_t sent, Load& load);

// The clauses with semicolons between them.
Message JoinClauses(std::span<const Message> clauses);

// Makes a reader's cell NULL, and notes that `text`, in the row with that `number`, is none of its type.
// `advice` is for bytes that are not UTF-8.
void NoteUnreadable(Batch& batch, std::size_t ordinal, std::size_t row, std::string_view text,
                    const std::string& column, std::int64_t number, const Message& advice = {});

}  // namespace millrace
