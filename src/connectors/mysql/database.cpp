#include "connectors/mysql/database.h"

#include <algorithm>
#include <iterator>
#include <list>
#include <ranges>
#include <set>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "connectors/mysql/catalog.h"
#include "connectors/mysql/constraints.h"
#include "connectors/mysql/dialect.h"
#include "connectors/mysql/references.h"
#include "connectors/mysql/swap.h"
#include "connectors/mysql/table.h"
#include "sqldb/messages.h"

namespace millrace::mysql {
namespace {

// DDL commits in MySQL, so this class keeps its own record of what a failed load must take back.
class MysqlDatabase final : public sqldb::SqlDatabase {
 public:
  MysqlDatabase(SharedState& shared, Session::Access access, bool can_rename)
      : shared_(shared),
        config_(shared.config),
        can_rename_(can_rename),
        session_(access == Session::Access::kRead
                     ? shared.OpenToLook()
                     : std::make_unique<Session>(config_, access, config_.environment.stop)) {
    if (access == Session::Access::kRead) return;
    shared_.catalog.Invalidate();  // A load that starts again may have met another's changes.
    session_->RememberCatalog();
  }
  MysqlDatabase(const MysqlDatabase&) = delete;
  MysqlDatabase& operator=(const MysqlDatabase&) = delete;

  ~MysqlDatabase() override {
    if (created_.empty() && created_databases_.empty() && swaps_.empty()) return;
    try {
      Undo();
    } catch (const std::exception&) {
      return;  // With the server out of reach, an empty table or a spare one stays until the next load.
    }
  }

  void ForgetCatalog() override {
    session_->remembers_catalog() ? session_->RememberCatalog() : session_->set_catalog(nullptr);
  }

  void Commit() override {
    shared_.catalog.Invalidate();
    session_->Commit();
    created_.clear();
    created_databases_.clear();
    for (; !swaps_.empty(); swaps_.pop_front()) {
      swaps_.front().Perform(*session_, true);
      std::ranges::copy(swaps_.front().Finish(*session_), std::back_inserter(warnings_));
    }
  }
  std::vector<Message> Warnings() const override { return warnings_; }

  const sqldb::Dialect& dialect() const override { return Dialect(); }
  TextRows Query(const std::string& sql) override { return session_->Query(sql); }
  std::int64_t Execute(const std::string& sql) override { return session_->Execute(sql); }
  TableName Resolve(const std::string& table) override { return ResolveName(*session_, table); }

  std::unique_ptr<sqldb::SqlTable> Find(const TableName& name) override {
    for (const Swap& swap : std::views::reverse(swaps_)) {
      if (!swap.is_done() && swap.name().Sql() == name.Sql()) return OpenTable(*session_, swap.fresh(), nullptr);
    }
    return FindTable(*session_, name) ? OpenTable(*session_, name, nullptr) : nullptr;
  }

  sqldb::TableCheck Check(const TableName& name, const WriteRequest& request) override {
    const std::string server = session_->ServerName();
    const auto table = FindTable(*session_, name);
    if (!table) return {};
    const Message described = config_.DescribeTable(request.table);
    const bool rebuilds = request.existing == Existing::kRebuild;
    if (!rebuilds) RequireTransactions(*table, described);
    if (rebuilds && table->engine.empty()) sqldb::RefuseRebuild(described, sqldb::NotPlainTable());
    sqldb::TableCheck check{.locks = {server, server + name.Sql()}};
    if (table->engine == "InnoDB") check.cascades = CheckReferences(config_, *session_, name, request);
    return check;
  }

  sqldb::Constraints ConstraintsOf(const TableName& name) override { return mysql::ConstraintsOf(*session_, name); }
  sqldb::Referrers ReferrersOf(const TableName& name) override { return mysql::ReferrersOf(*session_, name); }
  sqldb::KeyChecks key_checks() const override { return sqldb::KeyChecks::kAfterRow; }
  void SuspendKeyChecks(bool suspends) override { Execute(fmt::format("SET foreign_key_checks = {:d}", !suspends)); }
  bool HasWindowFunctions() const override { return !session_->is_mysql_5(); }

  void Lock(const TableName& name) override {
    if (locked_.contains(name.Sql())) return;
    if (!TryLock(*session_, name)) FailOnLockTimeout(config_.name);
    locked_.insert(name.Sql());
    ForgetCatalog();
  }

  std::string CreateSchemaSql(const TableName& name) override {
    if (!Query("SELECT 1 FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = " + Dialect().Text(name.schema)).empty())
      return "";
    return fmt::format("CREATE DATABASE IF NOT EXISTS {} CHARACTER SET utf8mb4", Dialect().Name(name.schema));
  }

  std::string CreateSql(const TableName& name, const TableDesign& design) override {
    return DesignSql(*session_, name, design);
  }

  std::unique_ptr<sqldb::SqlTable> Create(const TableName& name, const TableDesign& design) override {
    const Message described = config_.DescribeTable(name.name);
    if (!FindTable(*session_, name)) {
      CreateDatabase(name);
      session_->Execute(DesignSql(*session_, name, design));
      created_.push_back(name);
      if (!design.properties.empty()) RequireTransactions(FindTable(*session_, name).value_or(Table{}), described);
      return OpenTable(*session_, name, nullptr);
    }
    const auto earlier = std::ranges::count(swaps_, name.Sql(), [](const Swap& swap) { return swap.name().Sql(); });
    Swap& swap = swaps_.emplace_back(config_, name, earlier, can_rename_);
    swap.Prepare(*session_, design);
    RequireTransactions(FindTable(*session_, swap.fresh()).value_or(Table{}), described);
    const auto publish = [this, &swap](bool is_needed_now) {
      if (is_needed_now) swap.Perform(*session_, false);
    };
    return OpenTable(*session_, swap.fresh(), publish, swap.losses());
  }

  std::string RowNumberSql(const std::string& order) override {
    if (!session_->is_mysql_5()) return SqlDatabase::RowNumberSql(order);
    Execute("SET @millrace_row = 0");
    return "(@millrace_row := @millrace_row + 1)";
  }

  std::string RequiredKeySql() override {
    const std::string key = RequiredKey(*session_);
    return key.empty() ? "" : " (" + key + ")";
  }

 private:
  void CreateDatabase(const TableName& name) {
    const std::string sql = name.schema == session_->database() ? "" : CreateSchemaSql(name);
    if (sql.empty()) return;
    Execute(sql);
    created_databases_.push_back(name.schema);
  }

  void CreateOwn(const TableName& name, const TableDesign& design) override {
    CreateDatabase(name);
    session_->Execute(DesignSql(*session_, name, design));
  }

  static void RequireTransactions(const Table& table, const Message& described) {
    if (table.engine.empty() || table.engine == "InnoDB") return;
    throw Error::Invalid(
        "mysql.no_transactions",
        "A load into {table} could not be rolled back, since its engine is {engine}. It needs ENGINE = InnoDB.",
        described, Printable(table.engine));
  }

  // Takes back the load's DDL. It opens another session, since the load's may be lost or stopped.
  void Undo() {
    session_.reset();
    Session session(config_, Session::Access::kProbe, {});
    for (const Swap& swap : std::views::reverse(swaps_)) {
      if (TryLock(session, swap.name())) swap.Undo(session);
    }
    for (const TableName& name : created_) {
      // Another load may have put rows into the table meanwhile.
      session.Execute(fmt::format("LOCK TABLES {} WRITE", Dialect().Table(name)));
      if (session.Query(fmt::format("SELECT 1 FROM {} LIMIT 1", Dialect().Table(name))).empty())
        DropTable(session, name);
    }
    session.Execute("UNLOCK TABLES");
    for (const std::string& name : created_databases_) {
      const auto is_own = [](const auto& row) { return row.at(0).starts_with(kOwnPrefix); };
      if (std::ranges::all_of(session.Query("SHOW TABLES FROM " + Dialect().Name(name)), is_own))
        session.Execute("DROP DATABASE " + Dialect().Name(name));
    }
  }

  bool TryLock(Session& session, const TableName& name) const {
    const std::string sql = fmt::format("SELECT GET_LOCK('millrace {}', {})", Digest(name.Sql()).substr(0, 40),
                                        config_.timeouts.LockSeconds());
    return session.Query(sql).at(0).at(0) == "1";
  }

  SharedState& shared_;
  const ConnectionConfig& config_;
  bool can_rename_;
  std::unique_ptr<Session> session_;
  std::set<std::string> locked_;
  std::vector<TableName> created_;
  std::vector<std::string> created_databases_;
  std::list<Swap> swaps_;
  std::vector<Message> warnings_;
};

}  // namespace

std::unique_ptr<sqldb::SqlDatabase> OpenDatabase(SharedState& shared, Session::Access access, bool can_rename) {
  return std::make_unique<MysqlDatabase>(shared, access, can_rename);
}

}  // namespace millrace::mysql
