#include "mart/connector.h"

#include "base/error.h"
#include "base/text.h"
#include "mart/cursor_file.h"
#include "mart/table_transaction.h"
#include "mart/tables.h"

namespace millrace {
namespace mart {
namespace {

// By folded name.
using Transactions = std::map<std::string, std::weak_ptr<TableTransaction>>;

class MartSink final : public TableSink {
 public:
  MartSink(const Site& site, const WriteRequest& request, Transactions& transactions)
      : TableSink(site, request), transactions_(transactions) {
    if (request.mode != Mode::kInsert)
      RefuseSetting("mode",
                    "The mart only appends and replaces. Name a PostgreSQL, MySQL or SQLite connection for this mode.");
    const char* no_sql = "The mart runs no SQL of a write's. Name a database connection.";
    if (!request.pre_sql.empty()) RefuseSetting("pre_sql", no_sql);
    if (!request.post_sql.empty()) RefuseSetting("post_sql", no_sql);
    if (!request.table_properties.empty()) RefuseSetting("table_properties", no_sql);
  }

  TargetState ReadState() override { return ReadCursors(Folder(), ReadSnapshot(Folder())); }
  std::unique_ptr<Source> ReadBack() override { return TableSource(site(), request().table); }

  void Check(const Schema& schema) override {
    RefuseFoldedNames(schema, "A Delta table");
    for (const Column& column : schema) {
      if (column.name.empty() || column.name.find('\0') != std::string::npos)
        throw Error(ErrorKind::kInvalid, "The mart cannot have a column named {}.", Excerpt(column.name));
    }
    const Snapshot snapshot = ReadSnapshot(Folder());
    RequireWritable(snapshot, Folder());
    if (request().validates_schema && snapshot.Exists()) ValidateSchema(schema, snapshot.schema, Describe());
    if (request().existing != Existing::kRebuild) FitTable(schema, snapshot.schema, Describe());
  }

  Load Write(const Rel& rows, Evaluator& evaluator) override {
    std::weak_ptr<TableTransaction>& shared = transactions_[FoldCase(Folder().filename().string())];
    auto transaction = shared.lock();
    if (!transaction) shared = transaction = std::make_shared<TableTransaction>(Folder(), site().environment);
    if (Replaces()) transaction->RemoveRows(request().existing == Existing::kTruncate);
    if (!cursors().after.empty()) transaction->Follow(cursors());
    const bool creates = transaction->schema().empty();
    const TableFit fit = FitTable(rows.schema(), transaction->schema(), Describe());
    return {transaction, transaction->Append(rows, fit, request().bad_rows, evaluator),
            creates ? std::vector<std::string>() : fit.Changes()};
  }

 private:
  Path Folder() const { return TableFolder(site(), request().table); }

  Transactions& transactions_;
};

class MartConnection final : public Connection {
 public:
  explicit MartConnection(Site site) : site_(std::move(site)) {}

  std::vector<BaseTable> BaseTables() override {
    std::vector<BaseTable> tables;
    for (const std::string& name : TableNames(site_)) tables.push_back({{"", name}});
    return tables;
  }
  // Files have no statement timeout to page for.
  std::unique_ptr<Source> ReadTable(const std::string& table, const Paging& /*paging*/) override {
    return TableSource(site_, table);
  }
  std::unique_ptr<Source> ReadQuery(const std::string& query, const Paging& /*paging*/) override {
    return QuerySource(site_, query);
  }
  std::unique_ptr<TableSink> Write(const WriteRequest& request) override {
    return std::make_unique<MartSink>(site_, request, transactions_);
  }

 private:
  Site site_;
  Transactions transactions_;
};

}  // namespace
}  // namespace mart

Connector MartConnector() {
  return {{}, [](const Site& site) { return std::make_unique<mart::MartConnection>(site); }};
}

}  // namespace millrace
