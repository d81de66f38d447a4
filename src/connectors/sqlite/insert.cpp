#include "connectors/sqlite/insert.h"

#include <cmath>

#include "base/spelling.h"
#include "base/text.h"
#include "connectors/sqlite/type_map.h"
#include "sdk/table_fit.h"

namespace millrace::sqlite {
namespace {

// As a number if it reads back the same. Otherwise as text, unless the column would round that.
bool BindNumber(Statement& insert, int index, std::string_view text, Affinity affinity) {
  const auto number = ScanNumber(text);
  const auto whole = ParseDecimal(text, kIntegerDigits, 0);
  const auto real = ParseDouble(text);
  if (whole && *whole >= INT64_MIN && *whole <= INT64_MAX) {
    insert.Bind(index, static_cast<std::int64_t>(*whole));
  } else if (real &&
             (number ? ScanNumber(fmt::to_string(*real)).value_or(NumberText{}).significand() == number->significand()
                     : std::isinf(*real))) {
    insert.BindReal(index, *real);
  } else {
    insert.Bind(index, text);
    return affinity == Affinity::kNone || !number;
  }
  return true;
}

// A column with a numeric affinity turns text that looks like a number into one.
bool BindText(Statement& insert, int index, std::string_view text, Affinity affinity) {
  insert.Bind(index, text);
  if (affinity == Affinity::kNone || affinity == Affinity::kText || !ScanNumber(text)) return true;
  const auto whole = ParseDecimal(text, kShortDigits, 0);
  const auto real = ParseDouble(text);
  return whole ? std::to_string(static_cast<std::int64_t>(*whole)) == text : real && fmt::to_string(*real) == text;
}

// False for a value that SQLite would change.
bool BindValue(Statement& insert, int index, const Vector& values, std::size_t row, Affinity affinity) {
  if (values.IsNull(row)) {
    insert.BindNull(index);
    return true;
  }
  switch (values.type().kind) {
    case Kind::kInteger: insert.Bind(index, values.Get<std::int64_t>(row)); return true;
    case Kind::kBoolean: insert.Bind(index, std::int64_t{values.Get<bool>(row) ? 1 : 0}); return true;
    case Kind::kBinary: insert.BindBlob(index, values.Text(row)); return true;
    case Kind::kDouble: insert.BindReal(index, values.Get<double>(row)); return !std::isnan(values.Get<double>(row));
    case Kind::kDecimal:
    case Kind::kNumeric: return BindNumber(insert, index, TextOf(values, row), affinity);
    case Kind::kText: return BindText(insert, index, values.Text(row), affinity);
    default: return BindText(insert, index, TextOf(values, row), affinity);
  }
}

}  // namespace

Type TypeTaken(const std::string& declared, const Type& input) {
  const Type intended = IntendedType(declared);
  const bool is_open = intended.kind == Kind::kNull || (intended.kind == Kind::kNumeric && input.IsNumber()) ||
                       (declared == kInferredDate && input.kind == Kind::kTimestamp);
  return is_open ? input : intended;
}

Load Insert(Database& database, const std::string& table, const std::vector<ColumnDefinition>& columns, const Rel& rows,
            Evaluator& evaluator) {
  std::vector<std::string> names;
  std::vector<Type> types;
  std::vector<Affinity> affinities;
  for (const ColumnDefinition& column : columns) {
    types.push_back(TypeTaken(column.type, rows.schema()[names.size()].type));
    names.push_back(column.name);
    affinities.push_back(AffinityOf(column.type));
  }
  // OR ABORT overrides a table's own ON CONFLICT IGNORE or REPLACE, which would lose rows.
  Statement insert = database.Prepare(fmt::format("INSERT OR ABORT INTO {} ({}) VALUES ({})", table, QuoteNames(names),
                                                  Join(std::vector<std::string>(names.size(), "?"))));
  Load load;
  std::int64_t sent = 0;
  const auto stream = evaluator.Stream(ConvertColumns(rows, types));
  while (const Batch* batch = stream->Next()) {
    for (std::size_t row = 0; row < batch->row_count; ++row) {
      ++sent;
      for (int i = 0; i < std::ssize(names); ++i) {
        if (BindValue(insert, i + 1, batch->columns[i], row, affinities[i])) continue;
        const std::string reason = fmt::format(
            "SQLite would not keep {} as it is in a column of type {}. Convert it to text, for a TEXT column.",
            Excerpt(TextOf(batch->columns[i], row)), Excerpt(columns[i].type));
        throw Error(ErrorKind::kBadValue, BadValue(names[i], sent, reason));
      }
      try {
        insert.Run();
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kBadValue) throw;
        throw Error(error.kind(), "{} That is row {} of the load.", error.what(), sent);
      }
      load.row_count += database.Changes();
    }
  }
  WarnOfRowsNotTaken(sent, load);
  return load;
}

}  // namespace millrace::sqlite
