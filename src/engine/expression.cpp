#include "engine/expression.h"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/sparse.h"
#include "base/text.h"
#include "base/type_guess.h"
#include "engine/implication.h"
#include "engine/outline.h"
#include "engine/padding.h"
#include "engine/quotients.h"
#include "engine/sparse_probe.h"
#include "engine/syntax.h"

namespace millrace::duck {
namespace {

// SQL writes these calls without brackets, so they parse as columns.
constexpr std::array<std::string_view, 5> kBareCalls{"current_date", "current_time", "current_timestamp", "localtime",
                                                     "localtimestamp"};
// The engine gives the arguments of these one type.
constexpr std::array<std::string_view, 3> kUnifyingCalls{"greatest", "least", "list_value"};

using Operands = std::vector<Syntax*>;

Operands ChildrenOf(Syntax& node) {
  Operands children;
  for (Syntax& child : node["children"]) children.push_back(&child);
  return children;
}

// Elsewhere `a -> b` is the JSON operator.
bool TakesLambdas(const std::string& function) {
  return function.starts_with("list_") || function.starts_with("array_") || function == "apply" ||
         function == "filter" || function == "reduce";
}

// Works on the parser's tree from the leaves up. A part that has become one of our expressions is replaced by a
// "hole": a column reference whose name holds its number.
class Compiler {
 public:
  Compiler(const ExpressionScope& scope, const Environment& environment, ExpressionBinder& binder, bool makes_dense)
      : scope_(scope), environment_(environment), binder_(binder), makes_dense_(makes_dense) {}

  Expr Compile(Syntax tree) {
    while (tree.dump().find(mark_) != std::string::npos) mark_ += 'x';
    Rewrite(tree, true);
    RestorePadding(tree);
    if (IsConstantOf(tree, "NULL")) return Null({Kind::kNull});
    Expr value = ToExpr(tree);
    if (value->op != Expr::Op::kVerbatim) return value;
    if (IsHole(tree) && value.type().kind == Kind::kNull) return Null({Kind::kNull});
    return Normalize(value, Bind(value));
  }

 private:
  struct Hole {
    Expr value;
    std::optional<Value> parameter;
    std::optional<Expr> padded;  // The column that `value` is without its padding.
  };

  // `is_passed_on` says that nothing computes with the value, so numeric text can stay as it is.
  void Rewrite(Syntax& node, bool is_passed_on = false) {
    if (!node.is_structured()) return;
    const std::string kind = node.is_object() ? node.value("class", "") : "";
    if (kind == "COLUMN_REF") return ResolveColumn(node, is_passed_on);
    if (kind == "PARAMETER") return FillWithParameter(node, scope_.parameters.Get(node["identifier"]));
    if (kind == "CONSTANT") {
      // DuckDB would print it as a decimal.
      if (IsConstantOf(node, "DOUBLE")) Fill(node, Literal({{Kind::kDouble}, node["value"]["value"].dump()}));
      return;
    }
    if (kind == "FUNCTION") {
      RewriteArguments(node);
      for (Syntax* argument : ArgumentsThatSeePadding(node)) RestorePadding(*argument);
    } else if (kind == "CAST") {
      Rewrite(node["child"], node["cast_type"]["id"] == "VARCHAR" || node["cast_type"]["id"] == "DOUBLE");
    } else if (kind == "OPERATOR" && (node["type"] == "OPERATOR_IS_NULL" || node["type"] == "OPERATOR_IS_NOT_NULL")) {
      Rewrite(node["children"][0], true);
      RestorePadding(node["children"][0]);
    } else {
      for (Syntax& child : node) Rewrite(child);
    }
    // A lambda's variables have no type outside it.
    if (!kind.empty() && variables_.empty()) KeepExact(node, kind);
  }

  void RewriteArguments(Syntax& call) {
    // In `name.upper()`, the parser takes the column for a schema.
    if (const std::string schema = call["schema"]; !schema.empty() && schema != "main") {
      Syntax receiver = ReferenceTo(schema);
      if (!call["catalog"].get<std::string>().empty())
        receiver["column_names"].insert(receiver["column_names"].begin(), call["catalog"]);
      call["children"].insert(call["children"].begin(), receiver);
      call["schema"] = call["catalog"] = "";
    }
    Syntax& arguments = call["children"];
    for (Syntax& argument : arguments) {
      const bool is_first = &argument == &arguments[0];
      if (argument["class"] != "LAMBDA" || is_first || !TakesLambdas(call["function_name"])) {
        Rewrite(argument);
        continue;
      }
      const std::size_t outer = variables_.size();
      Syntax& left = argument["lhs"];
      const Operands declared = left["class"] == "FUNCTION" ? ChildrenOf(left) : Operands{&left};
      for (const Syntax* variable : declared) {
        if (variable->contains("column_names")) variables_.push_back((*variable)["column_names"][0]);
      }
      Rewrite(argument["expr"]);
      variables_.resize(outer);
    }
  }

  void ResolveColumn(Syntax& node, bool is_passed_on) {
    std::vector<std::string> path = node["column_names"];
    if (FindName(variables_, path[0]) || std::ranges::count(variables_, path[0]) > 0) return;
    std::vector<std::size_t> inputs{0};
    if (scope_.inputs.size() == 2) {
      inputs.push_back(1);
      if (path.size() > 1 && (EqualsIgnoringCase(path[0], "l") || EqualsIgnoringCase(path[0], "r"))) {
        inputs = {EqualsIgnoringCase(path[0], "l") ? 0U : 1U};
        path.erase(path.begin());
      }
    }
    std::vector<std::pair<std::size_t, std::size_t>> found;
    for (const std::size_t input : inputs) {
      if (const auto column = FindColumn(*scope_.inputs[input], path[0])) found.emplace_back(input, *column);
    }
    if (found.empty() && std::ranges::count(kBareCalls, FoldCase(path[0])) > 0) return;
    if (found.empty()) {
      Schema candidates;
      for (const std::size_t input : inputs) std::ranges::copy(*scope_.inputs[input], std::back_inserter(candidates));
      throw Error(ErrorKind::kInvalid, NoSuchColumn(candidates, path[0]));
    }
    if (found.size() > 1)
      throw Error::Invalid("expression.ambiguous_column",
                           "Both sides have a column '{column}'. Write l.{column} or r.{column}.", Printable(path[0]));

    Expr value = ColumnValue(found[0].first, found[0].second, is_passed_on);
    for (const std::string& field : std::span(path).subspan(1)) value = FieldOf(value, field);
    if (makes_dense_) value = ConvertOrFail(value, Dense(value.type()));
    Fill(node, Unpadded(value));
    if (value.type().IsPadded()) holes_.back().padded = value;
  }

  bool WasPadded(const Syntax& node) const { return IsHole(node) && HoleOf(node).padded.has_value(); }

  void RestorePadding(Syntax& node) {
    if (const std::optional<Expr> padded = IsHole(node) ? HoleOf(node).padded : std::nullopt) Fill(node, *padded);
  }

  // The spaces at the end of a text do not count beside a padded one.
  void UnpadCompared(const Operands& operands) {
    if (std::ranges::none_of(operands, [&](const Syntax* operand) { return WasPadded(*operand); })) return;
    for (Syntax* operand : operands) {
      if (IsConstantOf(*operand, "VARCHAR")) {
        Fill(*operand, Literal(Value::Text(WithoutPadding((*operand)["value"]["value"].get<std::string>()))));
      } else if (IsHole(*operand) && HoleOf(*operand).value->arguments.empty()) {
        Fill(*operand, BesidePadded(ToExpr(*operand)));
      }
    }
  }

  Expr ColumnValue(std::size_t input, std::size_t column, bool is_passed_on) const {
    const Expr value = is_passed_on ? ColumnAt(*scope_.inputs[input], column) : scope_.operand(input, column);
    // Without a type, it fits whatever is done with it.
    if (value.type().kind == Kind::kNull) return Verbatim({"NULL"}, {}, value.type());
    return scope_.inputs.size() == 1 ? value : OnSide(value, input == 0 ? Side::kLeft : Side::kRight);
  }

  static Expr FieldOf(const Expr& value, const std::string& field) {
    const Type& type = value.type();
    if (type.kind == Kind::kJson) return Call("json_extract", {value, Literal(Value::Text(field))}, type);
    const auto index = FindName(type.names, field);
    if (!index)
      throw Error(ErrorKind::kInvalid, Message("expression.no_field", "No field {field} in a value of type {type}.",
                                               Excerpt(field), TypeName(type))
                                           .Then(Suggestion(field, OwnFields(type).names)));
    return FieldOfStruct(value, type.names[*index], type.children[*index]);
  }

  void FillWithParameter(Syntax& node, const Value& value) {
    // Left bare, these take the type that their place needs, such as round's INTEGER.
    const bool is_bare = !value.text || value.type.kind == Kind::kInteger;
    const Expr bare = WithOutline(Verbatim({"(" + value.text.value_or("NULL") + ")"}, {}, value.type), Literal(value));
    Fill(node, is_bare ? bare : Literal(value));
    holes_.back().parameter = value;
  }

  void KeepExact(Syntax& node, const std::string& kind) {
    const std::string type = node["type"];
    const std::string function = node.value("function_name", "");
    if (kind == "COMPARISON") {
      TypeCompared({&node["left"], &node["right"]});
    } else if (kind == "BETWEEN") {
      TypeCompared({&node["input"], &node["lower"], &node["upper"]});
    } else if (type == "COMPARE_IN" || type == "COMPARE_NOT_IN") {
      TypeCompared(ChildrenOf(node));
    } else if (type == "OPERATOR_COALESCE" || std::ranges::count(kUnifyingCalls, function) > 0) {
      Unify(ChildrenOf(node));
    } else if (kind == "CASE") {
      Operands branches{&node["else_expr"]};
      for (Syntax& check : node["case_checks"]) branches.push_back(&check["then_expr"]);
      Unify(branches);
    } else if ((function == "*" || function == "+" || function == "-") && node["children"].size() == 2) {
      ReadTextsAsNumbers(ChildrenOf(node), false);
      WidenArithmetic(node["children"][0], node["children"][1], function == "*");
    } else if (kind == "FUNCTION") {
      if (IsOneOf(function, {"round", "trunc", "round_even", "roundbankers"})) NarrowDigits(ChildrenOf(node));
      PassOnUntyped(node);
      DivideExactly(node);
    }
  }

  // DuckDB takes the digits to round to as an INTEGER, and our integers are BIGINT.
  void NarrowDigits(const Operands& operands) {
    if (operands.size() != 2) return;
    Syntax& digits = *operands[1];
    if (!IsHole(digits) && digits["class"] == "CONSTANT") return;
    if ((IsHole(digits) && HoleOf(digits).parameter) || TypeOf(digits).kind != Kind::kInteger) return;
    Fill(digits, Verbatim({"CAST(", " AS INTEGER)"}, {ToExpr(digits)}, {Kind::kInteger}));
  }

  // This takes in the calls inside the node's lambdas too. DuckDB's own division is right for a double.
  void DivideExactly(Syntax& call) {
    if (!HasQuotient(call)) return;
    const auto is_exact = [&](Syntax* operand) { return TypeOf(*operand).IsExactNumber(); };
    if (call["function_name"] == "/" && !std::ranges::all_of(ChildrenOf(call), is_exact)) {
      TypeOf(call);  // That makes it a hole, which no call around it looks into again.
      return;
    }
    MakeQuotientsExact(call, [&](const Syntax& candidate) {
      try {
        return Bind(ToExpr(candidate)), true;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kInvalid) throw;
        return false;
      }
    });
  }

  // A column with no values has no type by which DuckDB could choose among the forms of a function.
  void PassOnUntyped(Syntax& call) {
    const auto is_untyped = [&](const Syntax* node) {
      return IsHole(*node) && HoleOf(*node).value.type().kind == Kind::kNull;
    };
    if (std::ranges::none_of(ChildrenOf(call), is_untyped)) return;
    try {
      Bind(ToExpr(call));
    } catch (const Error& error) {
      if (!DuckDbText(error).starts_with("Could not choose")) throw;
      Fill(call, Verbatim({"NULL"}, {}, {Kind::kNull}));
    }
  }

  void TypeCompared(const Operands& operands) {
    TypeComparedValues(operands);
    ReadTextsAsNumbers(operands, true);
    UnpadCompared(operands);
  }

  // Beside an integer, DuckDB would round the text '2.75' and take '0x1F' for 31.
  void ReadTextsAsNumbers(const Operands& operands, bool also_columns) {
    std::vector<Type> types;
    for (Syntax* operand : operands) types.push_back(TypeOf(*operand));
    const auto number = std::ranges::find_if(types, &Type::IsNumber);
    if (number == types.end()) return;
    const int scale = std::max(number->scale, std::min(kShortDigits, kMaxPrecision - number->WholeDigits()));
    for (std::size_t i = 0; i < operands.size(); ++i) {
      Syntax& operand = *operands[i];
      if (IsConstantOf(operand, "VARCHAR")) {
        const std::string text = operand["value"]["value"];
        const auto value = Value::Number(text);
        if (!value)
          throw Error::Invalid("expression.not_a_number", "{value} stands beside a number, and is not one.",
                               Excerpt(text));
        Fill(operand, Literal(*value));
      } else if (also_columns && types[i].kind == Kind::kText) {
        Fill(operand,
             scope_.convert(ToExpr(operand), number->IsExactNumber() ? Type::Decimal(kMaxPrecision, scale) : *number));
      }
    }
  }

  // DuckDB would cast '2.75' to the other side's type, and find it equal to 3.
  void TypeComparedValues(const Operands& operands) {
    const auto written = [&](const Syntax* node) -> std::optional<Value> {
      if (IsConstantOf(*node, "VARCHAR")) return Value::Text((*node)["value"]["value"].get<std::string>());
      return IsHole(*node) ? HoleOf(*node).parameter : std::nullopt;
    };
    const auto anchor = std::ranges::find_if(operands, [&](const Syntax* node) { return !written(node); });
    if (anchor == operands.end() ||
        std::ranges::none_of(operands, [&](const Syntax* node) { return written(node).has_value(); }))
      return;
    const Type type = TypeOf(**anchor);
    if (!type.IsNumber() && !type.HasDate() && type.kind != Kind::kText) return;
    for (Syntax* operand : operands) {
      const auto value = written(operand);
      if (!value || !value->text || value->type.kind == type.kind) continue;
      if (const auto comparable = value->ComparableWith(type, environment_.zone)) {
        Fill(*operand, Literal(*comparable));
      } else if (type.IsNumber() || IsHole(*operand)) {
        throw Error::Invalid("expression.not_comparable", "{value} cannot be compared with a value of type {type}.",
                             Excerpt(*value->text), DescribeType(type));
      }
    }
  }

  // DuckDB would drop decimal ordinals to keep whole digits, and digits to reach a double.
  void Unify(const Operands& branches) {
    ReadTextsAsNumbers(branches, false);
    std::vector<Type> types;
    Type common{Kind::kNull};
    int scale = 0;
    for (Syntax* branch : branches) {
      types.push_back(TypeOf(*branch));
      common = Widen(common, types.back());
      scale = std::max(scale, types.back().scale);
    }
    if (common.kind != Kind::kNumeric) return;
    const bool has_double = std::ranges::count(types, Kind::kDouble, &Type::kind) > 0;
    for (std::size_t i = 0; i < branches.size(); ++i) {
      if (!types[i].IsExactNumber()) continue;
      const Expr value = Cast(ToExpr(*branches[i]), types[i]);
      Fill(*branches[i], scope_.convert(value, has_double ? Type{Kind::kDouble} : Type::Decimal(kMaxPrecision, scale)));
    }
  }

  void WidenArithmetic(Syntax& left, Syntax& right, bool is_product) {
    const std::array operands{&left, &right};
    const std::array types{TypeOf(left), TypeOf(right)};
    // A written integer has only 32 bits.
    if (is_product && types[0].kind == Kind::kInteger && types[1] == types[0]) Fill(left, Cast(ToExpr(left), types[0]));
    for (std::size_t i = 0; i < 2; ++i) {
      const Type& own = types.at(i);
      const Type& other = types.at(1 - i);
      Syntax& operand = *operands.at(i);
      if (own.kind == Kind::kInteger && other.kind == Kind::kDate) {
        // Our integers are all BIGINT, which DuckDB does not add to a date.
        Fill(operand, WithOutline(Verbatim({"CAST(", " AS INTEGER)"}, {ToExpr(operand)}, own), Argument(0)));
      } else if (own.kind == Kind::kDecimal && own.precision <= kShortDigits && other.IsExactNumber() &&
                 own.precision + other.WholeDigits() + other.scale > kShortDigits) {
        // DuckDB keeps a result within 18 digits unless an operand has more.
        Fill(operand, Cast(ToExpr(operand), Type::Decimal(kShortDigits + 1, own.scale)));
        return;
      }
    }
  }

  // The type of ours that is nearest to the one DuckDB gives it.
  Type TypeOf(Syntax& node) {
    if (IsConstantOf(node, "NULL")) return {Kind::kNull};
    if (IsConstantOf(node, "VARCHAR")) return {Kind::kText};
    if (IsConstantOf(node, "INTEGER")) return {Kind::kInteger};
    if (!IsHole(node)) {
      const Expr value = ToExpr(node);
      Fill(node, Retyped(value, Normalize(value, Bind(value)).type()));
    }
    return HoleOf(node).value.type();
  }

  const LogicalType& Bind(const Expr& value) {
    try {
      return binder_.TypeOf(value, scope_.inputs);
    } catch (const Error& error) {
      if (!DuckDbText(error).starts_with("WHERE clause cannot contain aggregates")) throw;
      throw Error::Invalid("expression.aggregate",
                           "An expression sees one row at a time. Use an aggregate node for sums and counts.");
    }
  }

  Expr ToExpr(const Syntax& node) {
    if (IsHole(node)) return HoleOf(node).value;
    const std::string& text = binder_.TextOf(node);
    std::vector<std::string> pieces;
    std::vector<Expr> arguments;
    std::map<std::string, std::size_t> ordinals;  // Each hole's ordinal among the arguments, by its name.
    std::size_t done = 0;
    for (std::size_t start = text.find(mark_); start != std::string::npos; start = text.find(mark_, done)) {
      pieces.push_back(text.substr(done, start - done));
      std::size_t digits = 0;
      arguments.push_back(holes_.at(std::stoul(text.substr(start + mark_.size(), 10), &digits)).value);
      done = start + mark_.size() + digits;
      ordinals.emplace(text.substr(start, done - start), arguments.size() - 1);
    }
    pieces.push_back(text.substr(done));
    pieces.front().insert(0, "(");
    pieces.back() += ')';
    const Expr value = Verbatim(std::move(pieces), std::move(arguments), {});
    const auto outline = OutlineOf(node, [&](const Syntax& part) -> std::optional<std::size_t> {
      const auto found = IsHole(part) ? ordinals.find(part["column_names"][0].get<std::string>()) : ordinals.end();
      return found == ordinals.end() ? std::nullopt : std::optional(found->second);
    });
    return outline ? WithOutline(value, *outline) : value;
  }

  static Syntax ReferenceTo(const std::string& name) {
    return {{"class", "COLUMN_REF"}, {"type", "COLUMN_REF"}, {"alias", ""}, {"column_names", Syntax::array({name})}};
  }

  void Fill(Syntax& node, const Expr& value) {
    Syntax reference = ReferenceTo(mark_ + std::to_string(holes_.size()));
    reference["alias"] = node["alias"];
    node = std::move(reference);
    holes_.push_back({value});
  }

  bool IsHole(const Syntax& node) const {
    return node["class"] == "COLUMN_REF" && node["column_names"][0].get<std::string>().starts_with(mark_);
  }

  const Hole& HoleOf(const Syntax& node) const {
    return holes_.at(std::stoul(node["column_names"][0].get<std::string>().substr(mark_.size())));
  }

  const ExpressionScope& scope_;
  const Environment& environment_;
  ExpressionBinder& binder_;
  bool makes_dense_;            // Whether sparse structs lose their hidden field.
  std::string mark_ = "hole_";  // Made longer until the user's text does not contain it.
  std::vector<Hole> holes_;
  std::vector<std::string> variables_;  // The variables of the lambdas around the current node.
};

// In `name.upper()`, the parser takes the column for a schema.
void CollectNames(const Syntax& node, std::vector<std::string>& names) {
  if (!node.is_structured()) return;
  if (HasClass(node, "COLUMN_REF")) {
    for (const Syntax& name : node["column_names"]) names.push_back(name);
    return;
  }
  if (HasClass(node, "FUNCTION") && !node["schema"].get<std::string>().empty())
    names.insert(names.end(), {node["schema"].get<std::string>(), node["catalog"].get<std::string>()});
  for (const Syntax& child : node) CollectNames(child, names);
}

bool ExpressionSeesHiddenFields(const Syntax& tree, const ExpressionScope& scope, Compiler compiler) {
  const auto is_sparse = [](const std::optional<NamedColumn>& named) { return named && HasSparse(named->column.type); };
  if (std::ranges::none_of(ColumnsNamedIn(tree, scope), is_sparse)) return false;
  try {
    compiler.Compile(SparseProbe(tree));
    return false;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return true;
  }
}

}  // namespace

std::vector<std::optional<NamedColumn>> ColumnsNamedIn(const Syntax& tree, const ExpressionScope& scope) {
  std::vector<std::string> names;
  CollectNames(tree, names);
  std::vector<std::optional<NamedColumn>> columns;
  for (const std::string& name : names) {
    for (const Schema* input : scope.inputs) {
      const auto ordinal = FindColumn(*input, name);
      columns.push_back(ordinal ? std::optional(NamedColumn{*ordinal, (*input)[*ordinal]}) : std::nullopt);
    }
  }
  return columns;
}

Expr CompileExpression(const Syntax& tree, const ExpressionScope& scope, const Environment& environment,
                       ExpressionBinder& binder) {
  const bool makes_dense = ExpressionSeesHiddenFields(tree, scope, Compiler(scope, environment, binder, false));
  const auto compile = [&](const Syntax& part) {
    return Compiler(scope, environment, binder, makes_dense).Compile(part);
  };
  Expr value = compile(tree);
  if (value.type().kind != Kind::kBoolean || scope.inputs.size() != 1) return value;
  const auto evaluate = [&](const Syntax& part) -> std::optional<Value> {
    if (IsConstantOf(part, "INTEGER")) return Value{{Kind::kInteger}, part["value"]["value"].dump()};
    const Expr constant = compile(part);
    if (constant->op == Expr::Op::kLiteral) return constant->value;
    try {
      return Value::Parse(binder.Evaluate(constant), constant.type(), environment.zone);
    } catch (const EvaluationError&) {
      return std::nullopt;  // The run will say why, if a row gets that far.
    }
  };
  return WithImplied(value, ImpliedBy(tree, *scope.inputs[0], environment.zone, evaluate));
}

}  // namespace millrace::duck
