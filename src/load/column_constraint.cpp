#include "load/column_constraint.h"

#include <algorithm>

#include "base/convert.h"
#include "base/spelling.h"
#include "base/text.h"
#include "load/keyed_rows.h"
#include "load/table_fit.h"

namespace millrace {
namespace {

Message CannotBeNull() { return Message("load.not_null", "The table's column cannot be NULL."); }

// Gives each row a text with a character per column, `1` where the value stays, or NULL for a rejected row. Its
// arguments are the columns, and then the row's number.
struct Screen {
  void operator()(const Batch& batch, Vector& verdicts) const {
    std::vector<Vector> converted;
    converted.reserve(constraints.size());
    for (const ColumnConstraint& constraint : constraints) converted.emplace_back(constraint.type, batch.row_count);
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      std::string verdict(constraints.size(), '1');
      std::vector<Fault> faults;
      for (std::size_t i = 0; i < constraints.size(); ++i) {
        const Message message = Examine(batch, i, row, converted[i]);
        if (message.empty()) continue;
        const bool may_be_null = !constraints[i].not_null && !constraints[i].is_key;
        faults.push_back({row, may_be_null ? std::optional(i) : std::nullopt, "", message});
        verdict[i] = '0';
      }
      if (faults.empty() || bad_rows->Meet(schema, batch, faults)) {
        verdicts.SetText(row, verdict);
      } else {
        verdicts.SetNull(row);
      }
    }
  }

  Message Examine(const Batch& batch, std::size_t column, std::size_t row, Vector& converted) const {
    const ColumnConstraint& constraint = constraints[column];
    const Vector& values = batch.columns[column];
    const std::string& name = schema[column].name;
    const auto number = batch.columns.back().Get<std::int64_t>(row);
    if (values.IsNull(row)) {
      if (constraint.is_key) return NullKey(name, number);
      return constraint.not_null ? BadValue(name, number, CannotBeNull()) : Message();
    }
    const bool is_same = values.type() == constraint.type;
    if (!is_same && !ConvertInto(values, row, converted, row, zone))
      return BadValue(name, number, DoesNotConvert(TextOf(values, row), constraint.type));
    const Message objection =
        constraint.objection ? constraint.objection(is_same ? values : converted, row) : Message();
    return objection.empty() ? Message() : Refusal(name, number, TextOf(values, row), objection);
  }

  Schema schema;
  std::vector<ColumnConstraint> constraints;
  std::shared_ptr<BadRows> bad_rows;
  TimeZone zone;
};

// The screen as plain SQL for an engine that has no infinite dates. Gives nothing unless only a NULL could be bad.
std::optional<Expr> PlainVerdict(const Screen& screen, const std::vector<Expr>& values) {
  std::vector<Expr> tests;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const ColumnConstraint& constraint = screen.constraints[i];
    if ((constraint.objection && !constraint.refuses_only_infinities) ||
        Convert(values[i], constraint.type, nullptr)->op == Expr::Op::kConvert)
      return std::nullopt;
    if (constraint.is_key || constraint.not_null) tests.push_back(IsNotNull(Argument(i)));
  }
  return Call("usually", {AllOf(tests), Literal(Value::Text(std::string(values.size(), '1')))}, {});
}

// Whether a source declares that the column holds no NULL, the table would refuse one anyway, and the values need no
// conversion.
bool IsSurelyAKey(const Column& column, const ColumnConstraint& constraint) {
  return column.not_null && constraint.not_null && column.type == constraint.type;
}

Rel Screened(const Rel& rows, const std::vector<ColumnConstraint>& constraints,
             const std::shared_ptr<BadRows>& bad_rows, TreeBuilder& trees) {
  const bool fails = bad_rows->on_error() == OnError::kFail;
  Screen screen{.bad_rows = bad_rows, .zone = trees.zone()};
  std::vector<Expr> arguments;
  for (std::size_t i = 0; i < constraints.size(); ++i) {
    if (fails && (!constraints[i].is_key || IsSurelyAKey(rows.schema()[i], constraints[i]))) continue;
    screen.schema.push_back(rows.schema()[i]);
    screen.constraints.push_back(constraints[i]);
    arguments.push_back(rows.At(i));
  }
  if (arguments.empty()) return rows;
  const auto plain = PlainVerdict(screen, arguments);
  arguments.push_back(RowNumber());
  std::vector<NamedExpr> columns = rows.Columns();
  const Expr screened = trees.Apply(arguments, {Kind::kText}, screen);
  columns.push_back({"#verdict", plain ? WithOutline(screened, *plain) : screened});
  const Rel judged = rows.Select(columns);
  const Expr verdict = judged.At(constraints.size());
  columns.pop_back();
  for (std::size_t i = 0; i < columns.size() && bad_rows->on_error() == OnError::kSetNull; ++i) {
    const Expr stays =
        Compare(Call("substr", {verdict, IntegerLiteral(static_cast<std::int64_t>(i) + 1), IntegerLiteral(1)}, {}), "=",
                Literal(Value::Text("1")));
    columns[i].value = WithOrigin(If(stays, judged.At(i)), rows.schema()[i].inferred, rows.schema()[i].native);
  }
  return Fenced(judged.Where(IsNotNull(verdict))).Select(columns);
}

}  // namespace

Rel Admit(const Rel& rows, const std::vector<ColumnConstraint>& constraints, const std::shared_ptr<BadRows>& bad_rows,
          TreeBuilder& trees, const std::string& setting) {
  std::vector<Type> types;
  types.reserve(constraints.size());
  for (const ColumnConstraint& constraint : constraints) types.push_back(constraint.type);
  return ConvertColumns(Screened(rows, constraints, bad_rows, trees), types, bad_rows->node(), setting);
}

Rel Enforced(const Rel& rows, const std::vector<ColumnConstraint>& constraints, Evaluator& evaluator,
             const std::shared_ptr<std::atomic<std::int64_t>>& row_count) {
  std::vector<std::size_t> ordinals = OrdinalsFrom(0, constraints.size());
  std::erase_if(ordinals, [&](std::size_t i) { return !constraints[i].not_null && !constraints[i].objection; });
  if (ordinals.empty() && !row_count) return rows;
  const auto check = [checked = Pick(constraints, ordinals), columns = Pick(rows.schema(), ordinals), row_count](
                         const Batch& batch, Vector& passes) {
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      const auto number = batch.columns.back().Get<std::int64_t>(row);
      for (std::size_t i = 0; i < checked.size(); ++i)
        RequireTaken(checked[i], columns[i].name, batch.columns[i], row, number);
      passes.Set(row, true);
    }
    if (row_count) *row_count += static_cast<std::int64_t>(batch.row_count);
  };
  std::vector<Expr> arguments = ValuesAt(rows, ordinals);
  arguments.push_back(RowNumber());
  Expr passes = evaluator.Apply(arguments, {Kind::kBoolean}, check);
  // A cluster has no infinite dates, so it can do without the check.
  const auto is_moot = [&](std::size_t i) {
    return constraints[i].refuses_only_infinities && !constraints[i].not_null;
  };
  if (!row_count && std::ranges::all_of(ordinals, is_moot)) passes = WithOutline(passes, Boolean(true));
  const Rel checked = With(rows, {passes});
  return FirstColumns(checked.Where(checked.At(constraints.size())), constraints.size());
}

Message NullKey(const std::string& column, std::int64_t row) {
  return BadValue(column, row, Message("load.null_key", "A key cannot be NULL."));
}

Message Refusal(const std::string& column, std::int64_t row, std::string_view value, const Message& objection) {
  return BadValue(column, row, Message("load.refused_value", "{value} {objection}.", Excerpt(value), objection));
}

void RequireTaken(const ColumnConstraint& constraint, const std::string& column, const Vector& values, std::size_t row,
                  std::int64_t number) {
  if (values.IsNull(row)) {
    if (constraint.not_null) throw Error(ErrorKind::kBadValue, BadValue(column, number, CannotBeNull()));
  } else if (constraint.objection) {
    const Message objection = constraint.objection(values, row);
    if (!objection.empty()) throw Error(ErrorKind::kBadValue, Refusal(column, number, TextOf(values, row), objection));
  }
}

}  // namespace millrace
