#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "connectors/postgres/migration.h"

// Moves a migration's rows by COPY.
namespace millrace::migrate::for_postgres {
namespace {

constexpr std::size_t kSendBytes = 128 << 10;
constexpr std::string_view kEscapeLetters = "bfnrtv";
constexpr std::string_view kEscapedBytes = "\b\f\n\r\t\v";
constexpr const char* kLockKey = "7883954068885501797";

std::string ColumnList(const Selection& selection) {
  return selection.columns.empty() ? "" : " (" + QuoteNames(selection.Names()) + ")";
}

std::string CopyOutSql(const Selection& selection) {
  const TableDef& table = *selection.table;
  const bool is_plain = std::ranges::all_of(selection.columns, &std::string::empty, &ColumnDef::generation);
  if (is_plain && !table.has_partitions && selection.piece.empty())
    return fmt::format("COPY {}{} TO STDOUT", table.name.Sql(), ColumnList(selection));
  return fmt::format("COPY (SELECT {} FROM {}{}{}{}) TO STDOUT", QuoteNames(selection.Names()),
                     table.has_partitions ? "" : "ONLY ", table.name.Sql(), selection.piece.empty() ? "" : " WHERE ",
                     selection.piece);
}

// Appends a field without its escapes to `plain`, which must have room for it.
std::string_view Unescaped(std::string_view field, std::string& plain) {
  const std::size_t start = plain.size();
  for (std::size_t i = 0; i < field.size(); ++i) {
    const bool is_escape = field[i] == '\\' && i + 1 < field.size();
    const std::size_t letter = is_escape ? kEscapeLetters.find(field[++i]) : std::string_view::npos;
    plain += letter == std::string_view::npos ? field[i] : kEscapedBytes[letter];
  }
  return std::string_view(plain).substr(start);
}

void ReadCopy(Session& session, const Selection& selection, const RowHandler& take) {
  session.Execute(CopyOutSql(selection));
  std::vector<Cell> cells(selection.columns.size());
  std::string plain;
  while (const std::optional<postgres::CopyRow> row = session.NextCopyRow()) {
    std::string_view line = row->bytes().substr(0, row->bytes().size() - 1);
    plain.clear();
    plain.reserve(line.size());
    for (Cell& cell : cells) {
      const std::string_view field = line.substr(0, line.find('\t'));
      line.remove_prefix(std::min(field.size() + 1, line.size()));
      if (field.find('\\') == std::string_view::npos) {
        cell = Cell::Of(field);
      } else {
        cell = field == "\\N" ? Cell() : Cell::Of(Unescaped(field, plain));
      }
    }
    take(cells);
  }
}

class CopySink final : public RowSink {
 public:
  CopySink(Session& session, const Selection& selection) : session_(session) {
    for (const ColumnDef* column : selection.columns) families_.push_back(column->type.family);
  }

  void Add(std::span<const Cell> row) override {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (i > 0) buffer_ += '\t';
      Append(row[i], families_[i]);
    }
    buffer_ += '\n';
    if (buffer_.size() >= kSendBytes) Flush();
  }

  std::int64_t Finish() override {
    Flush();
    return session_.EndCopy();
  }

 private:
  void Append(const Cell& cell, Family family) {
    // Unlike a search for the first, a count can be vectorised.
    const auto is_special = [](char c) { return c == '\\' || static_cast<unsigned char>(c) <= '\r'; };
    if (cell.IsNull()) {
      buffer_ += "\\N";
    } else if (family == Family::kBinary) {
      buffer_.append("\\\\x").append(Hex(cell.text));
    } else if (std::ranges::count_if(cell.text, is_special) == 0) {
      buffer_ += cell.text;
    } else {
      for (const char c : cell.text) {
        const std::size_t letter = kEscapedBytes.find(c);
        if (c == '\\' || letter != std::string_view::npos) buffer_ += '\\';
        buffer_ += letter == std::string_view::npos ? c : kEscapeLetters[letter];
      }
    }
  }

  void Flush() {
    session_.SendCopyData(buffer_);
    buffer_.clear();
  }

  Session& session_;
  std::vector<Family> families_;
  std::string buffer_;
};

class CopyWriter final : public TableWriter {
 public:
  // Each session holds the lock in shared mode, so that the next migration waits for those of a killed one.
  CopyWriter(const ConnectionConfig& config, bool is_helper, const std::stop_token& stop)
      : session_(OpenSession(config, stop)) {
    session_->Command(
        "SET synchronous_commit = off; SET check_function_bodies = off; SET client_min_messages = error; "
        "SELECT set_config('maintenance_work_mem', '256MB', false) FROM pg_settings WHERE name = "
        "'maintenance_work_mem' "
        "AND source = 'default'; SELECT set_config(name, '1s', false) FROM pg_settings WHERE name = "
        "'client_connection_check_interval' AND version() ~ 'linux'");
    if (is_helper) session_->Command(fmt::format("SET lock_timeout = 0; SELECT pg_advisory_lock_shared({})", kLockKey));
  }

  void Claim() override {
    session_->Command(fmt::format(
        "SELECT pg_advisory_lock({0}); SELECT pg_advisory_lock_shared({0}); SELECT pg_advisory_unlock({0})", kLockKey));
  }

  void AllowParallelBuilds(bool allows) override {
    session_->Command(fmt::format("SET max_parallel_maintenance_workers = {}", allows ? "DEFAULT" : "0"));
  }

  void Read(const Selection& selection, const RowHandler& take) override { ReadCopy(*session_, selection, take); }

  void Execute(std::span<const std::string> statements) override {
    // A statement may end with a comment.
    session_->Command((session_->IsIdle() ? "BEGIN; " : "") + Join(statements, "\n;"));
  }
  sqldb::TextRows Query(const std::string& sql) override { return session_->Query(sql); }

  void Truncate(const TableDef& table) override {
    Execute(std::array{"TRUNCATE ONLY " + table.name.Sql()});
    truncated_ = &table;
  }

  std::unique_ptr<RowSink> Load(const Selection& selection) override {
    StartCopy(selection, false);
    return std::make_unique<CopySink>(*session_, selection);
  }

  // Frozen rows spare the indexes' builds, and the first vacuum, from writing each page again.
  Session& StartCopy(const Selection& selection, bool is_binary) {
    if (session_->IsIdle()) session_->Command("BEGIN");
    session_->Execute(fmt::format("COPY {}{} FROM STDIN (FORMAT {}{})", selection.table->name.Sql(),
                                  ColumnList(selection), is_binary ? "binary" : "text",
                                  truncated_ == selection.table ? ", FREEZE" : ""));
    return *session_;
  }

  void Commit(bool is_durable) override {
    truncated_ = nullptr;
    if (!session_->IsIdle()) session_->Command(is_durable ? "SET LOCAL synchronous_commit = on; COMMIT" : "COMMIT");
  }

  void Rollback() override {
    truncated_ = nullptr;
    if (!session_->IsIdle()) session_->Command("ROLLBACK");
  }

 private:
  std::unique_ptr<Session> session_;
  const TableDef* truncated_ = nullptr;  // In the open transaction.
};

class SnapshotReader final : public TableReader {
 public:
  SnapshotReader(const ConnectionConfig& config, const std::string& snapshot, const std::stop_token& stop)
      : session_(OpenSession(config, stop)) {
    session_->Command(fmt::format(
        "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET TRANSACTION SNAPSHOT {}; SET synchronize_seqscans = off",
        QuoteText(snapshot)));
  }

  void Read(const Selection& selection, const RowHandler& take) override { ReadCopy(*session_, selection, take); }

  std::vector<std::string> Split(const TableDef& table, std::size_t count) override {
    constexpr int kScansRangesFrom = 140'000;
    std::vector<std::string> pieces;
    if (session_->ServerVersion() < kScansRangesFrom || table.has_partitions) return pieces;
    const std::uint64_t blocks = std::stoull(
        session_->Column("SELECT pg_relation_size($1::oid) / current_setting('block_size')::int", {table.id}).at(0));
    for (std::size_t i = 0; i < count; ++i) {
      std::string& piece = pieces.emplace_back(fmt::format("ctid >= '({},0)'", blocks * i / count));
      if (i + 1 < count) piece += fmt::format(" AND ctid < '({},0)'", blocks * (i + 1) / count);
    }
    return pieces;
  }

  bool PassOn(const Selection& from, TableWriter& writer, const Selection& to,
              const std::function<void(std::int64_t)>& count) override {
    auto* const own = dynamic_cast<CopyWriter*>(&writer);
    const auto is_opaque = [](const ColumnDef* column) { return column->type.family == Family::kOpaque; };
    if (own == nullptr || !std::ranges::all_of(from.columns, is_opaque)) return false;
    const bool is_binary =
        std::ranges::all_of(from.columns, [](const ColumnDef* column) { return column->type.has_portable_bytes; });
    session_->Execute(CopyOutSql(from) + (is_binary ? " (FORMAT binary)" : ""));
    Session& target = own->StartCopy(to, is_binary);
    std::string buffer;
    std::int64_t counted = 0;
    std::int64_t rows = 0;
    while (const std::optional<postgres::CopyRow> row = session_->NextCopyRow()) {
      buffer += row->bytes();
      ++rows;
      if (buffer.size() < kSendBytes) continue;
      target.SendCopyData(buffer);
      buffer.clear();
      count(rows - std::exchange(counted, rows));
    }
    target.SendCopyData(buffer);
    const std::int64_t taken = target.EndCopy();
    RequireAllTaken(*to.table, rows - static_cast<std::int64_t>(is_binary), taken);  // The binary form has a trailer.
    count(taken - counted);
    return true;
  }

 private:
  std::unique_ptr<Session> session_;
};

}  // namespace

std::unique_ptr<TableReader> NewReader(const ConnectionConfig& config, const std::string& snapshot,
                                       const std::stop_token& stop) {
  return std::make_unique<SnapshotReader>(config, snapshot, stop);
}

std::unique_ptr<TableWriter> NewWriter(const ConnectionConfig& config, bool is_helper, const std::stop_token& stop) {
  return std::make_unique<CopyWriter>(config, is_helper, stop);
}

}  // namespace millrace::migrate::for_postgres
