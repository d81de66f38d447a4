#include "sql/projection.h"

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/text.h"

namespace millrace {
namespace {

// The engine takes about as long for one operation as to pass so many columns through a step.
constexpr std::size_t kColumnsPerOperation = 32;

// A node seldom adds more columns than this.
constexpr std::size_t kSpareColumns = 8;

// Functions with effects, with many rows, with variables, or with results that are named after their arguments. A
// constant that holds one of these words only costs time.
bool HasSpecialWord(const std::string& sql) {
  if (sql.size() < 2) return false;
  const std::string folded = FoldCase(sql);
  const auto has = [&](std::string_view word) { return folded.find(word) != std::string::npos; };
  return (has("millrace_") && !has(kExactDivision)) ||
         std::ranges::any_of(
             std::array{"random", "uuid", "error", "over", "unnest", "lambda", "->", "struct_", "union_", "alias"},
             has);
}

bool IsPlain(const Expr& value) {
  if (value->op == Expr::Op::kColumn) return true;
  return value->op != Expr::Op::kConvert && !value->sees_every_row && value->counter == nullptr &&
         !HasSpecialWord(value->name) && std::ranges::none_of(value->pieces, HasSpecialWord) &&
         std::ranges::all_of(value->arguments, IsPlain);
}

bool HasNull(const Expr& value) {
  const auto spells_it = [](const std::string& sql) { return sql.find("NULL") != std::string::npos; };
  return (value->op == Expr::Op::kLiteral && !value->value.text) || std::ranges::any_of(value->pieces, spells_it) ||
         std::ranges::any_of(value->arguments, HasNull);
}

std::size_t CountOperations(const Expr& value) {
  std::size_t count = value->op == Expr::Op::kCast || value->arguments.empty() ? 0 : 1;
  for (const Expr& argument : value->arguments) count += CountOperations(argument);
  return count;
}

std::set<std::size_t> ColumnsIn(const Expr& value) {
  std::set<std::size_t> ordinals;
  CollectColumns(value, ordinals);
  return ordinals;
}

// Whether `value` may be computed again wherever its column is used. The engine binds a call to a constant, and above
// all to a NULL, in another way than to a column.
bool MayBeRepeated(const Expr& value, std::size_t width) {
  return width >= kColumnsPerOperation && CountOperations(value) < width / kColumnsPerOperation &&
         !value.type().IsNested() && !HasNull(value) && !ColumnsIn(value).empty() && IsPlain(value);
}

bool IsColumnAt(const Expr& value, std::size_t ordinal) {
  return value->op == Expr::Op::kColumn && value->index == ordinal;
}

}  // namespace

bool IsPlainStep(const Rel& step) {
  return (step->op == Rel::Op::kNamed || step->op == Rel::Op::kProject || step->op == Rel::Op::kFilter) &&
         std::ranges::all_of(step->expressions, IsPlain);
}

Projection::Projection(Rel input) : input_(std::move(input)) {
  schema_.reserve(input_.schema().size() + kSpareColumns);
  schema_ = input_.schema();
  StartFrom(input_);
}

void Projection::StartFrom(Rel input) {
  input_ = std::move(input);
  conditions_.clear();
  values_.clear();
  for (NamedExpr& column : input_.Columns()) values_.push_back(std::move(column.value));
}

std::optional<Expr> Projection::OverInput(const Expr& value) const {
  const std::set<std::size_t> used = ColumnsIn(value);
  const auto is_unchanged = [&](std::size_t i) {
    return IsColumnAt(values_[i], i) && schema_[i].name == input_.schema()[i].name;
  };
  if (std::ranges::all_of(used, is_unchanged)) return value;
  const auto is_cheap = [&](std::size_t i) {
    return values_[i]->op == Expr::Op::kColumn || MayBeRepeated(values_[i], schema_.size());
  };
  if (!std::ranges::all_of(used, is_cheap) || !IsPlain(value)) return std::nullopt;
  return Substituted(value, [&](const Expr& column) { return Described(values_[column->index], column->result); });
}

Expr Projection::Merged(const Expr& value) {
  if (auto merged = OverInput(value)) return *std::move(merged);
  Rows();
  return value;
}

void Projection::Set(std::size_t ordinal, const NamedExpr& column) {
  const bool is_new = ordinal == schema_.size();
  if (!is_new && (schema_[ordinal].key_part > 0 || column.value->result.key_part > 0)) {
    // Select works out what becomes of the key.
    std::vector<NamedExpr> columns = Rows().Columns();
    columns[ordinal] = column;
    StartFrom(input_.Select(columns));
    schema_ = input_.schema();
    return;
  }
  Expr value = Merged(column.value);
  Column described = column.value->result;
  described.name = column.name;
  described.key_part = 0;
  if (is_new) {
    values_.push_back(std::move(value));
    schema_.push_back(std::move(described));
  } else {
    values_[ordinal] = std::move(value);
    schema_[ordinal] = std::move(described);
  }
}

std::optional<std::vector<Expr>> Projection::ColumnsAfter(const Rel& projection) const {
  std::vector<Expr> values;
  values.reserve(projection->expressions.size());
  std::vector<bool> is_passed_on(values_.size());
  for (const Expr& value : projection->expressions) {
    if (value->op == Expr::Op::kColumn && !is_passed_on[value->index]) {
      is_passed_on[value->index] = true;
      values.push_back(values_[value->index]);
    } else if (auto merged = OverInput(value)) {
      values.push_back(*std::move(merged));
    } else {
      return std::nullopt;
    }
  }
  return values;
}

void Projection::Take(const Rel& step) {
  if (step->op == Rel::Op::kFilter) {
    if (!conditions_.empty()) Rows();  // An earlier filter may keep out the rows on which this one would fail.
    Expr condition = Merged(step->expressions[0]);
    conditions_.push_back(std::move(condition));
  } else if (step->op == Rel::Op::kProject) {
    auto values = ColumnsAfter(step);
    if (!values) Rows();
    values_ = std::move(values).value_or(step->expressions);
    schema_ = step.schema();
  }
}

Rel Projection::Rows() {
  Rel rows = conditions_.empty() ? input_ : input_.Where(AllOf(conditions_));
  bool changes = schema_ != rows.schema();
  for (std::size_t i = 0; i < values_.size() && !changes; ++i) changes = !IsColumnAt(values_[i], i);
  if (changes) rows = Rel({.op = Rel::Op::kProject, .schema = schema_, .inputs = {rows}, .expressions = values_});
  if (rows.identity() != input_.identity()) StartFrom(rows);
  return rows;
}

}  // namespace millrace
