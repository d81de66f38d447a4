#include "connectors/mongodb/connector.h"

#include "connectors/mongodb/change_log.h"
#include "connectors/mongodb/executor.h"
#include "connectors/mongodb/sink.h"
#include "connectors/mongodb/source.h"

namespace millrace {
namespace {

using mongodb::CollectionName;

class MongoConnection final : public Connection {
 public:
  explicit MongoConnection(Site site) : site_(std::move(site)) {}

  std::vector<BaseTable> BaseTables() override {
    std::vector<BaseTable> tables;
    for (const std::string& name : mongodb::Client(site_, site_.environment.stop).Names(false))
      tables.push_back({{"", name}});
    return tables;
  }
  std::string TableKey(const std::string& table) override { return CollectionName(table); }
  std::unique_ptr<Source> ReadTable(const std::string& table, const Paging& paging) override {
    return mongodb::ReadCollection(site_, CollectionName(table), paging);
  }
  std::unique_ptr<Source> ReadQuery(const std::string& query, const Paging& paging) override {
    return mongodb::ReadPipeline(site_, query, paging);
  }
  std::unique_ptr<ChangeLog> OpenLog() override { return mongodb::OpenChangeLog(site_); }
  std::unique_ptr<TableSink> Write(const WriteRequest& request) override {
    WriteRequest named = request;
    named.table = CollectionName(request.table);
    return mongodb::WriteCollection(site_, writes_, named);
  }
  std::unique_ptr<Executor> OpenExecutor(Micros timeout) override { return mongodb::OpenExecutor(site_, timeout); }

 private:
  Site site_;
  mongodb::Writes writes_;
};

}  // namespace

Connector MongodbConnector() {
  return {{"mongodb", "mongodb+srv"}, [](const Site& site) { return std::make_unique<MongoConnection>(site); }};
}

}  // namespace millrace
