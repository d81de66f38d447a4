#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/convert.h"
#include "base/type.h"

namespace millrace {

enum class OnError : std::uint8_t { kFail, kSetNull, kReject };

// One place in a flow where values are converted, and what happened there.
struct Conversion {
  std::string node;
  std::string setting;
  std::string column;
  OnError on_error = OnError::kFail;  // Never kReject, which needs the whole row.
  bool numbers_rows = false;          // A failure names its row, at the price of running on one thread.

  std::atomic<std::int64_t> null_count = 0;
  std::string first_reason;  // Set by the thread that counts the first; read once the query has ended.
};

// Which input of a join a column belongs to.
enum class Side : std::uint8_t { kOnly, kLeft, kRight };

// An immutable, typed expression tree. Copies share their nodes.
class Expr {
 public:
  enum class Op : std::uint8_t {
    kColumn,
    kLiteral,
    kCast,     // The engine's own, used only where it loses nothing.
    kConvert,  // By the rules of base/convert.h.
    kCall,     // A function or an aggregate, by `name`.
    kInfix,    // `name` between each two arguments.
    kPostfix,  // `name` after the argument.
    kIn,
    kIf,
    kVerbatim,  // `pieces` in the engine's dialect with the arguments between them: a user's checked expression.
  };

  struct Node {
    Op op = Op::kLiteral;
    Column result;  // Named only when it is a column.
    std::vector<Expr> arguments;
    std::string name;
    std::vector<std::string> pieces;
    std::size_t index = 0;
    Side side = Side::kOnly;
    Value value;
    std::shared_ptr<Conversion> conversion;
    std::vector<Expr> implied;    // Of a condition: none, or a simpler one that holds wherever this does.
    bool sees_every_row = false;  // It counts or numbers rows, so no filter may be moved ahead of it.
    std::vector<Expr> outline;    // None, or see WithOutline.
    std::atomic<std::int64_t>* counter = nullptr;  // Of a call that only adds its true arguments to this.
  };

  explicit Expr(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

  const Node* operator->() const { return node_.get(); }
  const Type& type() const { return node_->result.type; }

 private:
  std::shared_ptr<const Node> node_;
};

Expr ColumnAt(const Schema& schema, std::size_t index, Side side = Side::kOnly);
Expr Literal(const Value& value);
Expr Null(const Type& type);
Expr Boolean(bool value);
Expr IntegerLiteral(std::int64_t number);
Expr Cast(const Expr& value, const Type& type);
Expr Call(std::string name, std::vector<Expr> arguments, const Type& type);
Expr Verbatim(std::vector<std::string> pieces, std::vector<Expr> arguments, const Type& type);

// `value` as `type`, exactly. Where no value can be bad, `conversion` is not used.
Expr Convert(const Expr& value, const Type& type, const std::shared_ptr<Conversion>& conversion);

// The same, where no value is expected to be bad. One that is fails the run, in a message with those names.
Expr ConvertOrFail(const Expr& value, const Type& type, std::string column = "", std::string setting = "");
// The same, where a bad value becomes NULL without a word.
Expr ConvertOrNull(const Expr& value, const Type& type);
// The same values, with what is known of their column's origin replaced.
Expr WithOrigin(const Expr& value, bool inferred, const NativeType& native);

// A padded text without its padding, which is how a database compares and computes with it. Any other value stays.
Expr Unpadded(const Expr& value);
// The same, unless the value is about to be converted to a padded `type`.
Expr UnpaddedFor(const Expr& value, const Type& type);
// A text that is compared with a padded one, without the spaces at its end. Those of a database's `text` column count.
Expr BesidePadded(const Expr& value);

// The same column, as no part of a key.
Expr WithoutKey(const Expr& column);

// `comparison` is one of = <> < <= > >=, or IS NOT DISTINCT FROM.
Expr Compare(const Expr& left, std::string comparison, const Expr& right);
// Of two integers.
Expr Sum(const Expr& left, const Expr& right);
Expr AllOf(std::vector<Expr> conditions);
Expr AnyOf(std::vector<Expr> conditions);
Expr Not(const Expr& condition);
Expr IsNull(const Expr& value);
Expr IsNotNull(const Expr& value);
Expr IsNotTrue(const Expr& condition);
Expr In(const Expr& value, std::vector<Expr> choices);
Expr WithImplied(const Expr& condition, const Expr& implied);
// `outline` says the same as the expression does, in a form that another dialect can write. Its columns stand for the
// arguments at their places, and only its literals have types. Its calls include `not` and `if`, which takes three, and
// some that only src/cluster knows.
Expr WithOutline(const Expr& verbatim, const Expr& outline);
Expr Argument(std::size_t place);
Expr SeeingEveryRow(const Expr& value);
// 1 where `value` is least or NULL, and rising with it.
Expr Rank(const Expr& value);

// Counts the rows from 1, in their order.
Expr RowNumber();
// NULL where the condition does not hold.
Expr If(const Expr& condition, const Expr& value);

Expr IfElse(const Expr& condition, const Expr& value, const Expr& otherwise);
// `usual` where `holds`, and elsewhere what only our own code can say.
Expr Usually(const Expr& holds, const Expr& usual, const Expr& otherwise);
// The same values, with the key, NOT NULL and the other facts of `column`.
Expr Described(const Expr& value, const Column& column);
// The expression with each of its columns replaced.
Expr Substituted(const Expr& value, const std::function<Expr(const Expr& column)>& replace);

// NULLs come last in either direction.
struct SortKey {
  Expr value;
  bool descends = false;
};

// `function`, which gives an integer and is a name or a call such as `ntile(4)`, over the rows that are equal in
// `group`.
Expr Windowed(const std::string& function, const std::vector<Expr>& group, const std::vector<SortKey>& order);
// An aggregate: the count of rows.
Expr CountAll();
// The engine's function that divides two numbers as NearestQuotient does, and gives NULL for a divisor of zero.
inline constexpr const char* kExactDivision = "millrace_divide";
// An aggregate: the double nearest to the mean of exact numbers.
Expr ExactAverage(const Expr& values);
// A decimal of 38 digits that may be a sum, which the engine lets grow to 39. Such a value fails the run.
Expr WithinPrecision(const Expr& total, const std::string& column);
// An aggregate: the list of the values.
Expr ListOf(const Expr& value, const std::vector<SortKey>& order);

// Adds the places of the columns that it uses.
void CollectColumns(const Expr& value, std::set<std::size_t>& places);

// The expression with each of its columns taken from that side of a join.
Expr OnSide(const Expr& value, Side side);

}  // namespace millrace
