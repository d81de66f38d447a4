#include "engine/query_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/ordinals.h"
#include "base/text.h"
#include "sql/query_text.h"
#include "sql/statements.h"

namespace millrace::duck {
namespace {

constexpr const char* kPartTable = "#millrace rows";

// The name of an integer type that is not ours, and otherwise the empty text.
std::string OtherIntegerType(const LogicalType& type) {
  switch (duckdb_get_type_id(type.get())) {
    case DUCKDB_TYPE_TINYINT: return "TINYINT";
    case DUCKDB_TYPE_SMALLINT: return "SMALLINT";
    case DUCKDB_TYPE_INTEGER: return "INTEGER";
    case DUCKDB_TYPE_HUGEINT: return "HUGEINT";
    default: return "";
  }
}

// The part with only the columns that a SELECT may use, so that no others are kept.
QueryPart WithNamedColumns(const QueryPart& input, const Syntax& select) {
  if (HasPartOfClass(select, "STAR")) return input;
  std::set<std::string> names;
  AnyPart(select, [&](const Syntax& part) {
    for (const Syntax& name : HasClass(part, "COLUMN_REF") ? part["column_names"] : Syntax::array())
      names.insert(FoldCase(name.get<std::string>()));
    // A call such as tag.upper() has its column in place of a schema.
    if (HasClass(part, "FUNCTION"))
      names.insert({FoldCase(part.value("schema", "")), FoldCase(part.value("catalog", ""))});
    return false;
  });
  std::vector<std::size_t> ordinals = OrdinalsFrom(0, input.casts.size());
  std::erase_if(ordinals, [&](std::size_t i) { return !names.contains(FoldCase(input.rows.schema()[i].name)); });
  if (ordinals.empty()) return {input.rows.Select({{"#millrace row", Boolean(true)}}), {""}};
  return {input.rows.Select(Pick(input.rows.Columns(), ordinals)), Pick(input.casts, ordinals)};
}

// The columns by which every window function of a SELECT is partitioned, or nothing if it has none.
std::optional<std::vector<std::size_t>> SharedPartition(const Syntax& select, const QueryPart& input) {
  std::optional<std::vector<std::size_t>> shared;
  AnyPart(select, [&](const Syntax& part) {
    if (!HasClass(part, "WINDOW")) return false;
    std::vector<std::size_t> own;
    for (const Syntax& key : part["partitions"]) {
      const auto column = input.ColumnNamedBy(key);
      if (column && (!shared || std::ranges::count(*shared, *column) > 0)) own.push_back(*column);
    }
    shared = std::move(own);
    return false;
  });
  return shared;
}

void ReplaceArguments(Syntax& node, const std::function<std::optional<Expr>(const Syntax&)>& argument_of,
                      std::vector<Expr>& arguments) {
  if (!node.is_structured()) return;
  if (const auto argument = node.contains("class") ? argument_of(node) : std::nullopt) {
    node = ColumnSyntax({fmt::format("{} {}", kPartPrefix, arguments.size())}, node["alias"]);
    return arguments.push_back(*argument);
  }
  for (Syntax& child : node) ReplaceArguments(child, argument_of, arguments);
}

}  // namespace

void GiveUpSplit() { throw Error::Invalid("engine.query_not_split", "The query cannot be taken apart."); }

const QueryPart& QueryPart::Plain() const {
  if (!is_plain) GiveUpSplit();
  return *this;
}

Expr QueryPart::RawAt(std::size_t ordinal, Side side) const {
  const Expr value = ColumnAt(rows.schema(), ordinal, side);
  return casts[ordinal].empty() ? value : Verbatim({"CAST(", " AS " + casts[ordinal] + ")"}, {value}, value.type());
}

std::optional<std::size_t> QueryPart::ColumnNamedBy(const Syntax& expression) const {
  if (!HasClass(expression, "COLUMN_REF")) return std::nullopt;
  const Syntax& names = expression["column_names"];
  if (names.size() != (names[0] == kPartAlias ? 2U : 1U)) return std::nullopt;
  const auto is_it = [&](const Column& column) {
    return EqualsIgnoringCase(column.name, names.back().get<std::string>());
  };
  const auto found = std::ranges::find_if(rows.schema(), is_it);
  return found == rows.schema().end() ? std::nullopt : std::optional<std::size_t>(found - rows.schema().begin());
}

Syntax ColumnSyntax(const std::vector<std::string>& names, const std::string& alias) {
  return {{"class", "COLUMN_REF"}, {"type", "COLUMN_REF"}, {"alias", alias}, {"column_names", names}};
}

bool AnyPart(const Syntax& tree, const std::function<bool(const Syntax&)>& holds) {
  return tree.is_structured() &&
         (holds(tree) || std::ranges::any_of(tree, [&](const Syntax& child) { return AnyPart(child, holds); }));
}

bool HasPartOfClass(const Syntax& tree, std::string_view kind) {
  return AnyPart(tree, [&](const Syntax& part) { return HasClass(part, kind); });
}

Syntax PartBuilder::NewSelect(const std::vector<Syntax>& items) {
  Syntax select = ParseQuery(session_, "SELECT 1")["node"];
  if (!items.empty()) select["select_list"] = items;
  return select;
}

std::string PartBuilder::TextOf(Syntax select, const QueryPart& input) {
  std::vector<std::string> items;
  for (const Column& column : input.rows.schema()) {
    const std::string& cast = input.casts[items.size()];
    const std::string name = QuoteName(column.name);
    items.push_back(cast.empty() ? name : fmt::format("CAST({0} AS {1}) AS {0}", name, cast));
  }
  Syntax statement = ParseQuery(session_, fmt::format("SELECT 1 FROM (SELECT {} FROM {}) AS {}", Join(items),
                                                      QuoteName(kPartTable), QuoteName(kPartAlias)));
  select["from_table"] = statement["node"]["from_table"];
  statement["node"] = std::move(select);
  return StatementText(session_, statement);
}

QueryPart PartBuilder::Bound(const std::string& text, const Rel& input) {
  Rel::Node query{
      .op = Rel::Op::kQuery, .inputs = {input}, .expressions = {Boolean(true)}, .text = text, .names = {kPartTable}};
  const Rel alone = Rel(query).WithInputs({Rel({.schema = input.schema()})});
  std::vector<std::string> casts;
  bool is_plain = true;
  for (const RawColumn& column : session_.Describe(duckdb_dialect::SelectSql(alone, bindings_))) {
    const Expr ours = Normalize(Null({}), column.type);
    query.schema.push_back({column.name, ours.type()});
    casts.push_back(OtherIntegerType(column.type));
    is_plain = is_plain && (!casts.back().empty() || ours->op == Null({})->op);
  }
  return {Rel(std::move(query)), std::move(casts), is_plain};
}

QueryPart PartBuilder::Describe(const Syntax& select, const QueryPart& input) {
  QueryPart part = Bound(TextOf(select, input.Plain()), input.rows);
  part.rows = Rel({.schema = part.rows.schema()});
  return part;
}

Expr PartBuilder::Normalized(const QueryPart& described, std::size_t ordinal, const Expr& raw) {
  return described.casts[ordinal].empty() ? raw : Cast(raw, described.rows.schema()[ordinal].type);
}

// A SELECT that calls an aggregate does not bind beside the carried columns, whatever that function's name is.
QueryShape PartBuilder::ShapeOf(Syntax select, const QueryPart& input) {
  const auto partition = SharedPartition(select, input);
  const bool has_groups = !select["group_expressions"].empty() || select["aggregate_handling"] != "STANDARD_HANDLING";
  if (has_groups || !select["modifiers"].empty() || !select["having"].is_null() || (partition && partition->empty()))
    return {};
  QueryPart wider = input;
  std::vector<NamedExpr> columns = input.rows.Columns();
  for (const char* name : kCarriedColumns) {
    for (Syntax& item : select["select_list"]) {
      if (HasClass(item, "STAR")) item["exclude_list"].push_back(name);
    }
    select["select_list"].push_back(ColumnSyntax({name}));
    columns.push_back({name, Null({Kind::kBinary})});
    wider.casts.emplace_back();
  }
  wider.rows = input.rows.Select(columns);
  try {
    const std::string text = TextOf(select, wider);
    Bound(text, wider.rows);
    return {text, partition.value_or(std::vector<std::size_t>())};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return {};
  }
}

QueryPart PartBuilder::Select(const Syntax& select, const QueryPart& input) {
  const QueryPart used = WithNamedColumns(input.Plain(), select);
  QueryPart part = Bound(TextOf(select, used), used.rows);
  shapes_[queries_.emplace_back(part.rows).identity()] = ShapeOf(select, used);
  if (!part.is_plain) return part;
  std::vector<NamedExpr> columns = part.rows.Columns();
  for (std::size_t i = 0; i < columns.size(); ++i) columns[i].value = Normalized(part, i, columns[i].value);
  part.rows = part.rows.Select(columns);
  return part;
}

Expr PartBuilder::Verbatim(Syntax expression, const Type& type,
                           const std::function<std::optional<Expr>(const Syntax&)>& argument_of) {
  std::vector<Expr> numbered;
  ReplaceArguments(expression, argument_of, numbered);
  const std::string text = "(" + ExpressionText(session_, expression) + ")";
  const std::string mark = fmt::format("\"{} ", kPartPrefix);
  std::vector<std::string> pieces;
  std::vector<Expr> arguments;
  std::size_t start = 0;
  for (std::size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, start)) {
    pieces.push_back(text.substr(start, at - start));
    start = text.find('"', at + 1) + 1;
    arguments.push_back(numbered.at(std::stoul(text.substr(at + mark.size(), start - at - mark.size()))));
  }
  pieces.push_back(text.substr(start));
  return millrace::Verbatim(std::move(pieces), std::move(arguments), type);
}

}  // namespace millrace::duck
