#include "connectors/mysql/source.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "connectors/mysql/commit_watch.h"
#include "connectors/mysql/dialect.h"
#include "connectors/mysql/range_scan.h"
#include "connectors/mysql/row_reader.h"
#include "sdk/many_tables.h"
#include "sqldb/definition_text.h"
#include "sqldb/messages.h"
#include "sqldb/pager.h"
#include "sqldb/query_columns.h"
#include "sqldb/script.h"

namespace millrace::mysql {
namespace {

// The table or query that a source reads.
struct Subject {
  Message description;
  std::string identity;
  std::string sql;
  std::optional<Table> table;
  std::vector<TableColumn> declared;
  bool is_ordered = false;
  bool lacks_limit = false;  // The query ends in its ORDER BY.
  SessionLender lend;
  IdleLinks* idle = nullptr;  // May be null.
};

bool EndsInOrder(const std::string& query) {
  bool is_ordered = false;
  for (const std::string_view token : sqldb::OuterTokens(query, Lexicon::kMysql)) {
    const std::string word = FoldCase(token);
    is_ordered = word == "order" || (is_ordered && !IsOneOf(word, {"limit", "offset", "fetch", "for", "lock"}));
  }
  return is_ordered;
}

// A TIME may be a duration of up to 838 hours. The type is a guess that none is.
// NOLINTNEXTLINE(misc-multiple-inheritance): the others are interfaces.
class MysqlSource final : public ScannedSource, public Prefetchable, private CommitWatch {
 public:
  MysqlSource(const ConnectionConfig& config, Subject subject, const Paging& paging, Session& session)
      : config_(config),
        subject_(std::move(subject)),
        described_(DescribeWithInstants(session, subject_.sql)),
        server_(session.ServerName()),
        names_subqueries_(!session.is_mysql_5()),
        page_size_(paging.size) {
    const std::vector<std::string> names = sqldb::NamesToRead(described_);
    for (std::size_t i = 0; i < names.size(); ++i) {
      Column& column = schema_.emplace_back(names[i], types_.emplace_back(TypeRead(described_[i])).type);
      if (!subject_.table) continue;
      const TableColumn& declared = subject_.declared.at(i);
      column.native = {kSystem, declared.declared};
      column.not_null = declared.not_null && !subject_.table->engine.empty();
      column.key_part = declared.key_part;
      column.comment = declared.comment;
    }
    page_key_ = sqldb::PageKey(paging, schema_);
  }

  Message Describe() const override { return subject_.description; }
  std::string Identity() const override { return subject_.identity + " on " + server_; }
  const Schema& schema() const override { return schema_; }
  std::int64_t EstimateRowCount() const override { return subject_.table ? subject_.table->row_estimate : 0; }

  CommitWatch* commit_watch() override {
    if (subject_.table && !subject_.table->engine.empty() && subject_.table->engine != "InnoDB") return nullptr;
    Session session(config_, Session::Access::kRead, config_.environment.stop, subject_.idle);
    return CanSeeTransactions(session) ? this : nullptr;
  }

  // A query or a view may read any of the server's tables.
  std::vector<std::string> Locks() const override {
    return {subject_.table && !subject_.table->engine.empty() ? server_ + subject_.table->name.Sql() : server_};
  }

  bool IsSettled() const override {
    return std::ranges::none_of(schema_, [](const Column& column) { return column.type.kind == Kind::kTime; });
  }

  bool Settle() override {
    for (const std::size_t column : durations_) {
      schema_[column].type = {Kind::kText};
      schema_[column].native = {};
    }
    return !std::exchange(durations_, {}).empty();
  }

  std::string DescribeFilter(const Predicate& filter) const override {
    return Condition(filter, false, [&](std::size_t column) { return Dialect().Name(schema_[column].name); });
  }

  std::unique_ptr<Scan> StartScan(const ScanRequest& request) override {
    sqldb::Select select = SelectFor(request);
    // A query is wrapped only where it must be.
    const bool is_as_written = !subject_.table && AreAsSent(request.columns) && page_key_.empty() &&
                               (subject_.is_ordered || select.condition.empty());
    const bool is_prefetched = prefetched_ && prefetched_->Serves(select.condition);
    std::vector<ReadColumn> columns;
    for (const std::size_t ordinal : request.columns) {
      columns.push_back({schema_[ordinal].name, is_as_written || is_prefetched ? ordinal : columns.size(),
                         types_[ordinal].is_float, [this, ordinal] {
                           const std::scoped_lock lock(mutex_);
                           durations_.insert(ordinal);
                         }});
    }
    if (is_prefetched) return ScanWith(NewPrefetchedReader(prefetched_, schema_.size(), std::move(columns)));
    if (auto scan = InRanges(select, columns, request.stop)) return scan;
    NextQuery next_query = [pager = sqldb::Pager(std::move(select), Dialect())](Session& session) mutable {
      const auto page = pager.NextPage([&](const std::string& sql) { return session.Query(sql); });
      return page ? std::optional(RowQuery{*page}) : std::nullopt;
    };
    if (is_as_written) {
      next_query = [query = std::optional(RowQuery{subject_.sql})](Session&) mutable {
        return std::exchange(query, std::nullopt);
      };
    }
    return ScanWith(NewRowReader(Reconnect(request.stop), std::move(next_query), std::move(columns)));
  }

  // The result's own description shows a change of the columns, unless they are selected in another form.
  std::optional<std::int64_t> Prefetch(const Predicate& filter, const std::shared_ptr<Spool>& spool,
                                       const std::stop_token& stop) override {
    if (!IsStoredTable() || !page_key_.empty()) return std::nullopt;
    const ScanRequest request{.columns = OrdinalsFrom(0, schema_.size()), .filter = filter};
    const sqldb::Select select = SelectFor(request);
    auto rows = std::make_shared<sqldb::PrefetchedRows>(sqldb::PrefetchedRows{spool, select.condition});
    try {
      Session session(config_, Session::Access::kRead, stop, subject_.idle);
      const bool is_as_sent = AreAsSent(request.columns);
      if (!is_as_sent) RequireSameColumns(session);
      std::vector<ResultColumn> sent =
          session.Start(fmt::format("SELECT {} FROM {}{}{}", select.items, select.from,
                                    select.condition.empty() ? "" : " WHERE ", select.condition));
      for (std::size_t i = 0; i < sent.size(); ++i) sent[i].is_instant = described_.at(i).is_instant;
      if (is_as_sent && !HasSameColumns(sent)) return std::nullopt;
      PrefetchRows(session, sent.size(), *rows);
    } catch (const sqldb::ServerFull&) {
      return std::nullopt;  // A scan needs only one connection.
    }
    prefetched_ = rows;
    return rows->row_count;
  }
  void EndPrefetch() override {
    if (subject_.idle != nullptr) subject_.idle->Close();
  }
  void DropPrefetched() override { prefetched_.reset(); }

 private:
  bool IsStoredTable() const { return subject_.table && !subject_.table->engine.empty(); }

  // Whether the columns are selected as they are.
  bool AreAsSent(const std::vector<std::size_t>& columns) const {
    return std::ranges::all_of(columns, [&](std::size_t column) { return types_[column].ending.empty(); });
  }

  // A filter may be served by an index, which each range would then go through again.
  std::unique_ptr<Scan> InRanges(const sqldb::Select& select, const std::vector<ReadColumn>& columns,
                                 const std::stop_token& stop) const {
    const std::vector<std::size_t> key = PrimaryKey(schema_);
    if (!subject_.table || subject_.table->engine != "InnoDB" || subject_.lend || key.size() != 1) return nullptr;
    if (schema_[key[0]].type.kind != Kind::kInteger || !types_[key[0]].compares_alike) return nullptr;
    if (!page_key_.empty() || select.limit || !select.condition.empty()) return nullptr;
    return ScanInRanges({config_, select.from, described_[key[0]].name, subject_.table->row_estimate, select.items,
                         columns, stop, [this](Session& session) { RequireSameColumns(session); }});
  }

  bool IsExact() const override { return false; }

  std::vector<std::string> OpenTransactions() override {
    Session session(config_, Session::Access::kRead, config_.environment.stop, subject_.idle);
    return mysql::OpenTransactions(session);
  }

  std::vector<std::string> SettledMaximum(const std::vector<std::size_t>& columns, const Predicate& filter,
                                          Micros patience) override {
    const sqldb::Select select = SelectFor({.columns = columns, .filter = filter});
    std::vector<std::string> order;
    order.reserve(columns.size());
    for (const std::size_t column : columns) order.push_back(NameInSql(column) + " DESC");
    Session session(config_, Session::Access::kRead, config_.environment.stop, subject_.idle);
    TextRows greatest;
    // This query may exceed a statement timeout that a paged read stays under, and the read can do without it.
    try {
      greatest =
          session.Query(fmt::format("{}SELECT {} FROM {} WHERE {} ORDER BY {} LIMIT 1", select.with, select.items,
                                    select.from, select.condition.empty() ? "1" : select.condition, Join(order)));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
    }
    if (greatest.empty() || !AwaitOpenTransactions(session, patience, config_.environment.stop)) return {};
    return greatest[0];
  }

  std::string NameInSql(std::size_t column) const {
    return subject_.table || !names_subqueries_ ? Dialect().Name(described_[column].name) : fmt::format("c{}", column);
  }

  // Text is only ever tested for equality, where a collation that ignores case lets more rows through.
  std::string Condition(const Predicate& filter, bool bad_values_are_null,
                        const std::function<std::string(std::size_t)>& name_of) const {
    return sqldb::ConditionSql(filter, [&](const Predicate& test) -> std::string {
      const ReadType& read = types_[test.column];
      const std::string column = name_of(test.column);
      std::string sql = sqldb::TestSql(test, column, Dialect());
      if (test.op == Predicate::Op::kCompare) return read.compares_alike ? sql : "";
      if (test.op == Predicate::Op::kIsNotNull || !read.type.HasDate()) return sql;
      // A zero date has no place before or after a cursor, and must be met to be reported.
      if (!bad_values_are_null) return fmt::format("({} OR {} < '0001-01-01')", sql, column);
      return "";
    });
  }

  sqldb::PageColumn PageColumnOf(std::size_t column) const {
    const ReadType& read = types_[column];
    const std::string name = NameInSql(column);
    // A label sorts by its number, and compares by its text.
    if (read.type.kind == Kind::kText && !read.compares_alike) return {name + " + 0", "{}"};
    if (read.type.kind == Kind::kBinary) return {name, "concat('x''', hex({}), '''')"};
    if (read.type.kind == Kind::kDouble) return {name + " + 0e0", "quote({})"};
    const bool is_bare = read.type.IsNumber() || read.type.kind == Kind::kBoolean;
    return {name + std::string(read.ending), is_bare ? "{}" : "quote({})"};
  }

  sqldb::Select SelectFor(const ScanRequest& request) const {
    std::vector<std::string> items;
    for (const std::size_t column : request.columns)
      items.push_back(NameInSql(column) + std::string(types_[column].ending));
    sqldb::Select select{.items = Join(items),
                         .from = subject_.table ? Dialect().Table(subject_.table->name) : "millrace_rows",
                         .condition = Condition(request.filter, request.bad_values_are_null,
                                                [&](std::size_t column) { return NameInSql(column); }),
                         .limit = request.limit,
                         .page_size = page_size_};
    for (const std::size_t column : page_key_) select.key.push_back(PageColumnOf(column));
    if (subject_.table) return select;
    // Only a limit makes the server keep the order of a subquery.
    const std::string query = subject_.lacks_limit && page_key_.empty()
                                  ? fmt::format("{}\nLIMIT {}", subject_.sql, UINT64_MAX)
                                  : subject_.sql;
    if (!names_subqueries_) {
      select.from = fmt::format("({}\n) AS {}", query, select.from);
      return select;
    }
    std::vector<std::string> names;
    names.reserve(schema_.size());
    for (std::size_t i = 0; i < schema_.size(); ++i) names.push_back(NameInSql(i));
    select.with = fmt::format("WITH {} ({}) AS ({}\n) ", select.from, Join(names), query);
    return select;
  }

  bool HasSameColumns(const std::vector<ResultColumn>& columns) const {
    return std::ranges::equal(columns, described_, [](const ResultColumn& a, const ResultColumn& b) {
      return a.name == b.name && TypeRead(a).type == TypeRead(b).type;
    });
  }

  void RequireSameColumns(Session& session) const {
    if (!HasSameColumns(DescribeWithInstants(session, subject_.sql))) sqldb::FailOnChangedColumns(subject_.description);
  }

  std::shared_ptr<Session> Reconnect(const std::stop_token& stop) const {
    std::shared_ptr<Session> session = subject_.lend ? subject_.lend() : nullptr;
    if (!session) session = std::make_shared<Session>(config_, Session::Access::kRead, stop, subject_.idle);
    if (!IsStoredTable()) session->ForbidReuse();
    RequireSameColumns(*session);
    return session;
  }

  const ConnectionConfig& config_;
  Subject subject_;
  std::vector<ResultColumn> described_;
  std::string server_;
  bool names_subqueries_;  // The server takes WITH, which gives a query's columns names of our own.
  std::int64_t page_size_;
  std::vector<std::size_t> page_key_;
  std::vector<ReadType> types_;
  Schema schema_;
  std::mutex mutex_;  // Guards `durations_` during a scan.
  std::set<std::size_t> durations_;
  std::shared_ptr<const sqldb::PrefetchedRows> prefetched_;
};

std::unique_ptr<ScannedSource> NamedSource(const ConnectionConfig& config, Session& session, const std::string& table,
                                           const Paging& paging, SessionLender lend, IdleLinks* idle) {
  const TableName name = ResolveName(session, table);
  Subject subject{.description = config.DescribeTable(table),
                  .identity = "table " + Dialect().Table(name),
                  .table = FindTable(session, name),
                  .lend = std::move(lend),
                  .idle = idle};
  std::vector<std::string> names;
  if (!subject.table) {
    for (const BaseTable& other : ListTables(session, true)) names.push_back(other.name.name);
    config.RefuseTable(table, names);
  }
  // A star would leave out invisible columns.
  subject.declared = subject.lend ? ColumnsOf(session, name) : UsersColumnsOf(session, name);
  // The catalog lists only the columns that the user may read, and a star is refused unless those are all.
  if (config.environment.is_copy) session.Describe("SELECT * FROM " + Dialect().Table(name));
  for (const TableColumn& column : subject.declared) names.push_back(column.name);
  subject.sql = fmt::format("SELECT {} FROM {}", names.empty() ? "*" : Dialect().Names(names), Dialect().Table(name));
  // Only InnoDB gives the pages one snapshot.
  Paging possible = paging;
  if (!subject.table->engine.empty() && subject.table->engine != "InnoDB") possible.size = 0;
  return std::make_unique<MysqlSource>(config, std::move(subject), possible, session);
}

}  // namespace

std::unique_ptr<ScannedSource> TableSource(const ConnectionConfig& config, const std::string& table,
                                           const Paging& paging, SessionLender lend) {
  Session session(config, Session::Access::kRead, config.environment.stop);
  return NamedSource(config, session, table, paging, std::move(lend), nullptr);
}

std::unique_ptr<ScannedSource> TableSource(SharedState& shared, const std::string& table, const Paging& paging) {
  return NamedSource(shared.config, *shared.OpenToLook(), table, paging, nullptr, &shared.idle);
}

std::unique_ptr<Source> QuerySource(SharedState& shared, const UserQuery& query, const Paging& paging) {
  const ConnectionConfig& config = shared.config;
  const QueryText text = QueryText::Split(query.text, Lexicon::kMysql);
  Subject subject{.description = config.DescribeQuery(),
                  .sql = sqldb::WithLiterals(text, Dialect(), query.parameters),
                  .is_ordered = std::ranges::count(text.words, "order") > 0 || text.words[0] == "show"};
  subject.lacks_limit = EndsInOrder(subject.sql);
  subject.idle = &shared.idle;
  const std::unique_ptr<Session> session = shared.OpenToLook();
  subject.identity = fmt::format("a query of {} in database {}", text.Tables(), session->database());
  return std::make_unique<MysqlSource>(config, std::move(subject), paging, *session);
}

}  // namespace millrace::mysql
