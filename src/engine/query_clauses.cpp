#include "engine/query_clauses.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/ordinals.h"
#include "base/text.h"

namespace millrace::duck {
namespace {

bool IsAggregateCall(const Syntax& node, Session& session) {
  if (!HasClass(node, "FUNCTION")) return false;
  static const std::vector<std::string> kNames =
      session.Texts("SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'");
  return std::ranges::count(kNames, FoldCase(node["function_name"].get<std::string>())) > 0;
}

bool CallsAggregate(const Syntax& tree, Session& session) {
  return AnyPart(tree, [&](const Syntax& part) { return IsAggregateCall(part, session); });
}

// The index among `count` items that a number stands for in a GROUP BY or an ORDER BY.
std::optional<std::size_t> NumberedItem(const Syntax& key, std::size_t count) {
  if (!HasClass(key, "CONSTANT")) return std::nullopt;
  const std::size_t number = IsConstantOf(key, "INTEGER") ? key["value"].value("value", std::size_t{0}) : 0;
  if (number < 1 || number > count) GiveUpSplit();
  return number - 1;
}

// The index of the one name among `names` that a key is.
std::optional<std::size_t> NamedItem(const Syntax& key, const std::vector<std::string>& names) {
  if (!HasClass(key, "COLUMN_REF") || key["column_names"].size() != 1) return std::nullopt;
  const auto is_it = [&](const std::string& name) {
    return EqualsIgnoringCase(name, key["column_names"][0].get<std::string>());
  };
  if (std::ranges::count_if(names, is_it) > 1) GiveUpSplit();
  const auto found = std::ranges::find_if(names, is_it);
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

std::vector<std::string> AliasesOf(const Syntax& select) {
  std::vector<std::string> aliases;
  for (const Syntax& item : select["select_list"]) aliases.push_back(item["alias"]);
  return aliases;
}

// Takes a SELECT with groups or aggregates into a SELECT of their arguments, a kAggregate step, and a SELECT over that.
class GroupSplit {
 public:
  GroupSplit(const Syntax& select, const QueryPart& input, PartBuilder& parts, Session& session)
      : after_(select), input_(input), parts_(parts), session_(session) {
    if (select["group_sets"].size() > 1 || HasPartOfClass(select["select_list"], "STAR")) GiveUpSplit();
    FindGroups(select);
    group_count_ = values_.size();
    for (const char* clause : {"select_list", "having", "qualify"}) Rewrite(after_[clause]);
    const std::vector<std::string> aliases = AliasesOf(select);
    for (Syntax& modifier : after_["modifiers"]) {
      if (!modifier.value("distinct_on_targets", Syntax()).empty()) GiveUpSplit();
      if (!modifier.contains("orders")) continue;
      for (Syntax& order : modifier["orders"]) {
        if (!NamedItem(order["expression"], aliases)) Rewrite(order["expression"]);
      }
    }
    where_ = std::exchange(after_["where_clause"], std::exchange(after_["having"], nullptr));
    after_["group_expressions"] = after_["group_sets"] = Syntax::array();
    after_["aggregate_handling"] = "STANDARD_HANDLING";
  }

  // The SELECT over the groups.
  const Syntax& after() const { return after_; }

  QueryPart Groups() {
    std::vector<Syntax> results;
    for (std::size_t i = 0; i < group_count_; ++i) results.push_back(ValueSyntax(i));
    for (Syntax& call : calls_) {
      TakeArguments(call);
      results.push_back(call);
    }
    if (results.empty()) GiveUpSplit();
    Syntax before = parts_.NewSelect(values_);
    before["where_clause"] = where_;
    const QueryPart values = parts_.Select(before, input_).Plain();

    Syntax grouped = parts_.NewSelect(results);
    grouped["aggregate_handling"] = "FORCE_AGGREGATES";
    QueryPart part = parts_.Describe(grouped, values).Plain();
    std::vector<NamedExpr> aggregates;
    for (const Syntax& call : calls_) {
      const std::size_t ordinal = group_count_ + aggregates.size();
      const Expr raw = CallOver(call, values, part.rows.schema()[ordinal].type);
      aggregates.push_back({ResultName(aggregates.size()), PartBuilder::Normalized(part, ordinal, raw)});
    }
    part.rows = values.rows.Aggregate(Pick(values.rows.Columns(), OrdinalsFrom(0, group_count_)), aggregates);
    return part;
  }

 private:
  static std::string ResultName(std::size_t index) { return fmt::format("{} result {}", kPartPrefix, index); }
  Syntax ValueSyntax(std::size_t index) const { return ColumnSyntax({values_[index]["alias"].get<std::string>()}); }

  // A text that is the same for two spellings of one expression.
  std::string Likeness(const Syntax& node, bool is_whole = true) const {
    if (!node.is_structured()) return node.dump();
    const std::string alias = is_whole || !node.is_object() ? "" : node.value("alias", "");
    if (const auto column = input_.ColumnNamedBy(node)) return fmt::format("#{} {}", *column, alias);
    std::string text = "(" + alias;
    for (const auto& part : node.items()) {
      if (part.key() != "query_location" && part.key() != "alias") text += Likeness(part.value(), false) + ",";
    }
    return text + ")";
  }

  // Returns the index of the expression among `all`, to which it is added if it is new.
  std::size_t Enter(const Syntax& expression, std::vector<Syntax>& all) const {
    const std::string likeness = Likeness(expression);
    const auto found = std::ranges::find_if(all, [&](const Syntax& known) { return Likeness(known) == likeness; });
    const std::size_t index = found - all.begin();
    if (found == all.end()) all.push_back(expression);
    return index;
  }

  std::size_t AddValue(const Syntax& expression) {
    const std::size_t index = Enter(expression, values_);
    values_[index]["alias"] = fmt::format("{} value {}", kPartPrefix, index);
    return index;
  }

  void FindGroups(const Syntax& select) {
    const Syntax& items = select["select_list"];
    for (const Syntax& key : select["group_expressions"]) {
      auto item = NumberedItem(key, items.size());
      if (!item && !input_.ColumnNamedBy(key)) item = NamedItem(key, AliasesOf(select));
      AddValue(item ? items[*item] : key);
    }
    if (select["aggregate_handling"] != "FORCE_AGGREGATES") return;
    for (const Syntax& item : items) {
      if (CallsAggregate(item, session_)) continue;
      if (HasPartOfClass(item, "WINDOW") || !HasPartOfClass(item, "COLUMN_REF")) GiveUpSplit();
      AddValue(item);
    }
  }

  // Replaces each group and each call of an aggregate by its column.
  void Rewrite(Syntax& node) {
    if (!node.is_structured() || HasClass(node, "CONSTANT")) return;
    if (node.contains("class")) {
      const std::string likeness = Likeness(node);
      const auto group = std::ranges::find_if(values_, [&](const Syntax& key) { return Likeness(key) == likeness; });
      if (group != values_.end() || IsAggregateCall(node, session_)) {
        const std::string name =
            group != values_.end() ? (*group)["alias"].get<std::string>() : ResultName(Enter(node, calls_));
        node = ColumnSyntax({kPartAlias, name}, node["alias"]);
        return;
      }
    }
    if (HasClass(node, "LAMBDA")) GiveUpSplit();  // Its parameters could be taken for columns.
    for (Syntax& child : node) Rewrite(child);
  }

  // A constant stays in most calls, since some functions take nothing else.
  void TakeArguments(Syntax& call) {
    const bool takes_constants = IsOneOf(FoldCase(call["function_name"].get<std::string>()), {"sum", "count"});
    const auto take = [&](Syntax& argument) {
      if (takes_constants ? !argument.is_null() : HasPartOfClass(argument, "COLUMN_REF"))
        argument = ValueSyntax(AddValue(argument));
    };
    call["alias"] = "";
    for (Syntax& argument : call["children"]) take(argument);
    take(call["filter"]);
    for (Syntax& order : call["order_bys"]["orders"]) take(order["expression"]);
  }

  // The call as the aggregate node would make it, if it is one that running values serve.
  static std::optional<Expr> RunningCall(const Syntax& call, const QueryPart& values, const Type& type) {
    std::string name = FoldCase(call["function_name"].get<std::string>());
    const Syntax& children = call["children"];
    const auto filter = values.ColumnNamedBy(call["filter"]);
    const auto column = children.size() == 1 ? values.ColumnNamedBy(children[0]) : std::nullopt;
    const bool counts_rows = name == "count_star" || (name == "count" && children.empty());
    if (filter ? values.rows.schema()[*filter].type.kind != Kind::kBoolean : !call["filter"].is_null())
      return std::nullopt;
    if (counts_rows && !filter) return CountAll();
    if (!counts_rows && !column) return std::nullopt;
    Expr argument = column ? values.rows.At(*column) : Boolean(true);
    if (filter) argument = If(values.rows.At(*filter), argument);
    if (counts_rows) name = "count";
    if (call["distinct"].get<bool>()) name += "_distinct";
    const bool is_known = IsOneOf(name, {"count", "count_distinct", "min", "max"}) ||
                          (name == "sum" && argument.type().IsNumber()) ||
                          (name == "avg" && argument.type().kind == Kind::kDouble);
    return is_known ? std::optional(Call(name, {argument}, type)) : std::nullopt;
  }

  Expr CallOver(const Syntax& call, const QueryPart& values, const Type& type) const {
    if (const auto running = RunningCall(call, values, type)) return *running;
    return parts_.Verbatim(call, type, [&](const Syntax& part) {
      const auto column = values.ColumnNamedBy(part);
      return column ? std::optional(values.RawAt(*column)) : std::nullopt;
    });
  }

  Syntax after_;
  Syntax where_;
  const QueryPart& input_;
  PartBuilder& parts_;
  Session& session_;
  std::vector<Syntax> values_;  // The groups, and then the aggregates' arguments.
  std::size_t group_count_ = 0;
  std::vector<Syntax> calls_;
};

struct Modifiers {
  bool is_distinct = false;
  Syntax orders = Syntax::array();
  std::optional<std::int64_t> limit;
};

Modifiers ModifiersOf(const Syntax& select) {
  Modifiers found;
  for (const Syntax& modifier : select["modifiers"]) {
    if (modifier["type"] == "DISTINCT_MODIFIER" && modifier["distinct_on_targets"].empty()) {
      found.is_distinct = true;
    } else if (modifier["type"] == "ORDER_MODIFIER" && found.orders.empty() && !found.limit) {
      found.orders = modifier["orders"];
    } else if (modifier["type"] == "LIMIT_MODIFIER" && modifier["offset"].is_null() && !found.orders.empty() &&
               !found.limit && IsConstantOf(modifier["limit"], "INTEGER")) {
      found.limit = modifier["limit"]["value"].value("value", std::int64_t{0});
    } else {
      GiveUpSplit();
    }
  }
  return found;
}

QueryPart SplitModifiers(Syntax select, const QueryPart& input, PartBuilder& parts) {
  const Modifiers modifiers = ModifiersOf(select);
  select["modifiers"] = Syntax::array();
  const std::vector<std::string> names = ColumnNames(parts.Describe(select, input).rows.schema());
  const std::vector<std::string> aliases = AliasesOf(select);
  std::vector<std::size_t> keys;
  std::size_t width = names.size();
  for (const Syntax& order : modifiers.orders) {
    const Syntax& key = order["expression"];
    NamedItem(key, aliases);  // This gives up at a name that repeats, which `names` have told apart.
    const auto numbered = NumberedItem(key, names.size());
    const auto item = numbered ? numbered : NamedItem(key, names);
    keys.push_back(item ? *item : width++);
    if (item) continue;
    if (modifiers.is_distinct || HasPartOfClass(key, "STAR")) GiveUpSplit();
    select["select_list"].push_back(key);
    select["select_list"].back()["alias"] = fmt::format("{} key {}", kPartPrefix, keys.size());
  }
  QueryPart part = parts.Select(select, input).Plain();
  if (part.casts.size() != width) GiveUpSplit();
  if (modifiers.is_distinct) part = DistinctRows(part);
  std::vector<SortKey> order;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Expr value = part.rows.At(keys[i]);
    if (value.type().IsNested()) GiveUpSplit();
    if (modifiers.orders[i]["null_order"] == "NULLS FIRST") order.push_back({IsNotNull(value)});
    order.push_back({value, modifiers.orders[i]["type"] == "DESCENDING"});
  }
  if (!order.empty()) part.rows = part.rows.Sorted(order);
  if (modifiers.limit) part.rows = part.rows.First(*modifiers.limit);
  part.rows = part.rows.Select(Pick(part.rows.Columns(), OrdinalsFrom(0, names.size())));
  part.casts.resize(names.size());
  return part;
}

}  // namespace

QueryPart DistinctRows(const QueryPart& part) {
  return {part.Plain().rows.Aggregate(part.rows.Columns(), {}), part.casts};
}

QueryPart SplitClauses(const Syntax& select, const QueryPart& input, PartBuilder& parts, Session& session) {
  const bool has_groups = !select["group_expressions"].empty() || !select["having"].is_null() ||
                          select["aggregate_handling"] != "STANDARD_HANDLING" || CallsAggregate(select, session);
  try {
    if (has_groups) {
      GroupSplit split(select, input, parts, session);
      const QueryPart groups = split.Groups();
      // An aggregate that goes by no known name is still there, and would now take the groups for its rows.
      Syntax probe = split.after();
      probe["modifiers"] = Syntax::array();
      probe["select_list"].push_back(ColumnSyntax({kPartAlias, groups.rows.schema()[0].name}));
      parts.Describe(probe, groups);
      return SplitClauses(split.after(), groups, parts, session);
    }
    if (!select["modifiers"].empty()) return SplitModifiers(select, input, parts);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
  }
  return parts.Select(select, input);
}

}  // namespace millrace::duck
