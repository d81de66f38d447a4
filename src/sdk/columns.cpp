#include "sdk/columns.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace millrace {
namespace {

// The most digits before and after the point. Numeric text from a double may have an exponent.
Rel MeasureDigits(const Rel& rows, const Expr& column) {
  const Type integer{Kind::kInteger};
  const auto part = [&](const char* pattern) {
    return Call("regexp_extract", {column, Literal(Value::Text(pattern)), Verbatim({"1"}, {}, integer)}, {});
  };
  const Expr exponent = Verbatim({"coalesce(TRY_CAST(", " AS BIGINT), 0)"}, {part("e(.*)")}, integer);
  const Expr whole = Verbatim({"length(", ") + ", ""}, {part("^-?0*([0-9]*)"), exponent}, integer);
  const Expr scale = Verbatim({"length(", ") - ", ""}, {part("[.]([0-9]*[1-9])"), exponent}, integer);
  return rows.Aggregate({}, {{"whole", Call("max", {whole}, integer)}, {"scale", Call("max", {scale}, integer)}});
}

}  // namespace

NamedExpr PickColumn(NodeContext& node, const Rel& rows, const ColumnName& name) {
  auto index = FindColumn(rows.schema(), name.text);
  if (!index) {
    node.Report(name.place, NoSuchColumn(rows.schema(), name.text));
    index = FindColumn(rows.schema(), Nearest(name.text, ColumnNames(rows.schema())));
  }
  if (!index) return {name.text, Null({Kind::kNull})};
  return {rows.schema()[*index].name, rows.At(*index)};
}

NamedExpr PickColumn(NodeContext& node, const Rel& rows, const RenamedColumn& column) {
  NamedExpr picked = PickColumn(node, rows, column.main());
  if (column.Has(kAs)) picked.name = column.Get(kAs).text;
  return picked;
}

Expr Operand(NodeContext& node, const Rel& rows, const Expr& column) {
  if (column.type().kind != Kind::kNumeric) return column;
  Type narrow = Type::Decimal(kMaxPrecision, 2);  // For a check, any decimal will do.
  if (const auto measured = node.Peek(rows, MeasureDigits(rows, column))) {
    const auto digits = [&](std::size_t index, int most) {
      return static_cast<int>(std::clamp<long long>(std::stoll(measured->at(0).at(index).text.value_or("0")), 0, most));
    };
    // Where no decimal holds them all, the value that is refused should be the outlier.
    int whole = digits(0, kMaxPrecision + 1);
    if (whole > kMaxPrecision) whole = kMaxPrecision - digits(1, kMaxPrecision);
    const int scale = digits(1, kMaxPrecision - whole);
    narrow = Type::Decimal(std::max(1, whole + scale), scale);
  }
  // The next run may find other values.
  return WithOrigin(node.Convert(column, narrow, column->result.name, OnError::kFail), true, {});
}

Rel KeepPickedColumns(NodeContext& node, const Rel& rows) {
  if (!node.Has(kPickedColumns)) return rows;
  std::vector<NamedExpr> columns;
  for (const ColumnName& name : node.Get(kPickedColumns))
    AddColumn(node, columns, PickColumn(node, rows, name), name.place);
  return rows.Select(columns);
}

void AddColumn(NodeContext& node, std::vector<NamedExpr>& columns, NamedExpr column, const Place& place) {
  // An input may bring names that differ only in case, but a node does not make any.
  const auto is_unchanged = [](const NamedExpr& named) { return named.value->result.name == named.name; };
  const auto clashes = [&](const NamedExpr& other) {
    return other.name == column.name ||
           (EqualsIgnoringCase(other.name, column.name) && !(is_unchanged(other) && is_unchanged(column)));
  };
  if (std::ranges::any_of(columns, clashes)) {
    node.Report(
        place, fmt::format("The output would have two columns named {}. Give one another name.", Excerpt(column.name)));
  } else {
    columns.push_back(std::move(column));
  }
}

}  // namespace millrace
