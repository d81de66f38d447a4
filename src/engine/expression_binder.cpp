#include "engine/expression_binder.h"

#include <map>
#include <utility>

#include "base/error.h"

namespace millrace::duck {
namespace {

template <typename Map, typename Make>
const auto& Remembered(Map& known, const std::string& key, const Make& make) {
  const auto found = known.find(key);
  return (found != known.end() ? found : known.emplace(key, make()).first)->second;
}

void EraseLocations(Syntax& node) {
  if (node.is_object()) node.erase("query_location");
  if (!node.is_structured()) return;
  for (Syntax& child : node) EraseLocations(child);
}

// Using the value in WHERE as well makes DuckDB refuse aggregates and unnest.
Rel ProbeOver(const Expr& value, const std::vector<const Schema*>& inputs) {
  const Rel first({.schema = *inputs[0]});
  const std::vector<NamedExpr> columns{{"value", value}};
  if (inputs.size() == 1) return first.Where(IsNull(value)).Select(columns);
  return Rel::Join(first, Rel({.schema = *inputs[1]}), JoinKind::kInner, IsNull(value), columns);
}

// A probe that has only the columns which `value` uses, with numbers for names.
Rel NamelessProbe(const Expr& value, const std::vector<const Schema*>& inputs) {
  Schema used{{"#"}};
  std::map<std::pair<Side, std::size_t>, std::size_t> ordinals;
  const Expr nameless = Substituted(value, [&](const Expr& column) {
    const auto [entry, is_new] = ordinals.try_emplace({column->side, column->index}, used.size());
    const Schema& input = *inputs.at(column->side == Side::kRight ? 1 : 0);
    if (is_new) used.push_back({"#" + std::to_string(used.size()), input.at(column->index).type});
    return ColumnAt(used, entry->second);
  });
  return ProbeOver(nameless, {&used});
}

}  // namespace

const Syntax& ExpressionBinder::Parse(const std::string& text) {
  return Remembered(trees_, text, [&] { return ParseExpression(session_, text); });
}

const std::string& ExpressionBinder::TextOf(Syntax expression) {
  EraseLocations(expression);
  return Remembered(texts_, expression.dump(), [&] { return ExpressionText(session_, expression); });
}

const LogicalType& ExpressionBinder::Bind(const Rel& probe) {
  if (!unoptimised_) unoptimised_.emplace(session_, stop_).Execute("PRAGMA disable_optimizer");
  Session& session = *unoptimised_;
  const std::string sql = duckdb_dialect::SelectSql(probe, bindings_);
  return Remembered(types_, sql, [&] { return std::move(session.Describe(sql).at(0).type); });
}

// The columns' names matter only to a struct, whose fields may be named after them, and to a mistake's message.
const LogicalType& ExpressionBinder::TypeOf(const Expr& value, const std::vector<const Schema*>& inputs) {
  try {
    const LogicalType& type = Bind(NamelessProbe(value, inputs));
    if (!Normalize(Null({}), type).type().Contains(Kind::kStruct)) return type;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
  }
  return Bind(ProbeOver(value, inputs));
}

const std::string& ExpressionBinder::Evaluate(const Expr& constant) {
  const Rel one_row = Rel({.schema = {Column()}}).Aggregate({}, {{"", CountAll()}});
  const std::string sql = duckdb_dialect::SelectSql(one_row.Select({{"", Cast(constant, {})}}), bindings_);
  return Remembered(values_, sql, [&] { return session_.Texts(sql).at(0); });
}

}  // namespace millrace::duck
