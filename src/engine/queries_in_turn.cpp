#include "engine/queries_in_turn.h"

#include "base/convert.h"
#include "base/error.h"
#include "base/text.h"
#include "sql/duckdb_dialect.h"
#include "sql/statements.h"

namespace millrace::duck {
namespace {

void CopyColumn(const Vector& from, Vector& to, std::size_t row_count) {
  const bool is_text = IsHeldAsText(from.type());
  const bool is_nested = from.type().IsNested();
  for (std::size_t row = 0; row < row_count; ++row) {
    if (from.IsNull(row)) {
      to.SetNull(row);
    } else if (is_text) {
      to.LendText(row, from.Text(row));
    } else if (!is_nested) {
      to.CopyFrom(from, row, row);
    } else if (!ConvertInto(from, row, to, row, {})) {
      throw Error::Failed("engine.bad_joined_value", "A joined value is not a valid {type}.",
                          DescribeType(from.type()));
    }
  }
}

// Runs the queries in turn on a connection of its own. Each may use all threads.
class QueryReader final : public Reader {
 public:
  QueryReader(const Session& parent, std::vector<std::string> queries, const std::stop_token& stop)
      : session_(parent, stop), queries_(std::move(queries)) {}
  QueryReader(const QueryReader&) = delete;
  QueryReader& operator=(const QueryReader&) = delete;
  ~QueryReader() override { session_.Abandon(); }

  // A chunk always fits, since no limit is passed to this scan.
  std::size_t Read(Batch& batch, std::size_t /*capacity*/) override {
    chunk_ = next_ == 0 ? Chunk() : session_.Fetch(result_);
    while (chunk_.get() == nullptr) {
      if (next_ == queries_.size()) return 0;
      result_ = Result();
      result_ = session_.Start(queries_[next_++]);
      chunk_ = session_.Fetch(result_);
    }
    const std::size_t row_count = duckdb_data_chunk_get_size(chunk_.get());
    for (std::size_t i = 0; i < batch.columns.size(); ++i) {
      Vector& column = batch.columns[i];
      CopyColumn(ViewOf(duckdb_data_chunk_get_vector(chunk_.get(), i), column.type()), column, row_count);
    }
    return row_count;
  }

 private:
  Session session_;
  std::vector<std::string> queries_;
  std::size_t next_ = 0;
  Result result_;
  Chunk chunk_;
};

class QueriesInTurn final : public ScannedSource {
 public:
  QueriesInTurn(const Session& session, Message description, Schema schema, std::vector<std::string> queries,
                std::int64_t row_count)
      : session_(session),
        description_(std::move(description)),
        schema_(std::move(schema)),
        queries_(std::move(queries)),
        row_count_(row_count) {}

  Message Describe() const override { return description_; }
  const Schema& schema() const override { return schema_; }
  std::int64_t EstimateRowCount() const override { return row_count_; }

  std::unique_ptr<Scan> StartScan(const ScanRequest& request) override {
    const std::string columns = QuoteNames(Pick(duckdb_dialect::DistinctNames(schema_), request.columns));
    std::vector<std::string> queries = queries_;
    for (std::string& query : queries)
      query = fmt::format("SELECT {} FROM ({})", columns.empty() ? "1" : columns, query);
    return ScanWith(std::make_unique<QueryReader>(session_, std::move(queries), request.stop));
  }

 private:
  const Session& session_;
  Message description_;
  Schema schema_;
  std::vector<std::string> queries_;
  std::int64_t row_count_;
};

}  // namespace

std::unique_ptr<ScannedSource> RowsOfQueries(const Session& session, Message description, Schema schema,
                                             std::vector<std::string> queries, std::int64_t row_count) {
  return std::make_unique<QueriesInTurn>(session, std::move(description), std::move(schema), std::move(queries),
                                         row_count);
}

}  // namespace millrace::duck
