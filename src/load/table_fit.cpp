#include "load/table_fit.h"

#include <algorithm>
#include <map>

#include "base/convert.h"
#include "base/error.h"
#include "base/sparse.h"
#include "base/text.h"

namespace millrace {
namespace {

// Whether some values of `from` could be converted. Text never goes into a number column, whatever it holds today.
bool MayGoInto(const Type& from, const Type& to) {
  if (from.kind == Kind::kList && to.kind == Kind::kList) return MayGoInto(from.children[0], to.children[0]);
  if (SameFamily(from, to) || to.kind == Kind::kText || to.kind == Kind::kJson) return true;
  if (from.kind == Kind::kText) return !to.IsNumber() && !to.IsNested();
  return (from.kind == Kind::kBoolean && to.IsNumber()) || (from.kind == Kind::kInteger && to.kind == Kind::kBoolean);
}

Message Misfit(const Column& input, const Column& table) {
  return Message("load.column_misfit", "column {column} is {input_type} in the input and {table_type} in the table",
                 Excerpt(input.name), DescribeType(input.type), DescribeType(table.type));
}

// What a column whose type was inferred must become to take `from` as well. Values that still do not fit are bad.
Type RoomFor(const Type& from, const Type& to) {
  if (to.kind == Kind::kDouble || !SameFamily(from, to)) return to;
  const Type wide = HasSparse(to) ? Widen(to, from) : Dense(Widen(to, from));
  if (wide != to && from.IsExactNumber() && to.IsExactNumber())
    return Type::Decimal(kMaxPrecision, std::max(from.scale, to.scale));
  return SameFamily(wide, to) ? wide : to;
}

}  // namespace

bool TableFit::Alters(std::size_t ordinal) const {
  return std::ranges::count(added, ordinal) + std::ranges::count(widened, ordinal) > 0;
}

std::vector<Message> TableFit::Changes() const {
  std::vector<Message> changes;
  changes.reserve(added.size() + widened.size());
  for (const std::size_t ordinal : added)
    changes.push_back(
        Message("load.added_column", "Added the column {column} to the table.", Excerpt(table[ordinal].name)));
  for (const std::size_t ordinal : widened) {
    const Column& column = table[ordinal];
    const bool has_native = !column.inferred && !column.native.name.empty();
    changes.push_back(Message("load.widened_column",
                              "Widened the table's column {column} to {type}, to hold this load's values.",
                              Excerpt(column.name), has_native ? column.native.name : DescribeType(column.type)));
  }
  return changes;
}

TableFit FitTable(const Schema& input, const Schema& table, const Message& target) {
  TableFit fit{.table = table};
  const auto ordinals = MatchNames(ColumnNames(input), ColumnNames(table));
  std::vector<Message> misfits;
  for (std::size_t i = 0; i < input.size(); ++i) {
    const Column& from = input[i];
    const std::size_t ordinal = ordinals[i].value_or(fit.table.size());
    fit.ordinals.push_back(ordinal);
    if (!ordinals[i]) {
      fit.added.push_back(ordinal);
      fit.table.push_back(from);
      continue;
    }
    Column& to = fit.table[ordinal];
    const Type wide = to.inferred ? RoomFor(from.type, to.type) : to.type;
    if (!MayGoInto(from.type, to.type)) {
      misfits.push_back(Misfit(from, to));
    } else if (wide != to.type) {
      to.type = wide;
      fit.widened.push_back(ordinal);
    }
  }
  if (!misfits.empty()) {
    throw Error::Invalid(
        "load.rows_do_not_fit",
        "The rows do not fit {table}: {misfits}. Convert with 'types' or a select node, or set 'existing: rebuild'. "
        "If the source's types have changed, --full-refresh gives them to a table that Millrace created.",
        target, JoinClauses(misfits));
  }
  return fit;
}

bool Outgrows(const Type& input, const Type& held) {
  if (!held.IsExactNumber()) return false;
  const int digits = held.kind == Kind::kInteger ? kIntegerDigits - 1 : held.WholeDigits();
  return input.kind == Kind::kNumeric ||
         (input.kind == Kind::kDecimal && (input.scale > held.scale || input.WholeDigits() > digits));
}

void WidenColumns(const Schema& input, const std::vector<std::string>& names, TableFit& fit) {
  for (const std::string& name : names) {
    const auto given = FindColumn(input, name);
    if (!given || fit.Alters(fit.ordinals[*given])) continue;
    const Type& from = input[*given].type;
    Type& to = fit.table[fit.ordinals[*given]].type;
    const Type both = Widen(from, to);
    if (from.IsNumber() && !Outgrows(from, to)) continue;
    to = both.kind == Kind::kDecimal ? both : from;
    fit.widened.push_back(fit.ordinals[*given]);
  }
}

void ValidateSchema(const Schema& input, const Schema& table, const Message& target) {
  const auto is_alike = [](const Type& a, const Type& b) {
    const auto is_json = [](const Type& type) { return type.kind == Kind::kJson || type.IsNested(); };
    const auto is_text = [](const Type& type) { return type.kind == Kind::kText || type.kind == Kind::kUuid; };
    return SameFamily(a, b) || (is_json(a) && is_json(b)) || (is_text(a) && is_text(b));
  };
  const auto ordinals = MatchNames(ColumnNames(input), ColumnNames(table));
  std::vector<Message> differences;
  for (std::size_t i = 0; i < input.size(); ++i) {
    if (const auto ordinal = ordinals[i]; !ordinal) {
      differences.push_back(
          Message("load.table_lacks_column", "the table has no column {column}", Excerpt(input[i].name)));
    } else if (!is_alike(input[i].type, table[*ordinal].type)) {
      differences.push_back(Misfit(input[i], table[*ordinal]));
    }
  }
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (std::ranges::count(ordinals, std::optional(i)) == 0)
      differences.push_back(
          Message("load.input_lacks_column", "the input has no column {column}", Excerpt(table[i].name)));
  }
  if (differences.empty()) return;
  RefuseSetting("validate_schema", Message("load.schema_differs", "The rows differ from {table}: {differences}.",
                                           target, JoinClauses(differences)));
}

Rel ConvertColumns(const Rel& rows, const std::vector<Type>& types, const std::string& node,
                   const std::string& setting) {
  std::vector<NamedExpr> columns = rows.Columns();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    auto conversion = std::make_shared<Conversion>();
    conversion->node = node;
    conversion->setting = setting;
    conversion->column = columns[i].name;
    conversion->numbers_rows = true;
    columns[i].value = Convert(columns[i].value, types.at(i), conversion);
  }
  return rows.Select(columns);
}

void RefuseFoldedNames(const Schema& schema, const Message& system) {
  std::map<std::string, std::string> seen;
  for (const Column& column : schema) {
    const auto [earlier, is_new] = seen.emplace(FoldCase(column.name), column.name);
    if (is_new) continue;
    throw Error::Invalid(
        "load.folded_names",
        "{system} would take the columns {first} and {second} for one. Rename either with a select node.", system,
        Excerpt(earlier->second), Excerpt(column.name));
  }
}

void WarnOfRowsNotTaken(std::int64_t sent, Load& load) {
  if (load.row_count >= sent) return;
  load.dropped_count = sent - load.row_count;
  load.warnings.push_back(Message(
      "load.rows_not_taken",
      "The table took {taken, number} of {rows}: a trigger or rule of its own sent the rest elsewhere or dropped them.",
      load.row_count, CountOfRows(sent)));
}

Message JoinClauses(std::span<const Message> clauses) {
  if (clauses.size() < 2) return Message::List(clauses);
  const std::size_t half = clauses.size() / 2;
  return Message("load.clauses", "{first}; {rest}", JoinClauses(clauses.first(half)),
                 JoinClauses(clauses.subspan(half)));
}

void NoteUnreadable(Batch& batch, std::size_t ordinal, std::size_t row, std::string_view text,
                    const std::string& column, std::int64_t number, const Message& advice) {
  Vector& values = batch.columns[ordinal];
  values.SetNull(row);
  const Message reason = IsUtf8(text)
                             ? DoesNotConvert(text, values.type())
                             : Message("load.not_utf8", "{value} is not UTF-8 text.", Excerpt(text)).Then(advice);
  batch.faults.push_back({row, ordinal, std::string(text), BadValue(column, number, reason)});
}

}  // namespace millrace
