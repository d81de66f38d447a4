#include "engine/syntax.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "engine/functions.h"

namespace millrace::duck {
namespace {

// These functions read or change the engine's state, or take SQL as text.
constexpr std::array<std::string_view, 16> kForbiddenFunctions{"current_query",
                                                               "current_setting",
                                                               "currval",
                                                               "format_type",
                                                               "get_block_size",
                                                               "getenv",
                                                               "getvariable",
                                                               "nextval",
                                                               "setseed",
                                                               "json_serialize_sql",
                                                               "json_serialize_plan",
                                                               "json_deserialize_sql",
                                                               "sleep_ms",
                                                               "stats",
                                                               "write_log",
                                                               "parse_duckdb_log_message"};
// These table functions make rows from their arguments alone.
constexpr std::array<std::string_view, 5> kTableFunctions{"generate_series", "json_each", "json_tree", "range",
                                                          "unnest"};

// Parses `sql` into a list of statements.
Syntax Parse(Session& session, const std::string& sql) {
  Syntax parsed = Syntax::parse(session.Call("json_serialize_sql", sql), nullptr, false);
  if (parsed.is_discarded())
    throw Error::Invalid("user_sql.number_out_of_range", "A number in the SQL is out of range.");
  if (!parsed["error"].get<bool>()) return std::move(parsed["statements"]);
  if (parsed["error_type"] != "parser")
    throw Error::Invalid("user_sql.not_select", "Only one SELECT is allowed here, and it cannot change anything.");
  throw Error::Invalid("user_sql.syntax", "The SQL has a mistake: {cause}.",
                       Printable(parsed["error_message"].get<std::string>()));
}

std::string TextAt(const Syntax& node, const char* key) {
  const auto found = node.find(key);
  return found != node.end() && found->is_string() ? found->get<std::string>() : "";
}

void CheckFunction(const Syntax& node) {
  const std::string name = FoldCase(TextAt(node, "function_name"));
  if (std::ranges::count(kForbiddenFunctions, name) > 0 || name.starts_with("pg_") || name.starts_with("__internal") ||
      name.starts_with(kOwnPrefix)) {
    throw Error::Invalid("user_sql.forbidden_function", "The function {name} is not available in a flow.",
                         Excerpt(name));
  }
}

void ConfineExpression(const Syntax& node) {
  if (!node.is_structured()) return;
  const std::string kind = node.is_object() ? TextAt(node, "class") : "";
  if (kind == "SUBQUERY") {
    throw Error::Invalid(
        "expression.subquery",
        "An expression cannot hold a query, or read files or tables. Read them with an input node and join it.");
  }
  if (kind == "WINDOW" || kind == "STAR" || kind == "POSITIONAL_REFERENCE" || kind == "DEFAULT") {
    throw Error::Invalid(
        "expression.not_one_row",
        "An expression gives one value from the named columns of one row; it cannot use OVER, * or #1.");
  }
  if (kind == "FUNCTION") CheckFunction(node);
  for (const Syntax& child : node) ConfineExpression(child);
}

void CheckReach(const Syntax& node, const std::string& kind) {
  if (node.contains("function_name")) CheckFunction(node);
  if (kind == "TABLE_FUNCTION" && std::ranges::count(kTableFunctions, TextAt(node["function"], "function_name")) == 0) {
    throw Error::Invalid("user_sql.table_function", "A query cannot call {name}. Read files with a file node.",
                         Excerpt(TextAt(node["function"], "function_name")));
  }
  if (kind == "SHOW_REF" && node["query"].is_null())
    throw Error::Invalid("user_sql.show", "SHOW is not available in a query.");
}

// `local` holds the folded names of the WITH queries in scope.
void CollectTables(const Syntax& node, std::vector<std::string> local, std::vector<std::string>& tables) {
  if (!node.is_structured()) return;
  if (node.contains("cte_map")) {
    for (const Syntax& entry : node["cte_map"]["map"]) {
      CollectTables(entry["value"], local, tables);
      local.push_back(FoldCase(TextAt(entry, "key")));
    }
  }
  const std::string kind = node.is_object() ? TextAt(node, "type") : "";
  CheckReach(node, kind);
  if (kind == "BASE_TABLE") {
    const std::string name = TextAt(node, "table_name");
    if (const std::string schema = TextAt(node, "schema_name"); !schema.empty()) {
      throw Error::Invalid(
          "user_sql.schema",
          "There are no schemas here. Put a name with a dot in double quotes, as in \"{schema}.{table}\".",
          Printable(schema), Printable(name));
    }
    const auto is_same = [&](const std::string& other) { return EqualsIgnoringCase(other, name); };
    if (std::ranges::none_of(local, is_same) && std::ranges::none_of(tables, is_same)) tables.push_back(name);
  }
  for (const auto& child : node.items()) {
    if (child.key() == "cte_map") continue;
    // Only the recursive half of a recursive query sees the query's own name.
    const bool recurs = kind == "RECURSIVE_CTE_NODE" && child.key() == "right";
    if (recurs) local.push_back(FoldCase(TextAt(node, "cte_name")));
    if (child.value().is_structured()) CollectTables(child.value(), local, tables);
    if (recurs) local.pop_back();
  }
}

// A statement with nothing but a select list, as this version of DuckDB spells it.
const Syntax& BareSelect(Session& session) {
  static const Syntax kBare = Parse(session, "SELECT 1").at(0);
  return kBare;
}

}  // namespace

Syntax ParseExpression(Session& session, const std::string& text) {
  if (Trim(text).empty()) throw Error::Invalid("expression.empty", "The expression is empty.");
  Syntax statements = Parse(session, "SELECT " + text);
  Syntax list = statements.size() == 1 ? statements[0]["node"]["select_list"] : Syntax();
  ConfineExpression(list);
  const Syntax& bare = BareSelect(session)["node"];
  statements[0]["node"]["select_list"] = bare["select_list"];
  if (list.size() != 1 || statements[0]["node"] != bare || !TextAt(list[0], "alias").empty()) {
    throw Error::Invalid("expression.not_single",
                         "Give one expression, with no FROM, other clause or second statement. A name with a space "
                         "goes in double quotes.");
  }
  return std::move(list[0]);
}

std::string ExpressionText(Session& session, const Syntax& expression) {
  Syntax statement = BareSelect(session);
  statement["node"]["select_list"][0] = expression;
  statement["node"]["select_list"][0]["alias"] = "";
  return StatementText(session, statement).substr(std::string_view("SELECT ").size());
}

std::string StatementText(Session& session, const Syntax& statement) {
  const Syntax document{{"error", false}, {"statements", Syntax::array({statement})}};
  return session.Call("json_deserialize_sql", document.dump());
}

bool HasClass(const Syntax& node, std::string_view kind) {
  return node.is_object() && node.contains("class") && node["class"] == kind;
}

bool IsConstantOf(const Syntax& node, std::string_view type) {
  return HasClass(node, "CONSTANT") && node["value"]["type"]["id"] == type;
}

Syntax ConstantSyntax(const std::string& type, const Syntax& value) {
  Syntax constant = Syntax::parse(R"({"class": "CONSTANT", "type": "VALUE_CONSTANT", "alias": "",
      "value": {"type": {"type_info": null}, "is_null": false}})");
  constant["value"]["type"]["id"] = type;
  constant["value"]["value"] = value;
  return constant;
}

Syntax CallSyntax(const std::string& function, const std::vector<Syntax>& arguments) {
  Syntax call = Syntax::parse(R"({"class": "FUNCTION", "type": "FUNCTION", "alias": "", "schema": "", "catalog": "",
      "filter": null, "order_bys": {"type": "ORDER_MODIFIER", "orders": []}, "distinct": false, "is_operator": false,
      "export_state": false})");
  call["function_name"] = function;
  call["children"] = arguments;
  return call;
}

Syntax ParseQuery(Session& session, const std::string& sql) {
  Syntax statements = Parse(session, sql);
  if (statements.size() != 1) throw Error::Invalid("user_sql.not_one_query", "Give exactly one query.");
  return std::move(statements[0]);
}

std::vector<std::string> TablesOfQuery(Session& session, const std::string& sql) {
  std::vector<std::string> tables;
  CollectTables(ParseQuery(session, sql), {}, tables);
  return tables;
}

std::vector<std::string> DescribeFunctions(Session& session) {
  const std::vector<std::string> forbidden(kForbiddenFunctions.begin(), kForbiddenFunctions.end());
  return session.Texts(fmt::format(R"(
      SELECT json_object('name', function_name, 'kind', if(function_type = 'aggregate', 'aggregate', 'scalar'),
                         'parameters', parameters, 'description', description, 'example', examples[1])::TEXT
      FROM duckdb_functions()
      WHERE function_type IN ('scalar', 'aggregate', 'macro') AND schema_name = 'main'
        AND regexp_matches(function_name, '^[a-z]') AND NOT regexp_matches(function_name, '^(icu_collate|{})')
        AND function_name NOT IN ('{}')
      QUALIFY row_number() OVER (PARTITION BY function_name ORDER BY description IS NULL, len(parameters)) = 1
      ORDER BY function_name)",
                                   kOwnPrefix, Join(forbidden, "', '")));
}

}  // namespace millrace::duck
