#include "connectors/postgres/source.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <set>
#include <utility>

#include "base/text.h"
#include "connectors/postgres/catalog.h"
#include "connectors/postgres/commit_watch.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/range_scan.h"
#include "connectors/postgres/source_facts.h"
#include "sdk/many_tables.h"
#include "sql/query_text.h"
#include "sqldb/messages.h"
#include "sqldb/pager.h"
#include "sqldb/query_columns.h"
#include "sqldb/script.h"

namespace millrace::postgres {
namespace {

// How one column of the query is asked for. The query's columns are called c0, c1, ...
struct Selection {
  std::string sql;
  WireColumn column;
};

WireType Known(Oid oid) { return MapType(oid).value_or(WireType{}); }

// A cast to text is not always the text form, and IS NULL is true of a row of NULLs.
std::string TextFormSql(const std::string& column) {
  return fmt::format("CASE WHEN num_nulls({0}) = 0 THEN format('%s', {0}) END", column);
}

Selection Select(const std::string& column, const std::string& name, const BaseType& type) {
  if (const auto mapped = MapType(type.oid, type.modifier)) return {column, {name, *mapped}};
  if (type.is_enum) return {column, {name, Known(kTextOid)}};
  if (type.oid == kMoneyOid) return {column + "::numeric", {name, Known(kNumericOid)}};
  if (type.is_array) return {column + "::text[]", {name, Known(kTextArrayOid)}};
  return {TextFormSql(column), {name, Known(kTextOid)}};
}

// The type of the column's values, or of its lists' elements.
template <typename SomeType>
SomeType& Innermost(SomeType& type) {
  return type.kind == Kind::kList ? type.children[0] : type;  // NOLINT(bugprone-return-const-ref-from-parameter)
}

// The table or query that a source reads.
struct Subject {
  Message description;
  std::string query;
  std::string identity;               // How a cursor knows it.
  std::vector<TableColumn> declared;  // Empty for a query.
  std::optional<Table> table;         // Set if the query reads all of this table.
  bool is_plain = false;              // True if that table is plain, and the user may read all of it.
  SourceFacts facts;
};

// A declared numeric may hold NaN, and an array any number of dimensions. The types are a guess that neither occurs.
// NOLINTNEXTLINE(misc-multiple-inheritance): the others are interfaces.
class PostgresSource final : public ScannedSource, public Prefetchable, private CommitWatch {
 public:
  // `idle` may be null.
  PostgresSource(const ConnectionConfig& config, IdleLinks* idle, Subject subject, const Paging& paging)
      : config_(config),
        idle_(idle),
        subject_(std::move(subject)),
        table_(subject_.table),
        described_(subject_.facts.columns),
        page_size_(paging.size) {
    const std::vector<std::string> names = sqldb::NamesToRead(described_);
    const std::vector<ResultType>& types = subject_.facts.types;
    const std::vector<TableColumn>& declared = subject_.declared;
    for (std::size_t i = 0; i < names.size(); ++i) {
      selections_.push_back(Select(Alias(i), names[i], types.at(i).base));
      schema_.push_back(
          {.name = names[i], .type = selections_[i].column.type.type, .native = {kSystem, types[i].declared}});
    }
    for (std::size_t i = 0; i < declared.size(); ++i) {
      schema_.at(i).not_null = declared[i].not_null;
      schema_.at(i).key_part = declared[i].key_part;
      schema_.at(i).comment = declared[i].comment;
    }
    page_key_ = sqldb::PageKey(paging, schema_);
  }

  // A view may call a function that writes, which only a read's own transaction would refuse.
  std::optional<SourceTable> TableAt(const ConnectionConfig& config) const {
    if (!table_ || table_->kind == 'v' || table_->kind == 'f' || !page_key_.empty()) return std::nullopt;
    if (config.url != config_.url || config.password != config_.password) return std::nullopt;
    return SourceTable{table_->name, described_,
                       [this](const Predicate& filter, const std::function<std::string(std::size_t)>& name_of) {
                         return Condition(filter, false, name_of);
                       },
                       [this](Session& session) { RequireSameColumns(session); }};
  }

  // Rows that have been fetched ahead have the forms in which a scan reads them.
  std::optional<RawSource> RawColumns(const std::vector<std::size_t>& ordinals) const {
    const std::vector<ResultColumn> columns = Pick(described_, ordinals);
    if (!prefetched_) return RawSource{columns, [this, ordinals](const TakeRawRows& take) { ReadRaw(ordinals, take); }};
    if (!prefetched_->Serves("") || !AreRaw(ordinals)) return std::nullopt;
    return RawSource{columns, [this, ordinals](const TakeRawRows& take) {
                       ReadRawRows(*prefetched_, ordinals, schema_.size(), take);
                     }};
  }

  std::optional<std::int64_t> Prefetch(const Predicate& filter, const std::shared_ptr<Spool>& spool,
                                       const std::stop_token& stop) override {
    if (!subject_.is_plain || !page_key_.empty()) return std::nullopt;
    const ScanRequest request{.columns = OrdinalsFrom(0, schema_.size()), .filter = filter};
    const sqldb::Select select = SelectFor(request, false);
    auto rows = std::make_shared<sqldb::PrefetchedRows>(sqldb::PrefetchedRows{spool, select.condition});
    const CopyQuery query = WholeQuery(select, request.columns);
    try {
      const std::unique_ptr<Session> session = NewSession(stop);
      if (!BeginPlainRead(*session, query.CopySql())) return std::nullopt;
      ReadRawRows(*session, std::bind_front(&sqldb::PrefetchedRows::Add, rows.get()));
    } catch (const Error& error) {
      // A scan says what has become of the table, or waits its turn at a server that is full.
      if (error.kind() == ErrorKind::kInvalid || dynamic_cast<const sqldb::ServerFull*>(&error) != nullptr)
        return std::nullopt;
      throw;
    }
    prefetched_ = rows;
    return rows->row_count;
  }
  void EndPrefetch() override {
    if (idle_ != nullptr) idle_->Close();
  }
  void DropPrefetched() override { prefetched_.reset(); }

  Message Describe() const override { return subject_.description; }
  const Schema& schema() const override { return schema_; }
  std::int64_t EstimateRowCount() const override { return subject_.facts.row_estimate; }
  std::vector<std::string> Locks() const override { return subject_.facts.locks; }

  std::string Identity() const override { return subject_.identity; }
  CommitWatch* commit_watch() override { return subject_.facts.is_written_elsewhere ? nullptr : this; }

  std::string DescribeFilter(const Predicate& filter) const override {
    return Condition(filter, false, [&](std::size_t column) { return QuoteName(schema_[column].name); });
  }

  bool IsSettled() const override {
    return is_settled_ || std::ranges::none_of(schema_, [](const Column& column) {
             return column.type.kind == Kind::kList || column.type.kind == Kind::kDecimal;
           });
  }

  std::unique_ptr<Scan> StartScan(const ScanRequest& request) override {
    std::vector<WireColumn> columns;
    for (const Selection& selection : Pick(selections_, request.columns)) columns.push_back(selection.column);
    const sqldb::Select select = SelectFor(request, false);
    if (prefetched_ && prefetched_->Serves(select.condition))
      return ScanWith(NewPrefetchedReader(prefetched_, request.columns, schema_.size(), columns, guess_failed_));
    const auto new_reader = [this, columns](std::unique_ptr<Session> session, NextQuery next_query) {
      return NewCopyReader(std::move(session), std::move(next_query), columns, guess_failed_);
    };
    Read read = BeginRead(request.stop);
    if (table_ && page_key_.empty() && !request.limit && (!read.blocks || IsWorthCutting(*read.blocks))) {
      const auto over = [this, select](const std::string& rows) { return QueryOver(rows, select); };
      if (auto scan = ScanInRanges({config_, *table_, request.stop, over, new_reader}, read.session)) return scan;
      if (!read.session) read = BeginRead(request.stop);
    }
    NextQuery queries = QueriesFor(select, request.columns, read);
    return ScanWith(new_reader(std::move(read.session), std::move(queries)));
  }

  // Settling costs a pass over the table, so it waits until a read has shown the need.
  bool Settle() override {
    if (is_settled_ || !guess_failed_) return false;
    std::vector<std::string> questions;
    questions.reserve(schema_.size());
    for (std::size_t i = 0; i < schema_.size(); ++i) questions.push_back(WorstCaseSql(i));
    const std::vector<std::string> answers = Reconnect(config_.environment.stop)->Query(SelectSql(questions)).at(0);
    for (std::size_t i = 0; i < schema_.size(); ++i) {
      Selection& selection = selections_[i];
      WireType& wire = selection.column.type;
      if (answers[i] == kHasNan) {
        Innermost(wire.type) = {Kind::kNumeric};
      } else if (answers[i] == kHasNesting && Innermost(wire.type).kind != Kind::kJson) {
        selection.sql = fmt::format("to_json({})", selection.sql);
        wire = Known(kJsonOid);
      } else if (!answers[i].empty()) {
        selection.sql = TextFormSql(Alias(i));
        wire = Known(kTextOid);
      }
      schema_[i].type = wire.type;
    }
    return is_settled_ = true;
  }

 private:
  // The worst that a column holds, in rising order of the type that it takes.
  static constexpr const char* kHasNan = "1";
  static constexpr const char* kHasNesting = "2";
  static constexpr const char* kHasOwnBounds = "3";

  static std::string Alias(std::size_t index) { return fmt::format("c{}", index); }

  // A session that has locked what the source reads.
  struct Read {
    std::unique_ptr<Session> session;
    std::optional<std::int64_t> blocks;  // The size of a table that is still plain.
  };

  std::unique_ptr<Session> NewSession(const std::stop_token& stop) const {
    return idle_ == nullptr ? std::make_unique<Session>(config_, Session::Access::kRead, stop)
                            : std::make_unique<Session>(config_, Session::Access::kRead, stop, *idle_);
  }

  // Whether the columns travel as their own types.
  bool AreRaw(const std::vector<std::size_t>& ordinals) const {
    return std::ranges::all_of(ordinals, [&](std::size_t i) { return selections_[i].sql == Alias(i); });
  }

  // With `is_raw`, every column travels as its own type.
  sqldb::Select SelectFor(const ScanRequest& request, bool is_raw) const {
    std::vector<std::string> items;
    items.reserve(request.columns.size());
    for (const std::size_t i : request.columns) items.push_back(is_raw ? Alias(i) : selections_[i].sql);
    sqldb::Select select{.items = Join(items),
                         .from = FromSql(subject_.query),
                         .condition = Condition(request.filter, request.bad_values_are_null, Alias),
                         .limit = request.limit,
                         .page_size = page_size_};
    for (const std::size_t column : page_key_) select.key.push_back({Alias(column), "quote_literal({})"});
    return select;
  }

  std::string QueryOver(const std::string& rows, const sqldb::Select& select) const {
    return fmt::format("SELECT {} FROM {}{}{}", select.items, FromSql(rows), select.condition.empty() ? "" : " WHERE ",
                       select.condition);
  }

  // Reads a plain table in one piece. A COPY of the table itself costs the server less than that of a query, but takes
  // no generated column, and no column twice.
  CopyQuery WholeQuery(const sqldb::Select& select, const std::vector<std::size_t>& ordinals) const {
    std::vector<std::string> aliases;
    std::vector<std::string> names;
    for (const std::size_t i : ordinals) {
      aliases.push_back(Alias(i));
      if (!subject_.declared[i].is_generated) names.push_back(subject_.declared[i].name);
    }
    const bool is_whole = select.condition.empty() && select.items == Join(aliases) && !names.empty() &&
                          std::set(names.begin(), names.end()).size() == ordinals.size();
    if (!is_whole || !table_) return {QueryOver(subject_.query, select)};
    return {.sql = fmt::format("{} ({})", table_->name.Sql(), QuoteNames(names)), .is_table = true};
  }

  NextQuery QueriesFor(const sqldb::Select& select, const std::vector<std::size_t>& ordinals, const Read& read) const {
    if (read.blocks && page_key_.empty() && !select.limit) {
      return [query = std::optional(WholeQuery(select, ordinals))](Session& /*own*/) mutable {
        return std::exchange(query, std::nullopt);
      };
    }
    return [pager = sqldb::Pager(select, Dialect())](Session& own) mutable {
      const auto page = pager.NextPage([&](const std::string& sql) { return own.Query(sql); });
      return page ? std::optional(CopyQuery{*page}) : std::nullopt;
    };
  }

  void ReadRaw(const std::vector<std::size_t>& ordinals, const TakeRawRows& take) const {
    const Read read = BeginRead(config_.environment.stop);
    const NextQuery next_query = QueriesFor(SelectFor({.columns = ordinals}, true), ordinals, read);
    while (const std::optional<CopyQuery> query = next_query(*read.session)) {
      read.session->Execute(query->CopySql());
      ReadRawRows(*read.session, take);
    }
  }

  // Locks the plain table before the session takes its snapshot, which therefore sees the table's latest file. Returns
  // the table's count of blocks, or nothing if it is no longer the table that was described. See Session::BeginWith for
  // `copy`.
  std::optional<std::int64_t> BeginPlainRead(Session& session, const std::string& copy) const {
    if (!table_) return std::nullopt;
    const std::vector<Reply> replies = session.BeginWith(
        {fmt::format("LOCK TABLE {} IN ACCESS SHARE MODE", table_->name.Sql()), subject_.query + " LIMIT 0",
         fmt::format("SELECT pg_relation_size(oid) / current_setting('block_size')::int FROM pg_class "
                     "WHERE oid = {} AND NOT relhassubclass AND NOT relrowsecurity",
                     table_->oid)},
        copy);
    const std::vector<ResultColumn>& columns = replies.at(1).columns;
    if (!HasSameColumns(columns) || std::to_string(columns[0].table) != table_->oid || replies.at(2).rows.empty())
      return std::nullopt;
    return std::stoll(replies[2].rows[0][0]);
  }

  Read BeginRead(const std::stop_token& stop) const {
    if (subject_.is_plain) {
      std::unique_ptr<Session> session = NewSession(stop);
      if (const auto blocks = BeginPlainRead(*session, "")) return {std::move(session), blocks};
    }
    return {Reconnect(stop)};
  }

  std::vector<std::string> OpenTransactions() override {
    return postgres::OpenTransactions(*NewSession(config_.environment.stop));
  }

  bool TakesValuesInBlocks(std::size_t column) override {
    if (!table_ || schema_[column].type.HasDate()) return false;
    return HasCachedSequence(*NewSession(config_.environment.stop), table_->oid, schema_[column].name);
  }

  std::vector<std::string> SettledMaximum(const std::vector<std::size_t>& columns, const Predicate& filter,
                                          Micros patience) override {
    std::vector<std::string> names;
    std::vector<std::string> conditions;
    for (const std::size_t column : columns) {
      names.push_back(selections_[column].sql);
      conditions.push_back(names.back() + " IS NOT NULL");
    }
    if (std::string condition = Condition(filter, false, Alias); !condition.empty())
      conditions.push_back(std::move(condition));
    const auto session = BeginRead(config_.environment.stop).session;
    try {
      const TextRows greatest = session->Query(fmt::format("{} WHERE {} ORDER BY {} DESC LIMIT 1", SelectSql(names),
                                                           Join(conditions, " AND "), Join(names, " DESC, ")));
      if (!greatest.empty() && AwaitOpenTransactions(*session, patience)) return greatest[0];
    } catch (const Error& error) {
      // This query may exceed a statement timeout that a paged read stays under, and the read can do without it.
      if (error.kind() != ErrorKind::kUnavailable) throw;
    }
    return {};
  }

  // A type that travels as another, or is widened on the way, may compare otherwise in the server.
  std::string Condition(const Predicate& filter, bool bad_values_are_null,
                        const std::function<std::string(std::size_t)>& name_of) const {
    return sqldb::ConditionSql(filter, [&](const Predicate& test) -> std::string {
      const auto mapped = MapType(described_[test.column].type);
      if (!mapped || mapped->wire == Wire::kFloat4 || mapped->wire == Wire::kOid) return "";
      const std::string column = name_of(test.column);
      if (test.op != Predicate::Op::kIsNull || !bad_values_are_null || mapped->wire != Wire::kTimestamp)
        return sqldb::TestSql(test, column, Dialect());
      return mapped->type.IsNested() ? "" : fmt::format("({0} IS NULL OR {0} >= '294246-01-01')", column);
    });
  }

  std::string SelectSql(const std::vector<std::string>& items) const {
    return fmt::format("SELECT {} FROM {}", Join(items), FromSql(subject_.query));
  }

  std::string FromSql(const std::string& query) const { return AliasedSql(query, described_.size()); }

  std::string WorstCaseSql(std::size_t index) const {
    const Type& type = schema_[index].type;
    const std::string column = Alias(index);
    std::string cases;
    if (type.kind == Kind::kList) {
      cases = fmt::format(R"(WHEN array_dims({0}) !~ '^(\[1:\d+\])+$' THEN {1} WHEN array_ndims({0}) > 1 THEN {2} )",
                          column, kHasOwnBounds, kHasNesting);
    }
    if (Innermost(type).kind == Kind::kDecimal) {
      cases += fmt::format("WHEN 'NaN' = {}({}) THEN {} ", type.kind == Kind::kList ? "ANY" : "", column, kHasNan);
    }
    return cases.empty() ? "max(NULL::int)" : fmt::format("max(CASE {}END)", cases);
  }

  bool HasSameColumns(const std::vector<ResultColumn>& columns) const {
    return std::ranges::equal(columns, described_, [](const ResultColumn& a, const ResultColumn& b) {
      return a.name == b.name && a.type == b.type && a.modifier == b.modifier;
    });
  }

  // Describing locks the tables, so the types that are decoded are the types that are sent.
  void RequireSameColumns(Session& session) const {
    if (!HasSameColumns(session.Describe(subject_.query))) sqldb::FailOnChangedColumns(subject_.description);
  }

  // A session takes its snapshot before it waits for any lock, whose holder may be writing the table anew.
  std::unique_ptr<Session> Reconnect(const std::stop_token& stop) const {
    constexpr int kMostAttempts = 5;
    for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
      std::unique_ptr<Session> session = NewSession(stop);
      RequireSameColumns(*session);
      session->ForbidReuse();
      // A policy that has come since the check then fails the read.
      if (config_.environment.is_copy) session->Execute("SET LOCAL row_security = off");
      session->Execute("EXPLAIN " + SelectSql({"*"}));  // Only planning locks partitions.
      if (!HasLockedNewerTable(*session)) return session;
    }
    throw Error::Unavailable(
        "postgres.table_rewritten",
        "Another session truncated or rewrote {source} each time that the read began. Run the flow again.",
        subject_.description);
  }

  const ConnectionConfig& config_;
  IdleLinks* idle_;
  const Subject subject_;
  const std::optional<Table>& table_;
  const std::vector<ResultColumn>& described_;
  std::int64_t page_size_;
  std::vector<std::size_t> page_key_;
  std::vector<Selection> selections_;
  Schema schema_;
  std::shared_ptr<const sqldb::PrefetchedRows> prefetched_;
  std::atomic<bool> guess_failed_ = false;
  bool is_settled_ = false;
};

Table TableToRead(Session& session, const std::string& table) {
  const auto found = FindTable(session, TableName::Parse(table));
  if (!found) session.config().RefuseTable(table, TableNames(session));
  return *found;
}

std::vector<std::string> HeirIds(Session& session, const Table& table) {
  std::vector<std::string> ids = table.has_heirs ? session.Column(kTreeSql, {table.oid}) : std::vector<std::string>();
  std::erase(ids, table.oid);
  return ids;
}

// `left_out` are the ids of those heirs whose rows are not read. `shared` may be null.
std::unique_ptr<ScannedSource> SourceOf(Session& session, SharedState* shared, const std::string& name,
                                        const Table& table, const std::set<std::string>& left_out,
                                        const Paging& paging) {
  const bool is_alone =
      std::ranges::all_of(HeirIds(session, table), [&](const std::string& id) { return left_out.contains(id); });
  const ConnectionConfig& config = session.config();
  Subject subject{
      .description = config.DescribeTable(name),
      .query = fmt::format("SELECT * FROM {}{}", is_alone && table.has_heirs ? "ONLY " : "", table.name.Sql()),
      .identity = fmt::format("table {} in {}", table.name.Sql(), DatabaseIdentity(session))};
  if (!is_alone && !left_out.empty())
    subject.query += fmt::format(" WHERE tableoid NOT IN ({})", fmt::join(left_out, ", "));
  if (is_alone) subject.declared = ColumnsOf(session, table);  // The rows of its heirs may repeat a key.
  if (left_out.empty()) subject.table = table;
  std::optional<SourceFacts> facts;
  if (shared != nullptr && table.IsPlain())
    facts = FactsOfTable(session, table, subject.declared, shared->catalog.HasManyTables());
  subject.is_plain = facts.has_value();
  subject.facts = facts ? std::move(*facts) : FactsOfQuery(session, subject.query);
  return std::make_unique<PostgresSource>(config, shared == nullptr ? nullptr : &shared->idle, std::move(subject),
                                          paging);
}

std::unique_ptr<ScannedSource> NamedSource(Session& session, SharedState* shared, const std::string& table,
                                           const Paging& paging) {
  const ConnectionConfig& config = session.config();
  const Table found = TableToRead(session, table);
  if (config.environment.is_copy && found.has_row_security &&
      session.Column("SELECT row_security_active($1::oid)", {found.oid}).at(0) == "t")
    config.RefuseHiddenRows(table);
  std::set<std::string> left_out;
  for (const TableName& name : paging.heirs_read_apart) {
    const Table heir = TableToRead(session, name.Text());
    left_out.insert(heir.oid);
    for (const std::string& id : HeirIds(session, heir)) left_out.insert(id);
  }
  return SourceOf(session, shared, table, found, left_out, paging);
}

Subject SubjectOf(Session& session, const ConnectionConfig& config, const UserQuery& query) {
  const QueryText text = QueryText::Split(query.text, Lexicon::kPostgres);
  Subject subject{.description = config.DescribeQuery(),
                  .query = sqldb::WithLiterals(text, Dialect(), query.parameters)};
  subject.facts = FactsOfQuery(session, subject.query);
  subject.identity = fmt::format("a query of {} in {}", text.Tables(), DatabaseIdentity(session));
  return subject;
}

}  // namespace

std::unique_ptr<ScannedSource> TableSource(const ConnectionConfig& config, const std::string& table,
                                           const Paging& paging) {
  Session session(config, Session::Access::kRead, config.environment.stop);
  return NamedSource(session, nullptr, table, paging);
}

std::unique_ptr<ScannedSource> TableSource(SharedState& shared, const std::string& table, const Paging& paging) {
  return NamedSource(*shared.OpenToLook(), &shared, table, paging);
}

// A load may hold its lock by now, and must read the table as that is.
std::unique_ptr<ScannedSource> TargetSource(SharedState& shared, const WriteRequest& request) {
  Session session(shared.config, Session::Access::kRead, shared.config.environment.stop, shared.idle);
  const Table table = TableToRead(session, request.table);
  const bool is_whole = !table.has_heirs || IncludesHeirs(session, table, request.heirs);
  const std::vector<std::string> left_out = is_whole ? std::vector<std::string>() : HeirIds(session, table);
  return SourceOf(session, &shared, request.table, table, {left_out.begin(), left_out.end()}, {});
}

std::optional<RawSource> RawSourceOf(const Source& source, const std::vector<std::size_t>& ordinals) {
  const auto* own = dynamic_cast<const PostgresSource*>(&source);
  return own == nullptr ? std::nullopt : own->RawColumns(ordinals);
}

std::optional<SourceTable> TableOf(const Source& source, const ConnectionConfig& config) {
  const auto* own = dynamic_cast<const PostgresSource*>(&source);
  return own == nullptr ? std::nullopt : own->TableAt(config);
}

// COPY takes no parameters, so each is written as a literal.
std::unique_ptr<Source> QuerySource(const ConnectionConfig& config, const UserQuery& query, const Paging& paging) {
  Session session(config, Session::Access::kRead, config.environment.stop);
  return std::make_unique<PostgresSource>(config, nullptr, SubjectOf(session, config, query), paging);
}

std::unique_ptr<Source> QuerySource(SharedState& shared, const UserQuery& query, const Paging& paging) {
  Subject subject = SubjectOf(*shared.OpenToLook(), shared.config, query);
  return std::make_unique<PostgresSource>(shared.config, &shared.idle, std::move(subject), paging);
}

}  // namespace millrace::postgres
