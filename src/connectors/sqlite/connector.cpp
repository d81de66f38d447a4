#include "connectors/sqlite/connector.h"

#include "connectors/sqlite/sink.h"
#include "connectors/sqlite/source.h"

namespace millrace {

Connector SqliteConnector() {
  return MakeConnector<std::weak_ptr<sqlite::WriteTransaction>, sqlite::TableSource, sqlite::QuerySource,
                       sqlite::OpenSink>({"sqlite"});
}

}  // namespace millrace
