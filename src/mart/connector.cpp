#include "mart/connector.h"

#include "base/text.h"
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
      : TableSink(site, request), transactions_(transactions) {}

  void Check(const Schema& schema) override {
    RefuseFoldedNames(schema, "A Delta table");
    for (const Column& column : schema) {
      if (column.name.empty() || column.name.find('\0') != std::string::npos)
        throw Error(ErrorKind::kInvalid, "The mart cannot have a column named {}.", Excerpt(column.name));
    }
    const Path folder = TableFolder(site(), request().table);
    const Snapshot snapshot = ReadSnapshot(folder);
    RequireWritable(snapshot, folder);
    if (request().existing != Existing::kRebuild) FitTable(schema, snapshot.schema, Describe());
  }

  Load Write(const Rel& rows, Evaluator& evaluator) override {
    std::weak_ptr<TableTransaction>& shared = transactions_[FoldCase(request().table)];
    auto transaction = shared.lock();
    if (!transaction)
      shared = transaction =
          std::make_shared<TableTransaction>(TableFolder(site(), request().table), site().environment);
    if (Replaces()) transaction->RemoveRows(request().existing == Existing::kTruncate);
    const bool creates = transaction->schema().empty();
    const TableFit fit = FitTable(rows.schema(), transaction->schema(), Describe());
    return {transaction, transaction->Append(rows, fit, evaluator),
            creates ? std::vector<std::string>() : fit.Changes()};
  }

 private:
  Transactions& transactions_;
};

std::unique_ptr<Sink> OpenSink(const Site& site, const WriteRequest& request, Transactions& transactions) {
  return std::make_unique<MartSink>(site, request, transactions);
}

}  // namespace
}  // namespace mart

Connector MartConnector() {
  return MakeConnector<mart::Transactions, mart::TableSource, mart::QuerySource, mart::OpenSink>({});
}

}  // namespace millrace
