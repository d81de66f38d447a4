#include "engine/implication.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace millrace::duck {
namespace {

struct Comparison {
  std::string_view type;
  const char* sign;
  const char* mirrored;
};

constexpr std::array kComparisons{
    Comparison{"COMPARE_EQUAL", "=", "="},
    Comparison{"COMPARE_NOTEQUAL", "<>", "<>"},
    Comparison{"COMPARE_LESSTHAN", "<", ">"},
    Comparison{"COMPARE_GREATERTHAN", ">", "<"},
    Comparison{"COMPARE_LESSTHANOREQUALTO", "<=", ">="},
    Comparison{"COMPARE_GREATERTHANOREQUALTO", ">=", "<="},
};

// These give one answer whenever they are asked. The parser writes INTERVAL with some of them.
constexpr std::array<std::string_view, 12> kSteadyFunctions{"+",          "-",          "*",          "trunc",
                                                            "date_trunc", "to_seconds", "to_minutes", "to_days",
                                                            "to_hours",   "to_months",  "to_weeks",   "to_years"};

bool IsSteady(const Syntax& node) {
  if (node["class"] == "CAST") return IsSteady(node["child"]);
  if (node["class"] != "FUNCTION") return node["class"] == "CONSTANT" || node["class"] == "PARAMETER";
  return std::ranges::count(kSteadyFunctions, node["function_name"].get<std::string>()) > 0 &&
         std::ranges::all_of(node["children"], IsSteady);
}

struct Implication {
  Expr Of(const Syntax& node) const {
    const std::string type = node["type"];
    std::vector<Expr> parts;
    if (node["class"] == "CONJUNCTION") {
      for (const Syntax& child : node["children"]) parts.push_back(Of(child));
      return type == "CONJUNCTION_AND" ? AllOf(parts) : AnyOf(parts);
    }
    if (type == "COMPARE_IN") {
      const Syntax& children = node["children"];
      for (std::size_t i = 1; i < children.size(); ++i) parts.push_back(Test(children[0], "=", children[i]));
      return AnyOf(parts);
    }
    if (type == "COMPARE_BETWEEN")
      return AllOf({Test(node["input"], ">=", node["lower"]), Test(node["input"], "<=", node["upper"])});
    if (const auto* known = std::ranges::find(kComparisons, type, &Comparison::type); known != kComparisons.end())
      return AllOf(
          {Test(node["left"], known->sign, node["right"]), Test(node["right"], known->mirrored, node["left"])});
    if (type == "OPERATOR_IS_NULL" || type == "OPERATOR_IS_NOT_NULL") {
      if (const auto column = ColumnOf(node["children"][0]))
        return type == "OPERATOR_IS_NULL" ? IsNull(*column) : IsNotNull(*column);
    }
    return ColumnOf(node).value_or(Boolean(true));
  }

  std::optional<Expr> ColumnOf(const Syntax& node) const {
    if (node["class"] != "COLUMN_REF" || node["column_names"].size() != 1) return std::nullopt;
    const auto index = FindColumn(schema, node["column_names"][0].get<std::string>());
    return index ? std::optional(ColumnAt(schema, *index)) : std::nullopt;
  }

  Expr Test(const Syntax& left, const char* sign, const Syntax& right) const {
    const auto column = ColumnOf(left);
    const auto value = column && IsSteady(right) ? evaluate(right) : std::nullopt;
    if (!column || !value) return Boolean(true);
    const Type& type = column->type();
    const Kind given = value->type.kind;
    // Elsewhere the engine converts the column, and not the value.
    const bool takes_its_type = given == type.kind || (value->type.IsExactNumber() && type.IsExactNumber()) ||
                                (given == Kind::kDate && type.HasDate()) ||
                                (given == Kind::kText && type.HasDate() && right["class"] != "CAST");
    const auto comparable = takes_its_type ? value->ComparableWith(type, zone) : std::nullopt;
    if (!comparable) return Boolean(true);
    return Compare(*column, sign, Literal(given == Kind::kDouble ? *value : *comparable));
  }

  const Schema& schema;
  const TimeZone& zone;
  const std::function<std::optional<Value>(const Syntax&)>& evaluate;
};

}  // namespace

Expr ImpliedBy(const Syntax& condition, const Schema& schema, const TimeZone& zone,
               const std::function<std::optional<Value>(const Syntax&)>& evaluate) {
  return Implication{schema, zone, evaluate}.Of(condition);
}

}  // namespace millrace::duck
