#include "sql/stored_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace millrace {
namespace {

using Places = std::set<std::size_t>;

// Rows that can be computed one shard at a time.
struct Sharding {
  int count = 0;
  std::vector<Places> key;  // For each of its parts, the columns that hold it or NULL.
  std::vector<std::string> tables;
  std::vector<Rel> shared;
  std::int64_t row_count = 0;
  std::string why_not;

  static Sharding None(std::string reason) { return {.why_not = std::move(reason)}; }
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

// `right` is for the columns of a join's right side, and `left` for all others.
bool Holds(const Expr& value, const Places& left, const Places& right) {
  const auto holds = [&](const Expr& argument) { return Holds(argument, left, right); };
  switch (value->op) {
    case Expr::Op::kColumn: return (value->side == Side::kRight ? right : left).contains(value->index);
    case Expr::Op::kCast:
    case Expr::Op::kConvert: return HashesAlike(value->arguments[0].type(), value.type()) && holds(value->arguments[0]);
    case Expr::Op::kCall: return value->name == "coalesce" && std::ranges::all_of(value->arguments, holds);
    default: return false;
  }
}

std::vector<Places> KeyAfter(const Rel& rows, std::vector<Places> left, std::vector<Places> right) {
  std::vector<Places> key(std::max(left.size(), right.size()));
  left.resize(key.size());
  right.resize(key.size());
  for (std::size_t part = 0; part < key.size(); ++part) {
    for (std::size_t i = 0; i < rows.schema().size(); ++i) {
      if (Holds(rows->expressions[i], left[part], right[part])) key[part].insert(i);
    }
  }
  return key;
}

bool Equates(const Expr& condition, const Places& left, const Places& right) {
  if (condition->op != Expr::Op::kInfix) return false;
  const std::vector<Expr>& arguments = condition->arguments;
  if (condition->name == "AND")
    return std::ranges::any_of(arguments, [&](const Expr& part) { return Equates(part, left, right); });
  return condition->name == "=" && Holds(arguments[0], left, {}) && Holds(arguments[1], {}, right);
}

// The name of one, if all of the rows come from dimensions.
std::string DimensionOf(const Rel& rows) {
  if (rows->op == Rel::Op::kStored) return rows->table->Spread().is_dimension ? Excerpt(rows->table->Name()) : "";
  std::string name;
  for (const Rel& input : rows->inputs) {
    name = DimensionOf(input);
    if (name.empty()) break;
  }
  return name;
}

// The place of the input that is a dimension, and whose unmatched rows do not stay.
std::optional<std::size_t> SharedSide(const Rel& join) {
  const auto may_share = [&](std::size_t side, JoinKind keeping_other) {
    return (join->join == JoinKind::kInner || join->join == keeping_other) && !DimensionOf(join->inputs[side]).empty();
  };
  if (may_share(1, JoinKind::kLeft)) return 1;
  return may_share(0, JoinKind::kRight) ? std::optional<std::size_t>(0) : std::nullopt;
}

class Tracer {
 public:
  explicit Tracer(const std::function<bool(const Rel&)>& is_staged) : is_staged_(is_staged) {}

  // Of a join whose sides are sharded alike.
  Sharding OfPairs(const Rel& join) const {
    Sharding left = Of(join->inputs[0], "");
    Sharding right = Of(join->inputs[1], "");
    if (left.count == 0) return left;
    if (right.count == 0) return right;
    const std::string both = fmt::format("the tables {} and {}", left.tables[0], right.tables[0]);
    if (left.count != right.count)
      return Sharding::None(fmt::format("{} have {} and {} shards", both, left.count, right.count));
    bool is_aligned = left.key.size() == right.key.size();
    for (std::size_t part = 0; part < left.key.size() && is_aligned; ++part)
      is_aligned = Equates(join->expressions.back(), left.key[part], right.key[part]);
    if (!is_aligned)
      return Sharding::None(fmt::format("its keys do not pair the columns that {} are sharded by", both));
    left.key = KeyAfter(join, left.key, right.key);
    left.tables.insert(left.tables.end(), right.tables.begin(), right.tables.end());
    left.shared.insert(left.shared.end(), right.shared.begin(), right.shared.end());
    left.row_count = std::max(left.row_count, right.row_count);
    return left;
  }

 private:
  Sharding Of(const Rel& rows, std::string node) const {
    if (rows->op == Rel::Op::kNamed) node = Excerpt(rows->text);
    Sharding sharding = Within(rows, node);
    if (sharding.count == 0 || !is_staged_(rows)) return sharding;
    return Sharding::None(fmt::format("the rows of node {} are staged as a whole first", node));
  }

  Sharding Within(const Rel& rows, const std::string& node) const {
    if (rows->op == Rel::Op::kStored) return OfTable(*rows->table);
    if (rows->inputs.empty()) return Sharding::None(fmt::format("node {} does not read a table of the mart", node));
    const bool is_fence = rows->op == Rel::Op::kLimit && rows->count == kAllRows;
    constexpr std::array kRowByRow{Rel::Op::kNamed, Rel::Op::kFilter, Rel::Op::kProject, Rel::Op::kJoin};
    if ((!is_fence && std::ranges::count(kRowByRow, rows->op) == 0) ||
        std::ranges::any_of(rows->expressions, NumbersRows)) {
      const Sharding below = Of(rows->inputs[0], node);
      return below.count == 0 ? below : Sharding::None(fmt::format("node {} does not work row by row", node));
    }
    if (rows->op == Rel::Op::kJoin) return OfJoin(rows, node);
    Sharding sharding = Of(rows->inputs[0], node);
    if (rows->op == Rel::Op::kProject) sharding.key = KeyAfter(rows, sharding.key, {});
    return sharding;
  }

  Sharding OfJoin(const Rel& join, const std::string& node) const {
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
      return Sharding::None(fmt::format("it keeps the unmatched rows of the dimension {}", name));
    if (spread.shard_count == 0) {
      return Sharding::None(fmt::format(
          "table {} {}", name, spread.why_not.empty() ? "was written with no 'shard' or 'dimension'" : spread.why_not));
    }
    Sharding sharding{.count = spread.shard_count, .tables = {name}, .row_count = table.RowCount().value_or(0)};
    for (const std::size_t place : spread.shard_key) sharding.key.push_back({place});
    return sharding;
  }

  const std::function<bool(const Rel&)>& is_staged_;
};

}  // namespace

StoredTable* TableBehind(const Rel& rows) {
  if (rows->op == Rel::Op::kNamed || rows->op == Rel::Op::kProject) return TableBehind(rows->inputs[0]);
  return rows->table.get();
}

JoinMethod MethodOf(const Rel& join, const std::function<bool(const Rel&)>& is_staged) {
  if (const auto shared = SharedSide(join)) {
    return {.is_accelerated = true,
            .description = fmt::format("runs against the dimension {}, which is read once for all threads",
                                       DimensionOf(join->inputs[*shared]))};
  }
  const Sharding sharding = Tracer(is_staged).OfPairs(join);
  if (sharding.count == 0) return {.description = "takes its inputs whole, since " + sharding.why_not};
  return {sharding.count, true, sharding.shared,
          fmt::format("runs shard by shard, over the {} of {}", Counted(sharding.count, "shard"),
                      Join(sharding.tables, " and ")),
          sharding.row_count};
}

}  // namespace millrace
