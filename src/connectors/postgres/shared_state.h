#pragma once

#include <memory>

#include "connectors/postgres/session.h"
#include "sqldb/planning_catalog.h"

namespace millrace::postgres {

// What the sessions of one named connection share. It must outlive them, and `config` must outlive it.
struct SharedState {
  explicit SharedState(const ConnectionConfig& config) : config(config), catalog(config.environment) {}

  // A session that reads, and goes by the planning catalog. It connects only when that lacks an answer.
  std::unique_ptr<Session> OpenToLook();

  const ConnectionConfig& config;
  IdleLinks idle;
  sqldb::PlanningCatalog catalog;
};

}  // namespace millrace::postgres
