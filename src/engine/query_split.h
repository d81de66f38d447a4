#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/session.h"
#include "sdk/query_splitter.h"
#include "sql/duckdb_dialect.h"

namespace millrace::duck {

// Takes queries apart by their parsed trees. It remembers each result, since every batch of changes asks again.
class QuerySplits {
 public:
  QuerySplits(Session& session, duckdb_dialect::Bindings& bindings) : session_(session), bindings_(bindings) {}

  // Implements QuerySplitter::Split.
  std::optional<SplitQuery> Split(const Rel& query);

 private:
  struct Known {
    Rel query;  // Its inputs are kEmpty steps, which stand for those of any query with the same columns.
    std::optional<SplitQuery> split;
  };

  const Known& Find(const Rel& query);

  Session& session_;
  duckdb_dialect::Bindings& bindings_;
  std::multimap<std::string, Known> known_;  // By the query's text.
};

}  // namespace millrace::duck
