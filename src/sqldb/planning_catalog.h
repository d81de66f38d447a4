#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "sdk/environment.h"
#include "sqldb/catalog_cache.h"

namespace millrace::sqldb {

// What a connection has read from its catalog while a flow is planned. No load relies on it, since a load reads the
// catalog again under its own locks. For one thread at a time.
class PlanningCatalog {
 public:
  // Has the cache track the tables, which are named as in a flow.
  using Fill = std::function<void(const std::shared_ptr<CatalogCache>& cache, const std::vector<std::string>& tables)>;

  explicit PlanningCatalog(const Environment& environment) : environment_(environment) {}

  void Expect(const std::vector<std::string>& tables);
  // Whether so many tables are expected that a round trip for each would show.
  bool HasManyTables() const;
  // The cache, which `fill` prepares when it is new. Null if no answer is to be kept.
  std::shared_ptr<CatalogCache> Cache(const Fill& fill);
  // Forgets the answers, since a load may have changed them.
  void Invalidate() { cache_.reset(); }
  // Keeps no answer from now on, since the tables may change at any time.
  void Disable() { is_disabled_ = true; }

 private:
  const Environment& environment_;
  std::set<std::string> expected_;
  std::shared_ptr<CatalogCache> cache_;
  bool is_disabled_ = false;
};

}  // namespace millrace::sqldb
