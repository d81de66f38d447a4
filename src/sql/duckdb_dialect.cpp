#include "sql/duckdb_dialect.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <map>
#include <memory>
#include <set>

#include "base/text.h"
#include "sql/statements.h"

namespace millrace::duckdb_dialect {
namespace {

using Names = std::vector<std::string>;

Names SqlNames(const Schema& schema) {
  Names names = DistinctNames(schema);
  for (std::string& name : names) name = QuoteName(name);
  return names;
}

std::string TextSql(std::string_view text) {
  if (text.find('\0') == std::string_view::npos) return QuoteText(text);
  std::string sql = "concat(";
  for (const char c : QuoteText(text)) sql += c == '\0' ? "', chr(0), '" : std::string(1, c);
  return sql + ")";
}

class Writer {
 public:
  explicit Writer(Bindings& bindings) : bindings_(bindings) {}

  std::string Statement(const Rel& rows) {
    const std::string body = Select(rows);
    return steps_.empty() ? body : fmt::format("WITH {}\n{}", Join(steps_, ",\n     "), body);
  }

 private:
  struct Scope {
    std::span<const std::string> left;
    std::span<const std::string> right;
  };

  // What the columns of `rows` are called in SQL. A step that keeps its input's names shares them.
  const Names& NamesOf(const Rel& rows) {
    const auto [entry, is_new] = column_names_.try_emplace(rows.identity());
    if (!is_new) return *entry->second;
    const bool keeps_names =
        !rows->inputs.empty() && column_names_.contains(rows->inputs[0].identity()) &&
        std::ranges::equal(rows.schema(), rows->inputs[0].schema(), {}, &Column::name, &Column::name);
    entry->second = keeps_names ? column_names_.at(rows->inputs[0].identity())
                                : std::make_shared<const Names>(SqlNames(rows.schema()));
    return *entry->second;
  }

  // The rows as SQL that may follow FROM.
  std::string From(const Rel& rows) {
    if (bindings_.TallyFunction(rows)) return fmt::format("({})", Select(rows));
    return Source(rows);
  }

  std::string Source(const Rel& rows) {
    if (const auto table = bindings_.StagedTable(rows)) return QuoteName(*table);
    switch (rows->op) {
      case Rel::Op::kNamed: return Step(rows);
      case Rel::Op::kScan: return rows->text + "()";
      default: return fmt::format("({})", Select(rows));
    }
  }

  // Adds the rows to the WITH clause, and returns their name. The name starts with '#' so that it hides no table.
  std::string Step(const Rel& rows) {
    if (const auto known = step_names_.find(rows.identity()); known != step_names_.end()) return known->second;
    const std::string body = Select(rows->inputs[0]);
    std::string name = "#" + rows->text;
    while (!taken_.insert(FoldCase(name)).second) name += '\'';
    steps_.push_back(fmt::format("{} AS NOT MATERIALIZED ({})", QuoteName(name), body));
    return step_names_[rows.identity()] = QuoteName(name);
  }

  // A tally is a volatile column, so DuckDB leaves the filter on it in place. A filter node's condition is the tally's
  // argument, so it cannot move ahead of an earlier tally either.
  std::string Select(const Rel& rows) {
    const auto tally = bindings_.TallyFunction(rows);
    if (!tally) return Uncounted(rows);
    const bool filters = rows->op == Rel::Op::kFilter && !bindings_.StagedTable(rows);
    const std::string from = filters ? From(rows->inputs[0]) : fmt::format("({})", Uncounted(rows));
    Schema wider = rows.schema();
    wider.push_back({"#passes"});
    const Names names = SqlNames(wider);
    const Scope scope{names};
    return fmt::format("SELECT * EXCLUDE ({0}) FROM (SELECT *, {1}({2}) AS {0} FROM {3}) WHERE {0}", scope.left.back(),
                       *tally, filters ? Sql(rows->expressions[0], scope) : "true", from);
  }

  std::string Uncounted(const Rel& rows) {
    if (bindings_.StagedTable(rows)) return "SELECT * FROM " + Source(rows);
    switch (rows->op) {
      case Rel::Op::kScan:
      case Rel::Op::kNamed: return "SELECT * FROM " + Source(rows);
      case Rel::Op::kParquet:
      case Rel::Op::kFiles: return Parquet(rows);
      case Rel::Op::kStored: return bindings_.OwnSelect(rows).value_or(Empty(rows.schema()));
      case Rel::Op::kQuery: return Query(rows);
      case Rel::Op::kEmpty: return Empty(rows.schema());
      case Rel::Op::kJoin: return JoinOf(rows);
      case Rel::Op::kUnion: return UnionOf(rows);
      default: return OverOneInput(rows);
    }
  }

  std::string OverOneInput(const Rel& rows) {
    const std::string from = From(rows->inputs[0]);
    const Scope scope{NamesOf(rows->inputs[0])};
    switch (rows->op) {
      case Rel::Op::kFilter: return fmt::format("SELECT * FROM {} WHERE {}", from, Sql(rows->expressions[0], scope));
      case Rel::Op::kSort: return fmt::format("SELECT * FROM {} ORDER BY {} NULLS LAST", from, OrderOf(rows, scope));
      case Rel::Op::kLimit: return fmt::format("SELECT * FROM {} LIMIT {}", from, rows->count);
      case Rel::Op::kSample: return fmt::format("SELECT * FROM {} USING SAMPLE reservoir({} ROWS)", from, rows->count);
      default: break;
    }
    std::string sql = fmt::format("SELECT {} FROM {}", SelectList(rows, scope), from);
    for (std::int64_t i = 1; rows->op == Rel::Op::kAggregate && i <= rows->count; ++i) {
      sql += fmt::format("{}{}", i == 1 ? " GROUP BY " : ", ", i);
    }
    return sql;
  }

  std::string OrderOf(const Rel& rows, const Scope& scope) {
    Names keys;
    for (const Expr& key : rows->expressions)
      keys.push_back(Sql(AsSortKey(key), scope) + " " + rows->names[keys.size()]);
    return keys.empty() ? "ALL" : Join(keys, " NULLS LAST, ");
  }

  static std::string Parquet(const Rel& rows) {
    Names columns;
    for (const Column& column : rows.schema()) {
      if (column.name == rows->text) continue;
      columns.push_back(fmt::format("{0}: {{name: {0}, type: {1}, default_value: NULL}}", TextSql(column.name),
                                    QuoteText(TypeSql(column.type))));
    }
    const std::string options = fmt::format(
        ", {}, hive_partitioning = false{}",
        rows->op == Rel::Op::kFiles ? fmt::format("schema = MAP {{{}}}", Join(columns)) : "union_by_name = true",
        rows->text.empty() ? "" : ", filename = " + QuoteText(rows->text));
    // Without a count, the engine takes unopened files for small, and builds a join's hash table from them.
    const std::string size = rows->count > 0 ? fmt::format(", explicit_cardinality = {}", rows->count) : "";
    return Renamed(ReadParquetSql("read_parquet", rows->names, options + size), rows);
  }

  static std::string Renamed(const std::string& from, const Rel& rows) {
    if (rows.schema().empty()) return "SELECT * FROM " + from;
    return fmt::format("SELECT * FROM {} AS t({})", from, Join(SqlNames(rows.schema())));
  }

  std::string Query(const Rel& rows) {
    Names tables;
    for (std::size_t i = 0; i < rows->inputs.size(); ++i) {
      tables.push_back(fmt::format("{} AS NOT MATERIALIZED ({})", QuoteName(rows->names[i]), Select(rows->inputs[i])));
    }
    if (tables.empty()) return Renamed(fmt::format("({}\n)", rows->text), rows);
    return Renamed(fmt::format("(WITH {} SELECT * FROM ({}\n))", Join(tables), rows->text), rows);
  }

  static std::string Empty(const Schema& schema) {
    Names columns = SqlNames(schema);
    for (std::size_t i = 0; i < schema.size(); ++i) {
      columns[i] = fmt::format("{} AS {}", LiteralSql({schema[i].type}), columns[i]);
    }
    return fmt::format("SELECT {} LIMIT 0", Join(columns));
  }

  std::string JoinOf(const Rel& rows) {
    if (auto own = bindings_.OwnSelect(rows)) return *own;
    const std::string left = From(rows->inputs[0]);
    const std::string right = From(rows->inputs[1]);
    const Scope scope{NamesOf(rows->inputs[0]), NamesOf(rows->inputs[1])};
    return fmt::format("SELECT {} FROM {} AS l {} JOIN {} AS r ON {}", SelectList(rows, scope), left,
                       JoinWord(rows->join), right, Sql(rows->expressions.back(), scope));
  }

  std::string UnionOf(const Rel& rows) {
    Names parts;
    for (const Rel& input : rows->inputs) parts.push_back(fmt::format("({})", Select(input)));
    return Join(parts, " UNION ALL ");
  }

  std::string SelectList(const Rel& rows, const Scope& scope) {
    Names items = NamesOf(rows);
    for (std::size_t i = 0; i < items.size(); ++i) {
      std::string value = Sql(rows->expressions[i], scope);
      if (rows->op == Rel::Op::kSpread && i + rows->count >= items.size()) value = fmt::format("unnest({})", value);
      if (value != items[i]) items[i] = fmt::format("{} AS {}", value, items[i]);
    }
    return Join(items);
  }

  std::string Sql(const Expr& expr, const Scope& scope) {
    Names arguments;
    for (const Expr& argument : expr->arguments) arguments.push_back(Sql(argument, scope));
    switch (expr->op) {
      case Expr::Op::kColumn:
        assert(expr->index < (expr->side == Side::kRight ? scope.right : scope.left).size());
        if (expr->side == Side::kOnly) return scope.left[expr->index];
        return expr->side == Side::kLeft ? "l." + scope.left[expr->index] : "r." + scope.right[expr->index];
      case Expr::Op::kLiteral: return LiteralSql(expr->value);
      case Expr::Op::kCast: return fmt::format("CAST({} AS {})", arguments[0], TypeSql(expr.type()));
      case Expr::Op::kConvert:
        return fmt::format("{}({}{})", bindings_.ConversionFunction(expr), arguments[0],
                           expr->conversion->numbers_rows ? ", row_number() OVER ()" : "");
      case Expr::Op::kCall:
        if (expr->name == "count_distinct") return fmt::format("count(DISTINCT {})", arguments[0]);
        // DuckDB tests cheaper conditions first, which would hide rows from a count, unless one of them may fail.
        if (expr->counter != nullptr)
          return fmt::format("coalesce({}({}), error('No count.'))", expr->name, arguments[0]);
        return fmt::format("{}({})", expr->name, Join(arguments));
      case Expr::Op::kInfix: return fmt::format("({})", Join(arguments, " " + expr->name + " "));
      case Expr::Op::kPostfix: return fmt::format("({} {})", arguments[0], expr->name);
      case Expr::Op::kIn: return fmt::format("({} IN ({}))", arguments[0], Join(std::span(arguments).subspan(1)));
      case Expr::Op::kIf: return fmt::format("CASE WHEN {} THEN {} END", arguments[0], arguments[1]);
      case Expr::Op::kVerbatim: break;
    }
    return Interleave(expr->pieces, arguments);
  }

  Bindings& bindings_;
  Names steps_;
  std::map<const Rel::Node*, std::string> step_names_;
  std::map<const Rel::Node*, std::shared_ptr<const Names>> column_names_;
  std::set<std::string> taken_;
};

}  // namespace

std::vector<std::string> DistinctNames(const Schema& schema) {
  Names names = ColumnNames(schema);
  for (std::string& name : names) {
    std::ranges::replace(name, '\0', '_');
    if (name.empty()) name = "_";
  }
  return MakeDistinct(std::move(names));
}

std::string TypeSql(const Type& type) {
  switch (type.kind) {
    case Kind::kText:
    case Kind::kNumeric:
    case Kind::kNull: return "VARCHAR";
    case Kind::kInteger: return "BIGINT";
    case Kind::kDecimal: return fmt::format("DECIMAL({},{})", type.precision, type.scale);
    case Kind::kDouble: return "DOUBLE";
    case Kind::kBoolean: return "BOOLEAN";
    case Kind::kDate: return "DATE";
    case Kind::kTime: return "TIME";
    case Kind::kTimestamp: return "TIMESTAMP";
    case Kind::kTimestampTz: return "TIMESTAMPTZ";
    case Kind::kJson: return "JSON";
    case Kind::kBinary: return "BLOB";
    case Kind::kUuid: return "UUID";
    case Kind::kList: return TypeSql(type.children[0]) + "[]";
    case Kind::kStruct: break;
  }
  Names fields;
  for (std::size_t i = 0; i < type.names.size(); ++i) {
    fields.push_back(QuoteName(type.names[i]) + " " + TypeSql(type.children[i]));
  }
  return fmt::format("STRUCT({})", Join(fields));
}

std::string LiteralSql(const Value& value) {
  if (!value.text) return fmt::format("CAST(NULL AS {})", TypeSql(value.type));
  switch (value.type.kind) {
    case Kind::kText: return TextSql(*value.text);
    case Kind::kBoolean: return *value.text;
    case Kind::kBinary: return fmt::format("from_base64({})", TextSql(*value.text));
    default: return fmt::format("CAST({} AS {})", TextSql(*value.text), TypeSql(value.type));
  }
}

std::string SelectSql(const Rel& rows, Bindings& bindings) { return Writer(bindings).Statement(rows); }

std::string PatternFor(std::string_view path) {
  std::string pattern;
  for (const char c : path) pattern += c == '*' || c == '?' || c == '[' ? fmt::format("[{}]", c) : std::string(1, c);
  return pattern;
}

std::string ReadParquetSql(std::string_view function, std::span<const std::string> paths, std::string_view options) {
  Names patterns;
  for (const std::string& path : paths) patterns.push_back(QuoteText(PatternFor(path)));
  return fmt::format("{}([{}]{})", function, Join(patterns), options);
}

}  // namespace millrace::duckdb_dialect
