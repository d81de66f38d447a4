#include "sql/rel.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <set>

#include "base/ordinals.h"

namespace millrace {
namespace {

constexpr int kMostStepsToProjection = 8;

// Whether `value` is what ColumnAt gives for that ordinal.
bool IsOwnColumn(const Expr& value, const Schema& schema, std::size_t ordinal) {
  return value->op == Expr::Op::kColumn && value->index == ordinal && value->side == Side::kOnly &&
         value->implied.empty() && !value->sees_every_row && value->result == schema[ordinal];
}

// Completes a step that keeps its input's columns.
Rel Passing(const Rel& input, Rel::Node node) {
  node.schema = input.schema();
  node.inputs = {input};
  return Rel(std::move(node));
}

Rel::Node Computing(Rel::Op op, std::vector<Rel> inputs, const std::vector<NamedExpr>& columns) {
  Rel::Node node{.op = op, .inputs = std::move(inputs)};
  node.schema.reserve(columns.size());
  node.expressions.reserve(columns.size());
  for (const auto& [name, value] : columns) {
    node.schema.push_back(value->result);
    node.schema.back().name = name;
    node.expressions.push_back(value);
  }
  // The input's key holds while its rows stay as they are, and each of its parts is there.
  std::set<int> parts;
  for (Column& column : node.schema) {
    if (column.key_part > 0 && !parts.insert(column.key_part).second) column.key_part = 0;
  }
  const auto is_kept = [&](const Column& column) { return column.key_part == 0 || parts.contains(column.key_part); };
  if (op != Rel::Op::kProject || !std::ranges::all_of(node.inputs[0].schema(), is_kept)) {
    for (Column& column : node.schema) column.key_part = 0;
  }
  return node;
}

}  // namespace

std::vector<NamedExpr> Rel::Columns() const {
  std::vector<NamedExpr> columns;
  columns.reserve(schema().size());
  // Most columns of a wide table pass through many steps, which can then share one expression for each.
  const Node* maker = identity();
  for (int i = 0; i < kMostStepsToProjection && (maker->op == Op::kNamed || maker->op == Op::kFilter); ++i)
    maker = maker->inputs[0].identity();
  for (std::size_t i = 0; i < schema().size(); ++i) {
    const bool is_shared = maker->op == Op::kProject && IsOwnColumn(maker->expressions[i], schema(), i);
    columns.push_back({schema()[i].name, is_shared ? maker->expressions[i] : At(i)});
  }
  return columns;
}

Rel Rel::Named(std::string name) const { return Passing(*this, {.op = Op::kNamed, .text = std::move(name)}); }

Rel Rel::Select(const std::vector<NamedExpr>& columns) const {
  Node node = Computing(Op::kProject, {*this}, columns);
  bool changes = node.schema != schema();
  for (std::size_t i = 0; i < columns.size() && !changes; ++i) {
    changes = columns[i].value->op != Expr::Op::kColumn || columns[i].value->index != i;
  }
  return changes ? Rel(std::move(node)) : *this;
}

Rel Rel::Where(const Expr& condition) const { return Passing(*this, {.op = Op::kFilter, .expressions = {condition}}); }

Rel Rel::First(std::int64_t row_count) const { return Passing(*this, {.op = Op::kLimit, .count = row_count}); }

Rel Rel::Sorted() const { return Passing(*this, {.op = Op::kSort}); }

Rel Rel::Sorted(const std::vector<SortKey>& order) const {
  Node node{.op = Op::kSort};
  for (const SortKey& key : order) {
    node.expressions.push_back(key.value);
    node.names.emplace_back(key.descends ? "DESC" : "ASC");
  }
  return Passing(*this, std::move(node));
}

Rel Rel::Random(std::int64_t row_count) const { return Passing(*this, {.op = Op::kSample, .count = row_count}); }

Rel Rel::Aggregate(std::vector<NamedExpr> groups, const std::vector<NamedExpr>& aggregates) const {
  const auto group_count = std::ssize(groups);
  groups.insert(groups.end(), aggregates.begin(), aggregates.end());
  Node node = Computing(Op::kAggregate, {*this}, groups);
  node.count = group_count;
  for (Column& column : node.schema) column.repeated_by.clear();
  return Rel(std::move(node));
}

Rel Rel::Spread(std::vector<NamedExpr> kept, const std::vector<Fan>& fans) const {
  for (const Fan& fan : fans) kept.push_back({fan.name, Call("list_value", fan.values, fan.values.at(0).type())});
  Node node = Computing(Op::kSpread, {*this}, kept);
  node.count = std::ssize(fans);
  return Rel(std::move(node));
}

Rel Rel::Unnest(std::vector<NamedExpr> kept, const std::vector<NamedExpr>& lists) const {
  for (const auto& [name, list] : lists) kept.push_back({name, Verbatim({"", ""}, {list}, list.type().children.at(0))});
  Node node = Computing(Op::kSpread, {*this}, kept);
  node.count = std::ssize(lists);
  return Rel(std::move(node));
}

Rel Rel::WithInputs(std::vector<Rel> inputs) const {
  if (std::ranges::equal(inputs, node_->inputs, {}, &Rel::identity, &Rel::identity)) return *this;
  Node node = *node_;
  node.inputs = std::move(inputs);
  return Rel(std::move(node));
}

std::vector<Expr> ValuesAt(const Rel& rows, const std::vector<std::size_t>& ordinals) {
  std::vector<Expr> values;
  values.reserve(ordinals.size());
  for (const std::size_t ordinal : ordinals) values.push_back(rows.At(ordinal));
  return values;
}

std::vector<Expr> ValuesOf(const Rel& rows) { return ValuesAt(rows, OrdinalsFrom(0, rows.schema().size())); }

Rel With(const Rel& rows, const std::vector<Expr>& more) {
  std::vector<NamedExpr> columns = rows.Columns();
  for (const Expr& value : more) columns.push_back({fmt::format("#{}", columns.size()), value});
  return rows.Select(columns);
}

Rel WithNames(const Rel& rows, const std::vector<std::string>& names) {
  if (ColumnNames(rows.schema()) == names) return rows;
  std::vector<NamedExpr> columns = rows.Columns();
  for (std::size_t i = 0; i < columns.size(); ++i) columns[i].name = names.at(i);
  return rows.Select(columns);
}

bool IsUniqueBy(const Rel& rows, const std::vector<std::size_t>& ordinals) {
  const std::vector<std::size_t> key = PrimaryKey(rows.schema());
  return !key.empty() &&
         std::ranges::all_of(key, [&](std::size_t part) { return std::ranges::count(ordinals, part) > 0; });
}

std::string ExistsSql(JoinKind kind, const std::string& right, const std::string& condition) {
  return fmt::format("{}EXISTS (SELECT 1 FROM {} WHERE {})", kind == JoinKind::kAnti ? "NOT " : "", right, condition);
}

Rel Rel::Join(const Rel& left, const Rel& right, JoinKind kind, const Expr& condition,
              const std::vector<NamedExpr>& columns) {
  Node node = Computing(Op::kJoin, {left, right}, columns);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const JoinKind keeping = columns[i].value->side == Side::kLeft ? JoinKind::kLeft : JoinKind::kRight;
    if (kind != JoinKind::kInner && kind != keeping && !OnlyFilters(kind)) node.schema[i].not_null = false;
  }
  node.expressions.push_back(condition);
  node.join = kind;
  return Rel(std::move(node));
}

Rel Rel::Union(std::vector<Rel> inputs) {
  Schema schema = inputs.at(0).schema();
  bool has_one_key = true;
  for (const Rel& input : inputs) {
    for (std::size_t i = 0; i < schema.size(); ++i) {
      const Column& column = input.schema().at(i);
      assert(column.type == schema[i].type);
      schema[i].inferred = schema[i].inferred || column.inferred;
      if (column.native != schema[i].native) schema[i].native = {};
      if (column.indexes != schema[i].indexes) schema[i].indexes.clear();
      schema[i].not_null = schema[i].not_null && column.not_null;
      has_one_key = has_one_key && column.key_part == schema[i].key_part;
    }
  }
  for (Column& column : schema) column.key_part = has_one_key ? column.key_part : 0;
  return Rel({.op = Op::kUnion, .schema = std::move(schema), .inputs = std::move(inputs)});
}

}  // namespace millrace
