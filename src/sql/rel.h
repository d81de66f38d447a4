#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "sql/expr.h"

namespace millrace {

class StoredTable;

struct NamedExpr {
  std::string name;
  Expr value;
};

// A semi join gives each left row that has a match, once, and an anti join each that has none. Neither has right
// columns.
enum class JoinKind : std::uint8_t { kInner, kLeft, kRight, kFull, kSemi, kAnti };
inline bool OnlyFilters(JoinKind kind) { return kind == JoinKind::kSemi || kind == JoinKind::kAnti; }
// Whether a join gives the right rows that have no match.
inline bool KeepsRight(JoinKind kind) { return kind == JoinKind::kRight || kind == JoinKind::kFull; }
// The SQL keyword that stands before JOIN.
inline const char* JoinWord(JoinKind kind) {
  return std::array{"INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"}.at(static_cast<std::size_t>(kind));
}
// The condition on the left rows that stands for a semi or an anti join in standard SQL.
std::string ExistsSql(JoinKind kind, const std::string& right, const std::string& condition);

// What a table's log records about one of its files.
struct FileFacts {
  std::int64_t bytes = 0;
  std::int64_t row_count = 0;
  std::int64_t shard = 0;
};

// An immutable relational tree. Copies share their nodes, and a node's address is its identity.
class Rel {
 public:
  enum class Op : std::uint8_t {
    kScan,  // The engine's table function `text`, which a source feeds.
    // The Parquet files `names`, united by column name. If `text` is set, a last column of that name has each row's
    // path.
    kParquet,
    kFiles,   // Like kParquet, but with a given schema, so that no file is opened early. `count` may count the rows.
    kStored,  // The rows of `table`.
    // A user's checked query `text`, which calls its inputs `names`. Each expression is true of the rows that the query
    // needs from the matching input.
    kQuery,
    kEmpty,
    kNamed,  // The input's rows, shown under the name `text`.
    kProject,
    kFilter,
    kJoin,  // One expression per column, then the condition.
    kUnion,
    kAggregate,  // The first `count` expressions are the groups.
    kSpread,     // Each of the last `count` expressions is a list, and its elements become rows.
    kSort,       // Sorts by the expressions, whose directions are in `names`, or else by every column.
    kLimit,
    kSample,
  };

  struct Node {
    Op op = Op::kEmpty;
    Schema schema;
    std::vector<Rel> inputs;
    std::vector<Expr> expressions;
    std::string text;
    std::vector<std::string> names;
    std::int64_t count = 0;
    JoinKind join = JoinKind::kInner;
    std::shared_ptr<StoredTable> table;
    std::vector<FileFacts> files;  // For a kFiles, either empty or one entry for each file.
  };

  explicit Rel(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

  const Node* operator->() const { return node_.get(); }
  const Node* identity() const { return node_.get(); }
  const Schema& schema() const { return node_->schema; }

  Expr At(std::size_t index) const { return ColumnAt(schema(), index); }
  std::vector<NamedExpr> Columns() const;

  // Named, Select, Where and First keep the order of rows.
  Rel Named(std::string name) const;
  Rel Select(const std::vector<NamedExpr>& columns) const;
  Rel Where(const Expr& condition) const;
  Rel First(std::int64_t row_count) const;
  // Sorts by every column in turn, with NULLs last.
  Rel Sorted() const;
  Rel Sorted(const std::vector<SortKey>& order) const;
  Rel Random(std::int64_t row_count) const;
  Rel Aggregate(std::vector<NamedExpr> groups, const std::vector<NamedExpr>& aggregates) const;

  struct Fan {
    std::string name;
    std::vector<Expr> values;  // The values have one type, and every fan has as many.
  };
  // Turns each row into several, in order: the n-th has `kept` and the n-th value of each fan.
  Rel Spread(std::vector<NamedExpr> kept, const std::vector<Fan>& fans) const;
  // Turns each row into one for each element of its `lists`. Shorter lists are padded with NULL.
  Rel Unnest(std::vector<NamedExpr> kept, const std::vector<NamedExpr>& lists) const;

  // The same step over other inputs, which have the same columns.
  Rel WithInputs(std::vector<Rel> inputs) const;

  // Joins two inputs. The expressions say which side their columns are on.
  static Rel Join(const Rel& left, const Rel& right, JoinKind kind, const Expr& condition,
                  const std::vector<NamedExpr>& columns);

  // Concatenates inputs that have the same types in the same order.
  static Rel Union(std::vector<Rel> inputs);

 private:
  std::shared_ptr<const Node> node_;
};

// The values of the columns at these ordinals, and of all columns.
std::vector<Expr> ValuesAt(const Rel& rows, const std::vector<std::size_t>& ordinals);
std::vector<Expr> ValuesOf(const Rel& rows);
// `rows` with more columns after its own.
Rel With(const Rel& rows, const std::vector<Expr>& more);
// `rows` with these names for its columns.
Rel WithNames(const Rel& rows, const std::vector<std::string>& names);
// Whether the rows' key is among these columns, so that a join by them matches at most one.
bool IsUniqueBy(const Rel& rows, const std::vector<std::size_t>& ordinals);

// A limit that is never reached.
inline constexpr std::int64_t kAllRows = INT64_MAX / 2;

// The same rows, behind a step that the engine moves no filter across.
inline Rel Fenced(const Rel& rows) { return rows.First(kAllRows); }

}  // namespace millrace
