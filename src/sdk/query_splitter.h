#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sql/rel.h"

namespace millrace {

// The names of two binary columns that a query may carry from its input to its result.
inline constexpr std::array kCarriedColumns{"#millrace origin", "#millrace order"};

// What is known of a query that has one input.
struct QueryShape {
  // Empty unless each result row comes from one input row. It is then the query's text for an input that ends with
  // kCarriedColumns, which it adds to the end of its result.
  std::string carrying_text;
  // If the query has window functions, the input's columns by which all of them are partitioned.
  std::vector<std::size_t> partition;
};

// A user's query as a tree of ordinary steps, such as joins and aggregates, with simpler queries between them.
struct SplitQuery {
  Rel rows;
  std::map<const Rel::Node*, QueryShape> shapes;  // One for each kQuery step of the tree.
};

// An engine that can take a query apart, so that it can follow changes.
class QuerySplitter {
 public:
  virtual ~QuerySplitter() = default;

  // Takes a kQuery step, and gives a tree over the same inputs that has the same rows. Gives nothing where it is in
  // doubt.
  virtual std::optional<SplitQuery> Split(const Rel& query) = 0;
};

}  // namespace millrace
