#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/syntax.h"
#include "sdk/query_splitter.h"
#include "sql/duckdb_dialect.h"

// The parts that query_split takes a user's query into. Each function throws kInvalid where it cannot go on.
namespace millrace::duck {

// Every name that the split makes up starts with this.
inline constexpr std::string_view kPartPrefix = "#millrace";
// What a SELECT over one part calls that part.
inline constexpr const char* kPartAlias = "#millrace input";

[[noreturn]] void GiveUpSplit();

// The rows of a table or of a subquery.
struct QueryPart {
  Rel rows;
  // For each column, DuckDB's type if that is not ours, as for INTEGER. The next query gets the values in that type.
  std::vector<std::string> casts;
  // False if a column's values would not survive that, as an interval's. `rows` then have DuckDB's own types.
  bool is_plain = true;

  // Returns this part, if it is plain.
  const QueryPart& Plain() const;
  // The value of a column in DuckDB's type.
  Expr RawAt(std::size_t ordinal, Side side = Side::kOnly) const;
  // The column that an expression is just the name of, in a SELECT over this part.
  std::optional<std::size_t> ColumnNamedBy(const Syntax& expression) const;
};

Syntax ColumnSyntax(const std::vector<std::string>& names, const std::string& alias = "");
bool AnyPart(const Syntax& tree, const std::function<bool(const Syntax&)>& holds);
bool HasPartOfClass(const Syntax& tree, std::string_view kind);

class PartBuilder {
 public:
  PartBuilder(Session& session, duckdb_dialect::Bindings& bindings) : session_(session), bindings_(bindings) {}

  // A SELECT that has nothing but a select list.
  Syntax NewSelect(const std::vector<Syntax>& items);
  // The rows of a SELECT, whose FROM is taken to be `input`.
  QueryPart Select(const Syntax& select, const QueryPart& input);
  // The same with no query to run: the result's rows are a kEmpty step.
  QueryPart Describe(const Syntax& select, const QueryPart& input);
  // An expression in which `argument_of` has been asked for each part, from the outside in. A part for which it gives
  // a value is replaced by that.
  Expr Verbatim(Syntax expression, const Type& type,
                const std::function<std::optional<Expr>(const Syntax&)>& argument_of);
  // Turns the values of a part that Describe has given into ours, where `raw` has DuckDB's.
  static Expr Normalized(const QueryPart& described, std::size_t ordinal, const Expr& raw);

  const std::map<const Rel::Node*, QueryShape>& shapes() const { return shapes_; }

 private:
  std::string TextOf(Syntax select, const QueryPart& input);
  QueryPart Bound(const std::string& text, const Rel& input);
  QueryShape ShapeOf(Syntax select, const QueryPart& input);

  Session& session_;
  duckdb_dialect::Bindings& bindings_;
  std::map<const Rel::Node*, QueryShape> shapes_;
  std::vector<Rel> queries_;  // These are held so that no other tree gets their identities.
};

}  // namespace millrace::duck
