#pragma once

#include <string>
#include <vector>

#include "base/sqlite.h"
#include "load/column_constraint.h"
#include "sdk/sink.h"
#include "sql/statements.h"

// Loads rows into a SQLite table, and refuses the values that a column's affinity would change.
namespace millrace::sqlite {

// The Millrace type to which values of type `input` are converted for a column with this declared type.
Type TypeTaken(const std::string& declared, const Type& input);

// Returns an objection to the values that a column with this declared type would change.
Objection ObjectionOf(const std::string& declared);

// Inserts each column of `rows`, which has the type taken, into the corresponding one of `columns`. `is_plain` says
// that no trigger sees the rows. The returned load has no transaction.
Load Insert(Database& database, const std::string& table, const std::vector<ColumnDefinition>& columns, bool is_plain,
            const Rel& rows, Evaluator& evaluator);

}  // namespace millrace::sqlite
