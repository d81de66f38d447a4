#include "engine/user_query.h"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/sparse.h"
#include "base/text.h"
#include "engine/padding.h"
#include "engine/quotients.h"
#include "engine/sparse_probe.h"
#include "sql/statements.h"

namespace millrace::duck {
namespace {

using Retyping = std::function<Type(const Type&)>;

// Binds variants of one query, over inputs with no rows.
struct QueryBinder {
  // The columns of `text` over inputs whose types `retype` has changed, or nothing if it does not bind then.
  std::optional<Schema> Columns(const std::string& text, const Retyping& retype = std::identity()) const {
    Rel::Node variant{.op = Rel::Op::kQuery, .text = text, .names = query.names};
    for (const Rel& input : query.inputs) {
      Schema schema = input.schema();
      for (Column& column : schema) column.type = retype(column.type);
      variant.inputs.emplace_back(Rel::Node{.schema = schema});
    }
    try {
      Schema columns;
      for (const RawColumn& column : session.Describe(duckdb_dialect::SelectSql(Rel(variant), bindings)))
        columns.push_back({column.name, Normalize(Null({}), column.type).type()});
      return columns;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid) throw;
      return std::nullopt;
    }
  }

  bool AnyInput(bool (*holds)(const Type&)) const {
    return std::ranges::any_of(
        query.inputs, [&](const Rel& input) { return std::ranges::any_of(input.schema(), holds, &Column::type); });
  }

  const Rel::Node& query;
  Session& session;
  duckdb_dialect::Bindings& bindings;
};

// Only a median of decimals changes its type when it is made exact.
bool KeepsType(const Column& written, const Column& exact) {
  return written == exact || (written.type.kind == Kind::kDecimal && exact.type.kind == Kind::kDouble);
}

bool HasStar(const Syntax& node) {
  return node.is_structured() && (HasClass(node, "STAR") || std::ranges::any_of(node, HasStar));
}

// A subquery's column with no alias is named by its expression's text, which is about to change.
void FixNames(Syntax& node, Session& session) {
  if (!node.is_structured()) return;
  if (node.is_object() && node.contains("select_list")) {
    for (Syntax& item : node["select_list"]) {
      const bool has_name = HasClass(item, "COLUMN_REF") || !item["alias"].get<std::string>().empty();
      const bool spreads = HasStar(item) || item.value("function_name", "") == "unnest";
      if (!has_name && !spreads) item["alias"] = ExpressionText(session, item);
    }
  }
  for (Syntax& child : node) FixNames(child, session);
}

bool SeesHiddenFields(const QueryBinder& binder, const Syntax& tree) {
  auto columns = binder.Columns(binder.query.text);
  if (!columns || !binder.Columns(StatementText(binder.session, SparseProbe(tree)))) return true;
  for (Column& column : *columns) column.type = Dense(column.type);
  return columns != binder.Columns(binder.query.text, Dense);
}

bool HasDocumentFlavour(const Type& type) {
  return type.flavour == Flavour::kObjectId || type.flavour == Flavour::kExtendedJson ||
         std::ranges::any_of(type.children, HasDocumentFlavour);
}

// DuckDB takes text and JSON for each other, and keeps them apart only in values that no function has touched.
Type Disguised(Type type) {
  if (type.flavour == Flavour::kObjectId) return {Kind::kJson};
  if (type.flavour == Flavour::kExtendedJson) return {Kind::kText};
  for (Type& child : type.children) child = Disguised(child);
  return type;
}

Type Revealed(Type type, const Type& disguised) {
  if (type.kind == Kind::kText && disguised.kind == Kind::kJson) return Type::ObjectId();
  if (type.kind == Kind::kJson && disguised.kind == Kind::kText) type.flavour = Flavour::kExtendedJson;
  for (std::size_t i = 0; i < std::min(type.children.size(), disguised.children.size()); ++i)
    type.children[i] = Revealed(type.children[i], disguised.children[i]);
  return type;
}

}  // namespace

void KeepDoubles(Syntax& node, Session& session) {
  if (IsConstantOf(node, "DOUBLE")) {
    Syntax cast =
        ParseExpression(session, duckdb_dialect::LiteralSql({{Kind::kDouble}, node["value"]["value"].dump()}));
    cast["alias"] = node["alias"];
    node = std::move(cast);
  } else if (node.is_structured()) {
    for (Syntax& child : node) KeepDoubles(child, session);
  }
}

void KeepQueryExact(Rel::Node& query, Session& session, duckdb_dialect::Bindings& bindings) {
  const QueryBinder binder{query, session, bindings};
  Syntax tree = ParseQuery(session, query.text);
  const bool hides_fields = binder.AnyInput(HasSparse) && SeesHiddenFields(binder, tree);
  const std::vector<Rel> given = query.inputs;
  const bool has_padding = binder.AnyInput([](const Type& type) { return type.IsPadded(); });
  for (Rel& input : query.inputs) {
    std::vector<NamedExpr> columns = input.Columns();
    for (auto& [name, value] : columns) {
      value = hides_fields ? ConvertOrFail(Unpadded(value), Dense(Unpadded(value).type())) : Unpadded(value);
    }
    input = input.Select(columns);
  }
  if (!has_padding && !HasQuotient(tree)) return;
  const auto columns = binder.Columns(query.text);
  if (!columns) return;  // The caller's own binding says why.
  // DuckDB names a column by its expression in another way than it prints that expression.
  const auto text_of = [&](const Syntax& candidate) {
    return fmt::format("SELECT * FROM ({}) AS query({})", StatementText(session, candidate),
                       QuoteNames(ColumnNames(*columns)));
  };
  const auto is_valid = [&](const Syntax& candidate) {
    const auto found = binder.Columns(text_of(candidate));
    return found && std::ranges::equal(*columns, *found, KeepsType);
  };
  FixNames(tree, session);
  KeepDoubles(tree, session);
  const Syntax as_written = tree;
  RespectPadding(tree, given, [&](const Syntax& candidate, const ColumnTest& as_json) {
    Rel::Node variant = query;
    for (std::size_t i = 0; i < given.size(); ++i) {
      Schema schema = query.inputs[i].schema();
      for (std::size_t column = 0; column < schema.size(); ++column) {
        if (as_json(given[i].At(column))) schema[column].type = {Kind::kJson};
      }
      variant.inputs[i] = Rel({.schema = schema});
    }
    return QueryBinder{variant, session, bindings}.Columns(StatementText(session, candidate)).has_value();
  });
  if (!HasQuotient(tree) && tree == as_written) return;
  if (!MakeQuotientsExact(tree, is_valid) && !is_valid(tree)) {
    throw Error::Invalid("user_sql.not_exact",
                         "The query's divisions and comparisons cannot be made exact. Name each computed column with "
                         "AS, or move that work to a select node.");
  }
  query.text = text_of(tree);
}

Rel WithExactResults(const Rel& result, const Rel::Node& query, Session& session, duckdb_dialect::Bindings& bindings) {
  const QueryBinder binder{query, session, bindings};
  const Schema disguised =
      binder.AnyInput(HasDocumentFlavour) ? binder.Columns(query.text, Disguised).value_or(Schema()) : Schema();
  const bool may_sum = FoldCase(query.text).find("sum") != std::string::npos;
  std::vector<NamedExpr> columns = result.Columns();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    auto& [name, value] = columns[i];
    if (i < disguised.size()) value = ConvertOrFail(value, Revealed(value.type(), disguised[i].type), name);
    if (may_sum && value.type().precision == kMaxPrecision) value = WithinPrecision(value, name);
  }
  return result.Select(columns);
}

}  // namespace millrace::duck
