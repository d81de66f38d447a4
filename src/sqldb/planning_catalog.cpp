#include "sqldb/planning_catalog.h"

#include "base/error.h"

namespace millrace::sqldb {

void PlanningCatalog::Expect(const std::vector<std::string>& tables) {
  const std::size_t count = expected_.size();
  expected_.insert(tables.begin(), tables.end());
  if (expected_.size() > count) Invalidate();
}

bool PlanningCatalog::HasManyTables() const {
  constexpr std::size_t kFewTables = 8;
  return expected_.size() > kFewTables;
}

std::shared_ptr<CatalogCache> PlanningCatalog::Cache(const Fill& fill) {
  if (is_disabled_ || expected_.empty() || environment_.commits_often) return nullptr;
  if (cache_) return cache_;
  auto cache = std::make_shared<CatalogCache>();
  try {
    fill(cache, {expected_.begin(), expected_.end()});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable || error.kind() == ErrorKind::kCancelled) throw;
    Disable();  // Asked one by one, only the table that is to blame fails.
    return nullptr;
  }
  return cache_ = cache;
}

}  // namespace millrace::sqldb
