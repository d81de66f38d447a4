#include "connectors/postgres/connector.h"

#include "connectors/postgres/sink.h"
#include "connectors/postgres/source.h"

namespace millrace {

Connector PostgresConnector() {
  return MakeConnector<std::weak_ptr<postgres::WriteTransaction>, postgres::TableSource, postgres::QuerySource,
                       postgres::OpenSink>({"postgresql", "postgres"});
}

}  // namespace millrace
