#include "connectors/postgres/shared_state.h"

#include <utility>

#include "connectors/postgres/catalog.h"

namespace millrace::postgres {

std::unique_ptr<Session> SharedState::OpenToLook() {
  const auto open = [&] {
    return std::make_unique<Session>(config, Session::Access::kRead, config.environment.stop, idle);
  };
  std::unique_ptr<Session> session;
  const auto cache = catalog.Cache([&](const auto& empty, const std::vector<std::string>& tables) {
    std::unique_ptr<Session> filling = open();
    filling->set_catalog(empty);
    TrackTables(*filling, tables);
    session = std::move(filling);
  });
  if (!session) session = open();
  session->set_catalog(cache);
  return session;
}

}  // namespace millrace::postgres
