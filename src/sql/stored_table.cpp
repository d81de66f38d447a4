#include "sql/stored_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>
#include <unordered_map>

#include "base/text.h"

namespace millrace {
namespace {

using Ordinals = std::set<std::size_t>;

// Rows that can be computed one shard at a time.
struct Sharding {
  int count = 0;
  std::vector<Ordinals> key;  // For each part of the shard key, the columns that hold that part or NULL.
  std::vector<std::string> tables;
  std::vector<Rel> shared;
  std::int64_t row_count = 0;
  Message why_not;

  static Sharding None(Message reason) { return {.why_not = std::move(reason)}; }
};

bool NumbersRows(const Expr& value) {
  return (value->sees_every_row && value->op == Expr::Op::kVerbatim) ||
         (value->conversion && value->conversion->numbers_rows) || std::ranges::any_of(value->arguments, NumbersRows);
}

// Whether a value has one hash in both types.
bool HashesAlike(const Type& a, const Type& b) {
  const auto is_exact = [](const Type& type) { return type.IsExactNumber() || type.kind == Kind::kNumeric; };
  return (is_exact(a) && is_exact(b)) || (a.kind == b.kind) || (a.kind == Kind::kDate && b.kind == Kind::kTimestamp);
}

// Whether `value` is one of the given columns. `right` is for a join's right side, and `left` for all others.
bool Holds(const Expr& value, const Ordinals& left, const Ordinals& right) {
  const auto holds = [&](const Expr& argument) { return Holds(argument, left, right); };
  switch (value->op) {
    case Expr::Op::kColumn: return (value->side == Side::kRight ? right : left).contains(value->index);
    case Expr::Op::kCast:
    case Expr::Op::kConvert: return HashesAlike(value->arguments[0].type(), value.type()) && holds(value->arguments[0]);
    case Expr::Op::kCall: return value->name == "coalesce" && std::ranges::all_of(value->arguments, holds);
    default: return false;
  }
}

std::vector<Ordinals> KeyAfter(const Rel& rows, std::vector<Ordinals> left, std::vector<Ordinals> right) {
  std::vector<Ordinals> key(std::max(left.size(), right.size()));
  left.resize(key.size());
  right.resize(key.size());
  for (std::size_t part = 0; part < key.size(); ++part) {
    for (std::size_t i = 0; i < rows.schema().size(); ++i) {
      if (Holds(rows->expressions[i], left[part], right[part])) key[part].insert(i);
    }
  }
  return key;
}

bool Equates(const Expr& condition, const Ordinals& left, const Ordinals& right) {
  if (condition->op != Expr::Op::kInfix) return false;
  const std::vector<Expr>& arguments = condition->arguments;
  if (condition->name == "AND")
    return std::ranges::any_of(arguments, [&](const Expr& part) { return Equates(part, left, right); });
  return condition->name == "=" && Holds(arguments[0], left, {}) && Holds(arguments[1], {}, right);
}

class Tracer {
 public:
  explicit Tracer(const std::function<bool(const Rel&)>& is_staged) : is_staged_(is_staged) {}

  // The quoted name of a dimension, if all of the rows come from dimensions, or else an empty text.
  std::string DimensionOf(const Rel& rows) {
    if (rows->op == Rel::Op::kStored) return rows->table->Spread().is_dimension ? Excerpt(rows->table->Name()) : "";
    const bool forks = rows->inputs.size() > 1;
    if (forks && dimensions_.contains(rows.identity())) return dimensions_.at(rows.identity());
    std::string name;
    for (const Rel& input : rows->inputs) {
      name = DimensionOf(input);
      if (name.empty()) break;
    }
    if (forks) dimensions_.emplace(rows.identity(), name);
    return name;
  }

  // The ordinal of the input that is a dimension, and whose unmatched rows do not stay.
  std::optional<std::size_t> SharedSide(const Rel& join) {
    const auto is_dimension = [&](std::size_t side) { return !DimensionOf(join->inputs[side]).empty(); };
    if (!KeepsRight(join->join) && is_dimension(1)) return 1;
    const bool drops_left = join->join == JoinKind::kInner || join->join == JoinKind::kRight;
    return drops_left && is_dimension(0) ? std::optional<std::size_t>(0) : std::nullopt;
  }

  // The sharding of a join whose sides are sharded alike.
  Sharding OfPairs(const Rel& join) {
    Sharding left = Of(join->inputs[0], "");
    if (left.count == 0) return left;
    Sharding right = Of(join->inputs[1], "");
    if (right.count == 0) return right;
    const std::string first = left.tables[0];
    const std::string second = right.tables[0];
    if (left.count != right.count)
      return Sharding::None(Message("sharding.counts_differ",
                                    "the tables {left} and {right} have {left_count} and {right_count} shards", first,
                                    second, left.count, right.count));
    bool is_aligned = left.key.size() == right.key.size();
    for (std::size_t part = 0; part < left.key.size() && is_aligned; ++part)
      is_aligned = Equates(join->expressions.back(), left.key[part], right.key[part]);
    if (!is_aligned)
      return Sharding::None(
          Message("sharding.keys_differ",
                  "its keys do not pair the columns that the tables {left} and {right} are sharded by", first, second));
    left.key = KeyAfter(join, left.key, right.key);
    left.tables.insert(left.tables.end(), right.tables.begin(), right.tables.end());
    left.shared.insert(left.shared.end(), right.shared.begin(), right.shared.end());
    left.row_count = std::max(left.row_count, right.row_count);
    return left;
  }

 private:
  Sharding Of(const Rel& rows, std::string node) {
    if (rows->op == Rel::Op::kNamed) node = Excerpt(rows->text);
    Sharding sharding = Within(rows, node);
    if (sharding.count == 0 || !is_staged_(rows)) return sharding;
    return Sharding::None(Message("sharding.staged", "the rows of node {node} are staged as a whole first", node));
  }

  Sharding Within(const Rel& rows, const std::string& node) {
    if (rows->op == Rel::Op::kStored) return OfTable(*rows->table);
    if (rows->inputs.empty())
      return Sharding::None(Message("sharding.not_mart", "node {node} does not read a table of the mart", node));
    const bool is_fence = rows->op == Rel::Op::kLimit && rows->count == kAllRows;
    constexpr std::array kRowByRow{Rel::Op::kNamed, Rel::Op::kFilter, Rel::Op::kProject, Rel::Op::kJoin};
    if ((!is_fence && std::ranges::count(kRowByRow, rows->op) == 0) ||
        std::ranges::any_of(rows->expressions, NumbersRows)) {
      const Sharding below = Of(rows->inputs[0], node);
      return below.count == 0
                 ? below
                 : Sharding::None(Message("sharding.not_row_by_row", "node {node} does not work row by row", node));
    }
    if (rows->op == Rel::Op::kJoin) return OfJoin(rows, node);
    Sharding sharding = Of(rows->inputs[0], node);
    if (rows->op == Rel::Op::kProject) sharding.key = KeyAfter(rows, sharding.key, {});
    return sharding;
  }

  Sharding OfJoin(const Rel& join, const std::string& node) {
    const auto shared = SharedSide(join);
    if (!shared) return OfPairs(join);
    Sharding sharding = Of(join->inputs[1 - *shared], node);
    sharding.key = *shared == 1 ? KeyAfter(join, sharding.key, {}) : KeyAfter(join, {}, sharding.key);
    sharding.shared.push_back(join->inputs[*shared]);
    return sharding;
  }

  static Sharding OfTable(StoredTable& table) {
    const Distribution spread = table.Spread();
    const std::string name = Excerpt(table.Name());
    if (spread.is_dimension)
      return Sharding::None(
          Message("sharding.keeps_dimension", "it keeps the unmatched rows of the dimension {table}", name));
    if (!spread.why_not.empty())
      return Sharding::None(Message("sharding.unusable", "table {table} {reason}", name, spread.why_not));
    if (spread.shard_count == 0)
      return Sharding::None(
          Message("sharding.not_sharded", "table {table} was written with no 'shard' or 'dimension'", name));
    Sharding sharding{.count = spread.shard_count, .tables = {name}, .row_count = table.RowCount().value_or(0)};
    for (const std::size_t ordinal : spread.shard_key) sharding.key.push_back({ordinal});
    return sharding;
  }

  const std::function<bool(const Rel&)>& is_staged_;
  std::unordered_map<const Rel::Node*, std::string> dimensions_;  // For the steps with several inputs.
};

}  // namespace

StoredTable* TableBehind(const Rel& rows) {
  if (rows->op == Rel::Op::kNamed || rows->op == Rel::Op::kProject) return TableBehind(rows->inputs[0]);
  return rows->table.get();
}

JoinMethod MethodOf(const Rel& join, const std::function<bool(const Rel&)>& is_staged) {
  Tracer tracer(is_staged);
  if (const auto shared = tracer.SharedSide(join)) {
    return {.is_accelerated = true,
            .description = Message("sharding.against_dimension",
                                   "runs against the dimension {table}, which is read once for all threads",
                                   tracer.DimensionOf(join->inputs[*shared]))};
  }
  const Sharding sharding = tracer.OfPairs(join);
  if (sharding.count == 0)
    return {.description = Message("sharding.whole", "takes its inputs whole, since {reason}", sharding.why_not)};
  Message tables = Message::Verbatim(sharding.tables[0]);
  for (const std::string& table : std::span(sharding.tables).subspan(1))
    tables = Message("sharding.and_table", "{tables} and {table}", tables, table);
  return {sharding.count, true, sharding.shared,
          Message("sharding.by_shard",
                  "runs shard by shard, over the {count, plural, one {# shard} other {# shards}} of {tables}",
                  sharding.count, tables),
          sharding.row_count};
}

}  // namespace millrace
