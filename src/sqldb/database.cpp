#include "sqldb/database.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "sqldb/resumed.h"

namespace millrace::sqldb {

void SqlDatabase::CreateIfMissing(const TableName& name, const TableDesign& design) {
  if (Find(name)) return;
  Lock(name);
  if (!Find(name)) CreateOwn(name, design);
}

void SqlConnection::DropTable(const std::string& table) {
  Packer none;
  OpenForCalls(true, config_.environment.stop)->Run("DROP TABLE " + dialect().Table(TableName::Parse(table)), none);
}

std::vector<std::int64_t> SqlDatabase::ExecuteAsOne(const std::vector<std::string>& statements) {
  std::vector<std::int64_t> counts;
  counts.reserve(statements.size());
  for (const std::string& sql : statements) counts.push_back(Execute(sql));
  return counts;
}

std::optional<Error> SqlDatabase::Attempt(const std::function<void()>& work) {
  const std::string savepoint = "SAVEPOINT millrace_" + RandomName();
  std::optional<Error> refusal;
  Flush();
  Defer(savepoint);
  try {
    work();
    Flush();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadValue) throw;
    refusal = error;
    Execute("ROLLBACK TO " + savepoint);
  }
  Defer("RELEASE " + savepoint);
  return refusal;
}

std::shared_ptr<SqlDatabase> SqlConnection::Join() {
  std::shared_ptr<SqlDatabase> transaction = transaction_.lock();
  if (transaction) return transaction;
  std::unique_ptr<SqlDatabase> database = Resumed(std::move(idle_));
  if (!database) database = OpenToWrite();
  transaction.reset(database.release(), [this](SqlDatabase* ended) {
    std::unique_ptr<SqlDatabase> owned(ended);
    if (config_.environment.commits_often && owned->IsIdle()) idle_ = std::move(owned);
  });
  transaction_ = transaction;
  return transaction;
}

std::string DesignSql(const TableName& name, const TableDesign& design,
                      const std::function<ColumnDefinition(const Column&)>& define) {
  std::vector<ColumnDefinition> definitions;
  for (const Column& column : design.columns) {
    definitions.push_back(define(column));
    if (column.not_null) definitions.back().type += " NOT NULL";
  }
  std::string sql = CreateTableSql(name.Sql(), definitions);
  if (!design.primary_key.empty())
    sql.insert(sql.size() - 1, fmt::format(", PRIMARY KEY ({})", QuoteNames(design.primary_key)));
  return std::string(Trim(sql + " " + design.properties));
}

void RefuseRebuild(const Message& table, const Message& obstacle) {
  RefuseSetting(
      "existing",
      Message("rebuild.refused", "Cannot rebuild {table}: {obstacle}. 'truncate' keeps the table.", table, obstacle));
}

Error CascadeError(const ConnectionConfig& config, const WriteRequest& request, const std::string& other) {
  Error error = Error::Invalid("sqldb.delete_cascades",
                               "Deleting the rows of {table} would also change the rows of {other} that refer to them. "
                               "Use 'existing: keep' with 'mode: upsert'.",
                               config.DescribeTable(request.table), Printable(other));
  return error.About(request.DeletesRange() ? "mode" : "existing");
}

void RefuseCascade(const ConnectionConfig& config, const WriteRequest& request, const std::string& other) {
  throw CascadeError(config, request, other);
}

}  // namespace millrace::sqldb
