#include "load/own_key.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "base/ordinals.h"

namespace millrace {
namespace {

// Nothing if the rows have no key. A key with no columns stands for at most one row.
using FoundKey = std::optional<std::vector<std::size_t>>;

bool IsColumn(const Expr& value, Side side) { return value->op == Expr::Op::kColumn && value->side == side; }

// Where a step has the columns that are `key` in its input on that side.
FoundKey PassedOn(const Rel& step, const FoundKey& key, Side side) {
  if (!key) return key;
  std::vector<std::size_t> ordinals;
  const auto end = step->expressions.begin() + std::ssize(step.schema());
  for (const std::size_t part : *key) {
    const auto found = std::find_if(step->expressions.begin(), end,
                                    [&](const Expr& value) { return IsColumn(value, side) && value->index == part; });
    if (found == end) return std::nullopt;
    ordinals.push_back(found - step->expressions.begin());
  }
  return ordinals;
}

// Adds the columns of one side that a join's condition holds equal to a column of the other.
void CollectEquated(const Expr& condition, Side side, std::set<std::size_t>& ordinals) {
  if (condition->op != Expr::Op::kInfix) return;
  const std::vector<Expr>& parts = condition->arguments;
  if (condition->name == "AND") {
    for (const Expr& part : parts) CollectEquated(part, side, ordinals);
  }
  const Side other = side == Side::kLeft ? Side::kRight : Side::kLeft;
  for (std::size_t i = 0; condition->name == "=" && i < 2; ++i) {
    if (IsColumn(parts[i], side) && IsColumn(parts[1 - i], other)) ordinals.insert(parts[i]->index);
  }
}

// The keys of the joins that have been looked at. Several paths may lead to one.
using KeysOfJoins = std::map<const Rel::Node*, FoundKey>;

FoundKey FindKey(const Rel& rows, KeysOfJoins& known);

// Whether each row of a join's other side has at most one match on this one.
bool MatchesOnce(const Rel& join, Side side, KeysOfJoins& known) {
  const Rel& rows = join->inputs[side == Side::kLeft ? 0 : 1];
  std::set<std::size_t> equated;
  CollectEquated(join->expressions.back(), side, equated);
  const FoundKey key = FindKey(rows, known);
  return IsUniqueBy(rows, {equated.begin(), equated.end()}) ||
         (key && std::ranges::all_of(*key, [&](std::size_t part) { return equated.contains(part); }));
}

FoundKey KeyOfJoin(const Rel& join, KeysOfJoins& known) {
  const JoinKind kind = join->join;
  FoundKey left = PassedOn(join, FindKey(join->inputs[0], known), Side::kLeft);
  if (left && (OnlyFilters(kind) || (!KeepsRight(kind) && MatchesOnce(join, Side::kRight, known)))) return left;
  if (kind != JoinKind::kInner && kind != JoinKind::kRight) return std::nullopt;
  const FoundKey right = PassedOn(join, FindKey(join->inputs[1], known), Side::kRight);
  return right && MatchesOnce(join, Side::kLeft, known) ? right : std::nullopt;
}

// The value that AsSortKey was given, which wraps a column of doubles.
Expr BehindSortKey(const Expr& key) {
  if (key->op != Expr::Op::kIf || key->arguments[0]->name != "IS NOT NULL") return key;
  const Expr& tested = key->arguments[0]->arguments[0];
  const Expr& value = key->arguments[1];
  return IsColumn(tested, Side::kOnly) && tested->index == value->index ? value : key;
}

// The partition of which a filter keeps the first row, as that of a dedupe does.
FoundKey KeyOfFirstRows(const Rel& filter) {
  const Expr& test = filter->expressions[0];
  const Rel& ranked = filter->inputs[0];
  if (test->name != "=" || !IsColumn(test->arguments[0], Side::kOnly) || test->arguments[1]->value.text != "1" ||
      ranked->op != Rel::Op::kProject)
    return std::nullopt;
  const Expr& rank = ranked->expressions[test->arguments[0]->index];
  if (rank->outline.empty() || rank->outline[0]->name != "window") return std::nullopt;
  // The outline has the function's name first, and the arguments that partition the rows fifth; see Windowed.
  const std::vector<Expr>& window = rank->outline[0]->arguments;
  if (window[0]->value.text != "row_number") return std::nullopt;
  std::vector<std::size_t> key;
  for (const Expr& argument : window[4]->arguments) {
    const Expr& part = BehindSortKey(rank->arguments[argument->index]);
    if (!IsColumn(part, Side::kOnly)) return std::nullopt;
    key.push_back(part->index);
  }
  return PassedOn(ranked, key, Side::kOnly);
}

FoundKey FindKey(const Rel& rows, KeysOfJoins& known) {
  if (FoundKey key = rows->op == Rel::Op::kFilter ? KeyOfFirstRows(rows) : std::nullopt) return key;
  switch (rows->op) {
    case Rel::Op::kAggregate: return OrdinalsFrom(0, rows->count);
    case Rel::Op::kProject: return PassedOn(rows, FindKey(rows->inputs[0], known), Side::kOnly);
    case Rel::Op::kJoin:
      if (!known.contains(rows.identity())) known.emplace(rows.identity(), KeyOfJoin(rows, known));
      return known.at(rows.identity());
    case Rel::Op::kNamed:
    case Rel::Op::kFilter:
    case Rel::Op::kSort:
    case Rel::Op::kLimit:
    case Rel::Op::kSample: return FindKey(rows->inputs[0], known);
    default: return std::nullopt;
  }
}

}  // namespace

std::vector<std::size_t> DerivedKey(const Rel& rows) {
  KeysOfJoins known;
  std::vector<std::size_t> key = FindKey(rows, known).value_or(std::vector<std::size_t>());
  const auto is_unindexable = [&](std::size_t part) {
    const Type& type = rows.schema()[part].type;
    return type.IsNested() || type.kind == Kind::kJson || type.kind == Kind::kNull;
  };
  constexpr std::size_t kMostIndexedColumns = 16;
  if (key.size() > kMostIndexedColumns || std::ranges::any_of(key, is_unindexable)) key.clear();
  return key;
}

}  // namespace millrace
