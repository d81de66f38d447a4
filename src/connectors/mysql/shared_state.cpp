#include "connectors/mysql/shared_state.h"

#include "connectors/mysql/catalog.h"

namespace millrace::mysql {

std::unique_ptr<Session> SharedState::OpenToLook() {
  auto session = std::make_unique<Session>(config, Session::Access::kRead, config.environment.stop, &idle);
  session->set_catalog(catalog.Cache([&](const auto& empty, const std::vector<std::string>& tables) {
    session->set_catalog(empty);
    TrackTables(*session, tables);
  }));
  return session;
}

}  // namespace millrace::mysql
