#include "engine/query_split.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "engine/query_clauses.h"
#include "engine/query_parts.h"
#include "engine/user_query.h"

namespace millrace::duck {
namespace {

bool HasNoAlias(const Syntax& part) { return part.value("alias", std::string()).empty(); }

// The rows of a FROM clause, with the names by which a SELECT knows their columns.
struct FromClause {
  struct Name {
    std::string table;
    std::string column;
    bool is_merged = false;  // True for the right column of a USING, which only its table's name reaches.
  };

  QueryPart part;
  std::vector<Name> names;

  // The only column of that name, in that table or else in any.
  std::optional<std::size_t> Find(const std::string& table, const std::string& column) const {
    const auto is_it = [&](const Name& name) {
      return EqualsIgnoringCase(name.column, column) &&
             (table.empty() ? !name.is_merged : EqualsIgnoringCase(name.table, table));
    };
    if (std::ranges::count_if(names, is_it) != 1) return std::nullopt;
    return std::ranges::find_if(names, is_it) - names.begin();
  }

  // The column that an expression is just the name of.
  std::optional<std::size_t> Find(const Syntax& expression) const {
    if (!HasClass(expression, "COLUMN_REF") || expression["column_names"].size() > 2) return std::nullopt;
    const Syntax& parts = expression["column_names"];
    return Find(parts.size() == 2 ? parts[0].get<std::string>() : "", parts.back());
  }

  // A name for the column that no other has.
  std::string OwnName(std::size_t ordinal) const {
    const auto& [table, column, is_merged] = names[ordinal];
    return Find("", column) == ordinal ? column : fmt::format("{} {}.{}", kPartPrefix, table, column);
  }
};

void CollectConjuncts(const Syntax& condition, std::vector<Syntax>& conjuncts) {
  if (condition.is_null()) return;
  if (condition["type"] != "CONJUNCTION_AND") return conjuncts.push_back(condition);
  for (const Syntax& child : condition["children"]) CollectConjuncts(child, conjuncts);
}

// Has each name of a column that starts with its table's go by the one part that all tables have become.
void Requalify(Syntax& node, const FromClause& from) {
  if (!node.is_structured()) return;
  if (HasClass(node, "COLUMN_REF")) {
    Syntax& names = node["column_names"];
    if (const auto column = names.size() > 1 ? from.Find(names[0], names[1]) : std::nullopt) {
      names[0] = kPartAlias;
      names[1] = from.OwnName(*column);
    }
    return;
  }
  for (Syntax& child : node) Requalify(child, from);
}

// The columns that a star stands for. One with EXCLUDE or the like stays as it is, which it can only without a join.
std::vector<Syntax> SpelledStar(Syntax star, const FromClause& from, bool is_join) {
  const std::string table = star["relation_name"];
  std::vector<Syntax> columns;
  for (std::size_t i = 0; i < from.names.size(); ++i) {
    const FromClause::Name& name = from.names[i];
    if (table.empty() ? !name.is_merged : EqualsIgnoringCase(name.table, table))
      columns.push_back(ColumnSyntax({kPartAlias, from.OwnName(i)}, name.column));
  }
  const auto has_entries = [&](const char* list) { return !star.value(list, Syntax()).empty(); };
  if (columns.empty() || star["columns"].get<bool>() || has_entries("qualified_exclude_list")) GiveUpSplit();
  if (std::ranges::none_of(std::array{"exclude_list", "replace_list", "rename_list"}, has_entries)) return columns;
  if (is_join || HasPartOfClass(star["replace_list"], "STAR")) GiveUpSplit();
  star["relation_name"] = "";
  columns.assign(1, star);
  return columns;
}

// The select list with its stars spelled out, and each column under the name that it has there.
Syntax SpelledItems(const Syntax& items, const FromClause& from, bool is_join) {
  Syntax spelled = Syntax::array();
  for (Syntax item : items) {
    if (HasClass(item, "STAR")) {
      for (const Syntax& column : SpelledStar(item, from, is_join)) spelled.push_back(column);
      continue;
    }
    if (HasPartOfClass(item, "STAR")) GiveUpSplit();
    if (HasClass(item, "COLUMN_REF") && HasNoAlias(item)) item["alias"] = item["column_names"].back();
    spelled.push_back(item);
  }
  return spelled;
}

// Builds the condition of one join.
class JoinCondition {
 public:
  // `both` has the names of the two sides' columns.
  JoinCondition(const FromClause& both, const QueryPart& left, const QueryPart& right)
      : both_(both), left_(left), right_(right) {}

  // Adds that two columns are equal, if they are on either side and of one kind.
  bool AddKey(std::optional<std::size_t> a, std::optional<std::size_t> b) {
    if (!a || !b || IsLeft(*a) == IsLeft(*b) || At(*a).type().kind != At(*b).type().kind) return false;
    tests_.push_back(Compare(At(*a), "=", At(*b)));
    has_key_ = true;
    return true;
  }

  bool AddKey(const Syntax& test) {
    return test["type"] == "COMPARE_EQUAL" && AddKey(both_.Find(test["left"]), both_.Find(test["right"]));
  }

  void Add(const Syntax& test, PartBuilder& parts) {
    if (AddKey(test)) return;
    if (HasPartOfClass(test, "LAMBDA") || HasPartOfClass(test, "STAR")) GiveUpSplit();
    const Expr holds = parts.Verbatim(test, {Kind::kBoolean}, [&](const Syntax& part) -> std::optional<Expr> {
      if (!HasClass(part, "COLUMN_REF")) return std::nullopt;
      const auto column = both_.Find(part);
      if (!column) GiveUpSplit();
      return IsLeft(*column) ? left_.RawAt(*column, Side::kLeft)
                             : right_.RawAt(*column - left_.casts.size(), Side::kRight);
    });
    tests_.push_back(Cast(holds, {Kind::kBoolean}));
  }

  // Without a key, all pairs of rows would have to be kept.
  Expr Whole() const {
    if (!has_key_) GiveUpSplit();
    return AllOf(tests_);
  }

  Expr At(std::size_t ordinal) const {
    return IsLeft(ordinal) ? ColumnAt(left_.rows.schema(), ordinal, Side::kLeft)
                           : ColumnAt(right_.rows.schema(), ordinal - left_.casts.size(), Side::kRight);
  }

 private:
  bool IsLeft(std::size_t ordinal) const { return ordinal < left_.casts.size(); }

  const FromClause& both_;
  const QueryPart& left_;
  const QueryPart& right_;
  std::vector<Expr> tests_;
  bool has_key_ = false;
};

JoinKind KindOfJoin(const Syntax& join) {
  for (const JoinKind kind :
       {JoinKind::kInner, JoinKind::kLeft, JoinKind::kRight, JoinKind::kFull, JoinKind::kSemi, JoinKind::kAnti}) {
    if (join["join_type"] == JoinWord(kind) && (join["ref_type"] == "REGULAR" || join["ref_type"] == "CROSS"))
      return kind;
  }
  GiveUpSplit();
}

class QueryTaker {
 public:
  using Tables = std::map<std::string, QueryPart>;  // By their folded names.

  QueryTaker(Session& session, duckdb_dialect::Bindings& bindings) : session_(session), parts_(session, bindings) {}

  const PartBuilder& parts() const { return parts_; }

  QueryPart Take(Syntax node, Tables tables) {
    for (const Syntax& entry : std::exchange(node["cte_map"]["map"], Syntax::array())) {
      const QueryPart part = Take(entry["value"]["query"]["node"], tables);
      tables.insert_or_assign(FoldCase(entry["key"].get<std::string>()), Renamed(part, entry["value"]["aliases"]));
    }
    if (node["type"] == "SET_OPERATION_NODE") return TakeUnion(node, tables);
    if (node["type"] != "SELECT_NODE" || !node["sample"].is_null()) GiveUpSplit();
    const Syntax table = std::exchange(node["from_table"], nullptr);
    const FromClause from = TakeFrom(table, node["where_clause"], tables);
    std::vector<NamedExpr> columns = from.part.rows.Columns();
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].name = from.OwnName(i);
    const Syntax items = std::exchange(node["select_list"], nullptr);
    SpellOrderByAll(node, items, from, table["type"] == "JOIN");
    if (HasPartOfClass(node, "STAR")) GiveUpSplit();
    node["select_list"] = SpelledItems(items, from, table["type"] == "JOIN");
    Requalify(node, from);
    return SplitClauses(node, {from.part.rows.Select(columns), from.part.casts}, parts_, session_);
  }

 private:
  static void SpellOrderByAll(Syntax& select, const Syntax& items, const FromClause& from, bool is_join) {
    for (Syntax& modifier : select["modifiers"]) {
      if (modifier["type"] != "ORDER_MODIFIER" || modifier["orders"].size() != 1) continue;
      Syntax order = modifier["orders"][0];
      const Syntax& key = order["expression"];
      if (!HasClass(key, "STAR") || !key["expr"].is_null() || !key["exclude_list"].empty()) continue;
      const Syntax spelled = SpelledItems(items, from, is_join);
      if (HasPartOfClass(spelled, "STAR")) GiveUpSplit();
      modifier["orders"] = Syntax::array();
      for (std::size_t number = 1; number <= spelled.size(); ++number) {
        order["expression"] = ConstantSyntax("INTEGER", number);
        modifier["orders"].push_back(order);
      }
    }
  }

  static QueryPart Renamed(QueryPart part, const Syntax& aliases) {
    std::vector<NamedExpr> columns = part.Plain().rows.Columns();
    for (std::size_t i = 0; i < std::min(aliases.size(), columns.size()); ++i) columns[i].name = aliases[i];
    part.rows = part.rows.Select(columns);
    if (duckdb_dialect::DistinctNames(part.rows.schema()) != ColumnNames(part.rows.schema())) GiveUpSplit();
    return part;
  }

  QueryPart TakeUnion(const Syntax& node, const Tables& tables) {
    if (node["setop_type"] != "UNION" || !node["modifiers"].empty() || !node.contains("left")) GiveUpSplit();
    const QueryPart left = Take(node["left"], tables).Plain();
    const QueryPart right = Take(node["right"], tables).Plain();
    if (left.casts != right.casts ||
        !std::ranges::equal(left.rows.schema(), right.rows.schema(), {}, &Column::type, &Column::type))
      GiveUpSplit();
    const QueryPart both{Rel::Union({left.rows, right.rows}), left.casts};
    return node["setop_all"].get<bool>() ? both : DistinctRows(both);
  }

  FromClause TakeFrom(const Syntax& table, const Syntax& where, const Tables& tables) {
    if (!table["sample"].is_null()) GiveUpSplit();
    if (table["type"] == "JOIN") return TakeJoin(table, where, tables);
    const auto named = tables.find(FoldCase(table.value("table_name", "")));
    if (table["type"] != "SUBQUERY" && (table["type"] != "BASE_TABLE" || named == tables.end())) GiveUpSplit();
    const QueryPart part = table["type"] == "SUBQUERY" ? Take(table["subquery"]["node"], tables) : named->second;
    FromClause from{Renamed(part, table["column_name_alias"])};
    const std::string alias =
        HasNoAlias(table) ? table.value("table_name", "unnamed_subquery") : table["alias"].get<std::string>();
    for (const Column& column : from.part.rows.schema()) from.names.push_back({alias, column.name});
    return from;
  }

  // The WHERE gives the keys of tables that only commas join. It still tests them itself.
  FromClause TakeJoin(const Syntax& join, const Syntax& where, const Tables& tables) {
    const JoinKind kind = KindOfJoin(join);
    const bool keeps_where = kind == JoinKind::kInner;
    const FromClause left = TakeFrom(join["left"], keeps_where ? where : Syntax(), tables);
    const FromClause right = TakeFrom(join["right"], keeps_where ? where : Syntax(), tables);
    FromClause both = left;
    both.names.insert(both.names.end(), right.names.begin(), right.names.end());
    both.part.casts.insert(both.part.casts.end(), right.part.casts.begin(), right.part.casts.end());
    JoinCondition condition(both, left.part, right.part);
    for (const Syntax& name : join["using_columns"]) {
      const auto own = right.Find("", name);
      const std::size_t ordinal = left.names.size() + own.value_or(0);
      if (!own || KeepsRight(kind) || !condition.AddKey(left.Find("", name), ordinal)) GiveUpSplit();
      both.names[ordinal].is_merged = true;
    }
    std::vector<Syntax> tests;
    CollectConjuncts(join["ref_type"] == "CROSS" ? where : join["condition"], tests);
    for (const Syntax& test : tests)
      join["ref_type"] == "CROSS" ? static_cast<void>(condition.AddKey(test)) : condition.Add(test, parts_);
    const Expr whole = condition.Whole();
    if (OnlyFilters(kind)) both = left;
    std::vector<NamedExpr> columns;
    for (const FromClause::Name& name : both.names)
      columns.push_back({name.table + "." + name.column, condition.At(columns.size())});
    both.part.rows = Rel::Join(left.part.rows, right.part.rows, kind, whole, columns);
    return both;
  }

  Session& session_;
  PartBuilder parts_;
};

// Whether a query has something whose meaning might change if it were taken apart.
bool IsBeyondSplit(const Rel& query, const Syntax& tree) {
  const auto has_prefix = [](const std::string& text) { return FoldCase(text).find(kPartPrefix) != std::string::npos; };
  const auto is_beyond = [](const Syntax& part) {
    const bool takes_names = HasClass(part, "FUNCTION") &&
                             IsOneOf(FoldCase(part["function_name"].get<std::string>()),
                                     {"alias", "struct_insert", "struct_pack", "struct_update", "union_value"}) &&
                             std::ranges::any_of(part["children"], HasNoAlias);
    return takes_names || HasClass(part, "SUBQUERY") || HasClass(part, "COLLATE") ||
           HasClass(part, "POSITIONAL_REFERENCE");
  };
  return has_prefix(query->text) || AnyPart(tree, is_beyond) ||
         std::ranges::any_of(query->inputs, [&](const Rel& input) {
           return std::ranges::any_of(input.schema(), has_prefix, &Column::name);
         });
}

std::optional<SplitQuery> TakeApart(const Rel& query, Session& session, duckdb_dialect::Bindings& bindings) {
  Syntax tree = ParseQuery(session, query->text);
  if (IsBeyondSplit(query, tree)) return std::nullopt;
  KeepDoubles(tree, session);
  QueryTaker::Tables tables;
  for (std::size_t i = 0; i < query->inputs.size(); ++i) {
    const Rel& input = query->inputs[i];
    Rel::Node bare{.op = Rel::Op::kProject, .inputs = {input}};
    for (const std::string& name : duckdb_dialect::DistinctNames(input.schema())) {
      bare.expressions.push_back(input.At(bare.schema.size()));
      bare.schema.push_back({name, bare.expressions.back().type()});
    }
    tables.emplace(FoldCase(query->names[i]),
                   QueryPart{Rel(std::move(bare)), std::vector<std::string>(input.schema().size())});
  }
  QueryTaker taker(session, bindings);
  const Rel rows = taker.Take(tree["node"], tables).rows;
  const auto type_text = [](const Column& column) { return duckdb_dialect::TypeSql(column.type); };
  if (!std::ranges::equal(rows.schema(), query.schema(), {}, type_text, type_text)) return std::nullopt;
  return SplitQuery{rows, taker.parts().shapes()};
}

// Copies the tree `rows` of `from` into `to`. `copies` has the steps that are done, and at first the inputs.
Rel CopyOver(const Rel& rows, const SplitQuery& from, std::map<const Rel::Node*, Rel>& copies, SplitQuery& to) {
  if (const auto known = copies.find(rows.identity()); known != copies.end()) return known->second;
  Rel::Node node = *rows.identity();
  for (Rel& input : node.inputs) input = CopyOver(input, from, copies, to);
  const Rel copy(std::move(node));
  if (rows->op == Rel::Op::kQuery) to.shapes[copy.identity()] = from.shapes.at(rows.identity());
  return copies.emplace(rows.identity(), copy).first->second;
}

}  // namespace

const QuerySplits::Known& QuerySplits::Find(const Rel& query) {
  for (auto [entry, end] = known_.equal_range(query->text); entry != end; ++entry) {
    const Rel& other = entry->second.query;
    if (other->names == query->names &&
        std::ranges::equal(other->inputs, query->inputs, {}, &Rel::schema, &Rel::schema))
      return entry->second;
  }
  Rel::Node pattern = *query.identity();
  for (Rel& input : pattern.inputs) input = Rel({.schema = input.schema()});
  Known known{Rel(std::move(pattern))};
  try {
    known.split = TakeApart(known.query, session_, bindings_);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
  } catch (const Syntax::exception&) {
    known.split.reset();  // The tree has a form that is not known here.
  }
  return known_.emplace(query->text, std::move(known))->second;
}

std::optional<SplitQuery> QuerySplits::Split(const Rel& query) {
  const Known& known = Find(query);
  if (!known.split) return std::nullopt;
  std::map<const Rel::Node*, Rel> copies;
  for (std::size_t i = 0; i < query->inputs.size(); ++i)
    copies.emplace(known.query->inputs[i].identity(), query->inputs[i]);
  SplitQuery split{query};
  split.rows = CopyOver(known.split->rows, *known.split, copies, split);
  return split;
}

}  // namespace millrace::duck
