#include "connectors/postgres/sink.h"

#include <algorithm>

#include "base/text.h"
#include "connectors/postgres/copy_in.h"
#include "connectors/postgres/type_map.h"
#include "sdk/table_fit.h"

namespace millrace::postgres {

class WriteTransaction final : public Transaction {
 public:
  WriteTransaction(const Site& site, const std::stop_token& stop) : session_(site, Session::Access::kWrite, stop) {}

  Session& session() { return session_; }
  void Prepare() override { session_.Execute("SET CONSTRAINTS ALL IMMEDIATE"); }
  void Commit() override { session_.Commit(); }

 private:
  Session session_;
};

namespace {

// The comment that marks a column as ours to widen. Tables keep it, so it never changes.
constexpr const char* kInferredMark = "Type inferred by Millrace, which widens it when a load needs that.";

void RequireUsableName(const std::string& name, std::string_view what) {
  constexpr std::size_t kLongestName = 63;
  if (name.size() > kLongestName) {
    throw Error(ErrorKind::kInvalid, "PostgreSQL would shorten the {} name {} to {} bytes. Give it a shorter one.",
                what, Excerpt(name), kLongestName);
  }
  if (name.empty() || name.find('\0') != std::string::npos)
    throw Error(ErrorKind::kInvalid, "PostgreSQL cannot have a {} named {}.", what, Excerpt(name));
}

// A type of the source's own, such as an enum, may not exist here.
ColumnDefinition Define(Session& session, const Column& column) {
  const NativeType& native = column.native;
  const bool has_native = native.system == kSystem && !native.name.empty() &&
                          !session.Column("SELECT to_regtype($1)", {native.name}).at(0).empty();
  return {column.name, has_native ? native.name : TypeToCreate(column.type, column.inferred)};
}

void MarkIfInferred(Session& session, const TableName& table, const Column& column) {
  if (!column.inferred || (column.type.kind != Kind::kInteger && column.type.kind != Kind::kDate)) return;
  session.Execute(
      fmt::format("COMMENT ON COLUMN {}.{} IS {}", table.Sql(), QuoteName(column.name), QuoteText(kInferredMark)));
}

Table Create(Session& session, const TableName& name, const Schema& schema) {
  std::vector<ColumnDefinition> definitions;
  for (const Column& column : schema) definitions.push_back(Define(session, column));
  session.Execute(CreateTableSql(name.Sql(), definitions));
  for (const Column& column : schema) MarkIfInferred(session, name, column);
  return FindTable(session, name).value_or(Table{});
}

class PostgresSink final : public TableSink {
 public:
  PostgresSink(const Site& site, const WriteRequest& request, std::weak_ptr<WriteTransaction>& shared)
      : TableSink(site, request), name_(TableName::Parse(request.table)), shared_(shared) {}

  std::vector<std::string> Locks() const override { return locks_; }

  void Check(const Schema& schema) override {
    RequireUsableName(name_.name, "table");
    for (const Column& column : schema) RequireUsableName(column.name, "column");
    Session session(site(), Session::Access::kRead, site().environment.stop);
    if (!name_.schema.empty() &&
        session.Query("SELECT FROM pg_namespace WHERE nspname::text = $1", {name_.schema}).empty()) {
      throw Error(
          ErrorKind::kInvalid, "Connection '{}' has no schema {}.{}", site().name, Excerpt(name_.schema),
          Suggest(name_.schema,
                  session.Column("SELECT nspname FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)'")));
    }
    const auto table = FindTable(session, name_);
    if (!table) return;
    locks_ = session.LockNames(
        "WITH RECURSIVE t(id) AS (SELECT $1::oid UNION SELECT inhrelid FROM pg_inherits JOIN t ON inhparent = id) "
        "SELECT id FROM t",
        {table->oid});
    if (request().existing == Existing::kRebuild) return RequireRebuildable(session, *table);
    if (request().existing == Existing::kTruncate) EmptyingSql(session, *table);
    Fit(ColumnsOf(session, *table), schema);
  }

  Load Write(const Rel& rows, Evaluator& evaluator) override {
    auto transaction = shared_.lock();
    if (!transaction) shared_ = transaction = std::make_shared<WriteTransaction>(site(), site().environment.stop);
    Session& session = transaction->session();
    auto table = FindTable(session, name_);
    if (!table) {
      // Two flows may both find it missing.
      session.Query("SELECT pg_advisory_xact_lock(hashtext('millrace'), hashtext($1))", {name_.name});
      session.Query("SELECT FROM pg_class LIMIT 0");  // Taking a lock makes the session see new tables.
      table = FindTable(session, name_);
    }
    Load load;
    if (!table) {
      load = Fill(session, Create(session, name_, rows.schema()), rows, evaluator);
    } else if (request().existing == Existing::kRebuild) {
      load = Rebuild(session, *table, rows, evaluator);
    } else {
      if (request().existing == Existing::kTruncate) session.Execute(EmptyingSql(session, *table));
      load = Fill(session, *table, rows, evaluator);
    }
    load.transaction = transaction;
    return load;
  }

 private:
  TableFit Fit(const std::vector<TableColumn>& columns, const Schema& input) const {
    Schema taken;
    for (const TableColumn& column : columns) {
      const auto source = FindColumn(input, column.name);
      taken.push_back(
          {column.name, TypeTaken(column, source ? input[*source].type : Type{}), column.comment == kInferredMark});
    }
    return FitTable(input, taken, Describe());
  }

  Load Fill(Session& session, const Table& table, const Rel& rows, Evaluator& evaluator) const {
    const std::string name = table.name.Sql();
    // The binary form must be that of the types which the columns have when it arrives.
    if (table.kind == 'r' || table.kind == 'p')
      session.Execute(fmt::format("LOCK TABLE {} IN ROW EXCLUSIVE MODE", name));
    const TableFit fit = Fit(ColumnsOf(session, table), rows.schema());
    for (const Column& column : Pick(fit.table, fit.added)) {
      session.Execute(AddColumnSql(name, Define(session, column)));
      MarkIfInferred(session, table.name, column);
    }
    for (const Column& column : Pick(fit.table, fit.widened)) {
      session.Execute(fmt::format("ALTER TABLE {} ALTER COLUMN {} TYPE {}", name, QuoteName(column.name),
                                  TypeToCreate(column.type, true)));
    }
    Load load = CopyIn(session, table, Pick(ColumnsOf(session, table), fit.places), rows, evaluator);
    std::ranges::copy(fit.Changes(), std::back_inserter(load.warnings));
    return load;
  }

  // TRUNCATE refuses a table that another refers to, even with no row.
  std::string EmptyingSql(Session& session, const Table& table) const {
    const std::vector<Reference> references = ReferencesTo(session, table);
    for (const Reference& reference : references) {
      if (!reference.follows_deletes) continue;
      RefuseSetting("existing",
                    fmt::format("Emptying {} would also change the rows of {} that refer to it. Use 'keep'.",
                                Describe(), reference.table));
    }
    return (references.empty() && table.kind != 'v' ? "TRUNCATE " : "DELETE FROM ") + table.name.Sql();
  }

  void RequireRebuildable(Session& session, const Table& table) const {
    std::string obstacle;
    if (table.kind != 'r' || table.is_in_hierarchy) {
      obstacle = "it is not a plain table";
    } else if (table.has_row_security) {
      obstacle = "its row security would be lost";
    } else if (const auto dependents = Dependents(session, table); !dependents.empty()) {
      obstacle = "that would break " + Join(dependents);
    } else {
      return;
    }
    RefuseSetting("existing", fmt::format("Cannot rebuild {}: {}. 'truncate' keeps the table.", Describe(), obstacle));
  }

  // Readers wait only from the swap to the commit.
  Load Rebuild(Session& session, const Table& old, const Rel& rows, Evaluator& evaluator) const {
    RequireRebuildable(session, old);
    const Table fresh = Create(session, {old.name.schema, "millrace_" + RandomName()}, rows.schema());
    Load load = Fill(session, fresh, rows, evaluator);
    for (const std::string& grant : GrantsLike(session, old, fresh.name.Sql())) session.Execute(grant);
    session.Execute("DROP TABLE " + old.name.Sql());
    session.Execute(fmt::format("ALTER TABLE {} RENAME TO {}", fresh.name.Sql(), QuoteName(old.name.name)));
    return load;
  }

  TableName name_;
  std::weak_ptr<WriteTransaction>& shared_;
  std::vector<std::string> locks_;
};

}  // namespace

std::unique_ptr<Sink> OpenSink(const Site& site, const WriteRequest& request, std::weak_ptr<WriteTransaction>& shared) {
  return std::make_unique<PostgresSink>(site, request, shared);
}

}  // namespace millrace::postgres
