#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "sdk/columns.h"
#include "sdk/condition.h"

namespace millrace {

std::vector<std::string> Choices(JoinKind /*tag*/) { return {"inner", "left", "right", "full"}; }

namespace {

struct KeyNames {
  ColumnName left;
  ColumnName right;
};
struct Keys : std::vector<KeyNames> {};

}  // namespace

template <>
struct Codec<Keys> {
  static Shape Describe() {
    const Shape pairs = Codec<Map<ColumnName>>::Describe();
    const Shape item{.form = Shape::Form::kEither, .parts = {Codec<ColumnName>::Describe(), pairs}};
    return {.form = Shape::Form::kEither, .parts = {{.form = Shape::Form::kList, .parts = {item}}, pairs}};
  }

  static Keys Read(const Document& value) {
    Keys keys;
    for (const Document& item : value.items) {
      if (item.IsScalar()) {
        keys.push_back(
            {{value.form == Document::Form::kMap ? item.key : item.text, item.place}, {item.text, item.place}});
      } else {
        std::ranges::copy(Read(item), std::back_inserter(keys));
      }
    }
    return keys;
  }
};

namespace {

constexpr Setting<NodeName> kLeft{.key = "left", .help = "The node whose columns come first.", .required = true};
constexpr Setting<NodeName> kRight{.key = "right", .help = "The other node.", .required = true};
constexpr Setting<JoinKind> kHow{.key = "how", .help = "Which unmatched rows stay.", .fallback = JoinKind::kInner};
constexpr Setting<Keys> kKeys{
    .key = "keys", .help = "Columns that must be equal: `[name]`, or `{left_name: right_name}`. NULL never matches."};
constexpr Setting<Condition> kCondition{.key = "condition", .help = "What else must hold, over `l.name` and `r.name`."};
constexpr Setting<std::string> kSuffix{
    .key = "suffix", .help = "Added to a right column whose name the left has too.", .fallback = "_right"};

struct Sides {
  Rel left;
  Rel right;
};

Expr KeysEqual(NodeContext& node, const Sides& sides, const NamedExpr& left, const NamedExpr& right) {
  const Expr a = Operand(node, sides.left, left.value);
  const Expr b = Operand(node, sides.right, right.value);
  if (!SameFamily(a.type(), b.type())) {
    node.Warn(
        fmt::format("The key {} is {} and {} is {}, so they are compared as text: 7 does not match '007'. Convert "
                    "one with 'types' or a select node to compare otherwise.",
                    Excerpt(left.name), DescribeType(a.type()), Excerpt(right.name), DescribeType(b.type())));
  }
  // Left to itself, the engine would round one side to the other's type.
  Type common = Widen(a.type(), b.type());
  if (common.kind == Kind::kNumeric) {
    const bool is_exact = a.type().IsExactNumber() && b.type().IsExactNumber();
    common = is_exact ? Type::Decimal(kMaxPrecision, std::max(a.type().scale, b.type().scale)) : Type{Kind::kDouble};
  } else if (a.type().HasDate() && b.type().HasDate() && !common.HasDate()) {
    common = {Kind::kTimestampTz};
  }
  // A number that the other side's type does not hold equals none of its values, and neither does NULL.
  const auto convert = [&](const Expr& key, const std::string& name) {
    if (!common.IsNumber()) return node.Convert(key, common, name, OnError::kFail);
    auto unreported = std::make_shared<Conversion>();
    unreported->on_error = OnError::kSetNull;
    return Convert(key, common, unreported);
  };
  return Compare(OnSide(convert(a, left.name), Side::kLeft), "=", OnSide(convert(b, right.name), Side::kRight));
}

// The one column that stands for a key with the same name on both sides.
Expr MergedKey(NodeContext& node, const NamedExpr& left, const NamedExpr& right) {
  const JoinKind how = node.Get(kHow);
  const Expr a = OnSide(left.value, Side::kLeft);
  const Expr b = OnSide(right.value, Side::kRight);
  if (how != JoinKind::kFull) return how == JoinKind::kRight ? b : a;
  const Type type = Widen(a.type(), b.type());
  const Expr either =
      Call("coalesce",
           {node.Convert(a, type, left.name, OnError::kFail), node.Convert(b, type, right.name, OnError::kFail)}, type);
  return WithOrigin(either, either->result.inferred,
                    a->result.native == b->result.native ? a->result.native : NativeType{});
}

// The cursor moves past the rows that find no match, so they never come again.
void WarnOfUnmatched(NodeContext& node, const Sides& sides, const Expr& condition) {
  const bool is_left = node.IsIncremental(node.Get(kLeft));
  const JoinKind keeping = is_left ? JoinKind::kLeft : JoinKind::kRight;
  if ((!is_left && !node.IsIncremental(node.Get(kRight))) || node.Get(kHow) == keeping ||
      node.Get(kHow) == JoinKind::kFull)
    return;
  const Rel& other = is_left ? sides.right : sides.left;
  std::vector<NamedExpr> columns = other.Columns();
  columns.push_back({"#matched", Boolean(true)});
  const Rel marked = other.Select(columns);
  const Expr mark = OnSide(marked.At(columns.size() - 1), is_left ? Side::kRight : Side::kLeft);
  const Rel joined =
      Rel::Join(is_left ? sides.left : marked, is_left ? marked : sides.right, keeping, condition, {{"matched", mark}});
  const auto counted = node.Peek(
      other, joined.Where(IsNull(joined.At(0))).Aggregate({}, {{"rows", Call("count", {}, {Kind::kInteger})}}));
  const std::int64_t count = counted ? std::stoll(counted->at(0).at(0).text.value_or("0")) : 0;
  if (count == 0) return;
  node.Warn(
      fmt::format("{} of the incremental input found no match. The cursor moves past unmatched rows, so no later run "
                  "loads them; 'how: {}' keeps them.",
                  Counted(count, "row"), Codec<JoinKind>::Spell(keeping)));
}

Rel Lower(NodeContext& node) {
  if (node.IsIncremental(node.Get(kLeft)) && node.IsIncremental(node.Get(kRight)))
    node.Report(node.PlaceOf(kRight),
                "Both sides are incremental, so a new row would never meet an older one. Read one side whole.");
  if (node.Get(kKeys).empty() && !node.Has(kCondition))
    node.Refuse(node.PlaceOf(kKeys), "A join needs 'keys', a 'condition' or both.");
  const Sides sides{node.Input(node.Get(kLeft)), node.Input(node.Get(kRight))};
  std::vector<NamedExpr> columns = sides.left.Columns();
  for (NamedExpr& column : columns) column.value = OnSide(column.value, Side::kLeft);

  std::vector<Expr> conditions;
  std::vector<std::string> merged;
  for (const KeyNames& key : node.Get(kKeys)) {
    const NamedExpr left = PickColumn(node, sides.left, key.left);
    const NamedExpr right = PickColumn(node, sides.right, key.right);
    conditions.push_back(KeysEqual(node, sides, left, right));
    const auto column = std::ranges::find(columns, left.name, &NamedExpr::name);
    if (column == columns.end() || !EqualsIgnoringCase(left.name, right.name)) continue;
    column->value = MergedKey(node, left, right);
    merged.push_back(right.name);
  }
  if (node.Has(kCondition)) conditions.push_back(Match(node, node.Get(kCondition), {sides.left, sides.right}));

  const auto is_on = [](const Rel& side, const std::string& name) {
    return std::ranges::any_of(side.schema(),
                               [&](const Column& column) { return EqualsIgnoringCase(column.name, name); });
  };
  for (auto [name, value] : sides.right.Columns()) {
    if (std::ranges::count(merged, name) > 0) continue;
    if (is_on(sides.left, name)) name += node.Get(kSuffix);
    AddColumn(node, columns, {name, OnSide(value, Side::kRight)}, node.PlaceOf(kSuffix));
  }
  WarnOfUnmatched(node, sides, AllOf(conditions));
  return Rel::Join(sides.left, sides.right, node.Get(kHow), AllOf(conditions), columns);
}

}  // namespace

NodeType JoinNode(const Registry& /*registry*/) {
  return {.name = "join",
          .summary =
              "Puts the matching rows of two nodes side by side. A key with one name on both sides becomes one column.",
          .settings = {kLeft, kRight, kHow, kKeys, kCondition, kSuffix},
          .example = "{type: join, left: orders, right: customers, how: left, keys: {customer_id: id}}",
          .lower = Lower};
}

}  // namespace millrace
