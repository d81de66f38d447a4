#include "sqldb/database.h"

#include "base/error.h"
#include "base/text.h"

namespace millrace::sqldb {

std::shared_ptr<SqlDatabase> SqlConnection::Join() {
  std::shared_ptr<SqlDatabase> transaction = transaction_.lock();
  if (!transaction) transaction_ = transaction = OpenToWrite();
  return transaction;
}

void RefuseRebuild(const std::string& table, const std::string& obstacle) {
  RefuseSetting("existing", fmt::format("Cannot rebuild {}: {}. 'truncate' keeps the table.", table, obstacle));
}

void RefuseCascade(const Site& site, const WriteRequest& request, const std::string& other) {
  RefuseSetting(request.mode == Mode::kWindow ? "mode" : "existing",
                fmt::format("Deleting the rows of {} would also change the rows of {} that refer to them. Use "
                            "'existing: keep' with 'mode: upsert'.",
                            site.DescribeTable(request.table), Printable(other)));
}

}  // namespace millrace::sqldb
