#include "connectors/clickhouse/link.h"

#include <future>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "connectors/clickhouse/native.h"
#include "connectors/clickhouse/row_binary.h"
#include "warehouse/stage_names.h"

namespace millrace::clickhouse {
namespace {

using warehouse::RemoteColumns;
using warehouse::TextRows;

constexpr std::size_t kPieceBytes = 32 << 20;
// The counts of pieces between which a stage's parts are not merged.
constexpr std::size_t kPauseMergesAt = 3;
constexpr std::size_t kResumeMergesAt = 32;

// Such as "Code: 62, e.displayText() = DB::Exception: Syntax error ..., e.what() = DB::Exception".
[[noreturn]] void Fail(const Message& subject, const net::HttpResponse& response) {
  constexpr std::string_view kStart = "DB::Exception: ";
  constexpr std::array kInvalid{42, 43, 46, 47, 53, 60, 62, 80, 81};      // Unknown names, syntax and types.
  constexpr std::array kPassing{159, 202, 209, 210, 242, 252, 319, 999};  // Timeouts, overload and replicas.
  std::string_view text = response.body;
  int code = 0;
  if (text.starts_with("Code: ")) std::from_chars(text.begin() + 6, text.end(), code);
  if (const std::size_t start = text.find(kStart); start != std::string_view::npos)
    text.remove_prefix(start + kStart.size());
  ErrorKind kind = std::ranges::count(kInvalid, code) > 0 ? ErrorKind::kInvalid : ErrorKind::kFailed;
  if (std::ranges::count(kPassing, code) > 0 || (response.status >= 502 && response.status <= 504))
    kind = ErrorKind::kUnavailable;
  if (text.empty())
    throw Error(kind, Message("clickhouse.status", "{subject}: status {status}.", subject, response.status));
  throw Error(kind, Message("clickhouse.server_says", "{subject}: {said}", subject,
                            Sentence(text.substr(0, text.find(", e.what() =")))));
}

// A probe asks about another request, and nothing asks about a probe.
enum class Purpose : std::uint8_t { kRead, kWrite, kProbe };

class ClickhouseLink final : public warehouse::Link {
 public:
  ClickhouseLink(const warehouse::WebAddress& address, const net::HttpClient& http, const sqldb::Dialect& dialect,
                 const Server& server, std::stop_token stop)
      : address_(address), http_(http), dialect_(dialect), server_(server), stop_(std::move(stop)) {}

  void Execute(const std::string& sql) override { Start(sql, Purpose::kWrite).Finish(); }

  TextRows Query(const std::string& sql) override { return Ask(sql, Purpose::kRead); }

  std::unique_ptr<Reader> Read(const std::string& sql, const RemoteColumns& columns) override {
    const auto body = std::make_shared<std::string>(sql + "\nFORMAT RowBinary");
    const auto exchange = std::make_shared<net::Exchange>(Start(*body, Purpose::kRead));
    return NewDecoder(columns, [body, exchange] { return exchange->Read(); });
  }

  std::vector<BaseTable> Tables(const warehouse::TableFilter& filter) override {
    const auto text = [](std::string_view name) { return Quoted(name, '\''); };
    std::vector<BaseTable> tables;
    for (const auto& row : Query(
             "SELECT database, name, database = currentDatabase() FROM system.tables WHERE lower(database) "
             "NOT IN ('system', 'information_schema') AND engine NOT LIKE '%View'" +
             warehouse::FilterSql(filter, text, "database", "name", "currentDatabase()") + " ORDER BY database, name"))
      tables.push_back({{row.at(0), row.at(1)}, row.at(2) == "1"});
    return tables;
  }

  // As in SELECT *, computed columns are left out.
  RemoteColumns Find(const TableName& table) override {
    RemoteColumns columns;
    for (const auto& row : Query(
             fmt::format("SELECT name, type, comment FROM system.columns WHERE {} AND default_kind IN ('', 'DEFAULT')",
                         IsAbout(table, "table"))))
      columns.emplace_back(MapType(row.at(0), row.at(1)).remote).Heed(row.at(2));
    return columns;
  }

  RemoteColumns Describe(const std::string& sql) override {
    RemoteColumns columns;
    for (const auto& row : Query("DESCRIBE (" + sql + ")")) columns.push_back(MapType(row.at(0), row.at(1)).remote);
    return columns;
  }

  void Upload(const TableName& table, const RemoteColumns& columns, RowStream& rows) override {
    const Schema schema = warehouse::SchemaOf(columns);
    std::vector<Wire> wires;
    for (const warehouse::RemoteColumn& column : columns) wires.push_back(MapType("", column.declared).wire);
    const std::string insert = dialect_.InsertSql(dialect_.Table(table), ColumnNames(schema));
    // The server gives up on a request whose body is slow to come, so each piece is one of its own. It takes one piece
    // while the next is encoded.
    std::string piece;
    std::string sent_piece;
    std::future<void> sending;
    std::size_t piece_count = 0;
    bool has_paused = false;
    const auto resume_merges = [&] {
      if (std::exchange(has_paused, false)) Execute("SYSTEM START MERGES " + dialect_.Table(table));
    };
    while (const Batch* batch = rows.Next()) {
      if (piece.empty()) piece += fmt::format("{}{} FORMAT Native\n", insert, server_.InsertSettingsSql(RandomName()));
      EncodeBlock(wires, schema, *batch, piece);
      // A piece that grows step by step is copied at each.
      if (piece.size() > kPieceBytes / 64) piece.reserve(kPieceBytes + (kPieceBytes / 8));
      if (piece.size() < kPieceBytes) continue;
      if (sending.valid()) sending.get();
      if (++piece_count == kPauseMergesAt) has_paused = PauseMerges(table);
      if (piece_count == kResumeMergesAt) resume_merges();
      piece.swap(sent_piece);
      piece.clear();
      sending = std::async(std::launch::async, [&] { Execute(sent_piece); });
    }
    if (sending.valid()) sending.get();
    if (!piece.empty()) Execute(piece);
    resume_merges();
  }

  bool IsBusyWith(const std::string& name) override {
    return !Query(fmt::format(
                      "SELECT 1 FROM system.processes WHERE position(query, {}) > 0 AND query NOT LIKE 'SELECT %'",
                      Quoted(name, '\'')))
                .empty();
  }

 private:
  // Moving a stage's parts cancels the merges that are under way, which have only slowed the load. Returns whether the
  // table's merges have stopped. With replicas, the statement that starts them again might reach another server.
  bool PauseMerges(const TableName& table) {
    try {
      if (!server_.IsModern() || !table.name.starts_with(warehouse::kStageStart) ||
          Query("SELECT 1 FROM system.tables WHERE engine NOT LIKE 'Replicated%' AND engine NOT LIKE 'Shared%' AND " +
                IsAbout(table, "name"))
              .empty())
        return false;
      Execute("SYSTEM STOP MERGES " + dialect_.Table(table));
      return true;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled || error.kind() == ErrorKind::kUnavailable) throw;
      return false;  // The user lacks the privilege.
    }
  }

  TextRows Ask(const std::string& sql, Purpose purpose) const {
    const auto answer =
        nlohmann::json::parse(Start(sql + "\nFORMAT JSONCompact", purpose).Finish().body, nullptr, false);
    if (!answer.contains("data"))
      throw Error::Failed("clickhouse.no_answer", "{subject} gave no answer of ClickHouse's.", http_.options().subject);
    TextRows rows;
    for (const auto& row : answer["data"]) {
      std::vector<std::string>& texts = rows.emplace_back();
      for (const auto& cell : row) {
        texts.push_back(cell.is_string() ? cell.get<std::string>() : cell.dump());
        if (cell.is_null()) texts.back().clear();
      }
    }
    return rows;
  }

  void Kill(const std::string& id) const {
    try {
      ClickhouseLink(address_, http_, dialect_, server_, {})
          .Start(fmt::format("KILL QUERY WHERE query_id = '{}' ASYNC", id), Purpose::kProbe)
          .Finish();
    } catch (const Error&) {
      return;  // It runs to its end, for nobody.
    }
  }

  // A query may be silent for as long as it works.
  bool IsAtWork(const std::string& id) const {
    // Another replica may answer the probe, and knows nothing of the query.
    const std::string condition = server_.reads_from_any_replica ? "1" : fmt::format("query_id = '{}'", id);
    try {
      return !Ask("SELECT 1 FROM system.processes WHERE " + condition, Purpose::kProbe).empty();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
      return error.kind() != ErrorKind::kUnavailable;  // The server lives, and this user may not see its queries.
    }
  }

  // A user who may only read cannot change settings, so a read sends none that it can do without.
  std::string SettingsFor(Purpose purpose) const {
    std::string settings = server_.reads_from_any_replica ? "&select_sequential_consistency=1" : "";
    if (purpose != Purpose::kWrite) return settings;
    settings += "&insert_allow_materialized_columns=1&insert_distributed_sync=1";
    return server_.IsModern() ? settings + "&max_partitions_per_insert_block=0&async_insert=0" : settings;
  }

  // Unless the server waits for the query's end, a late failure's text would follow the rows as if it were one.
  net::Exchange Start(const std::string& sql, Purpose purpose) const {
    const std::string id = "millrace-" + RandomName();
    net::HttpRequest request{"POST", fmt::format("{}/?wait_end_of_query=1&query_id={}", address_.origin, id)};
    if (!address_.Name(0).empty()) request.url += "&database=" + net::EncodePercents(address_.Name(0));
    request.url += SettingsFor(purpose);
    request.body = sql;
    request.is_sent_once = purpose == Purpose::kWrite;
    if (purpose != Purpose::kProbe) request.is_at_work = [this, id] { return IsAtWork(id); };
    if (!address_.url.user.empty()) request.login = {address_.url.user, address_.url.password.value_or("")};
    net::Exchange exchange = http_.Start(request, stop_);
    try {
      if (!exchange.Head().IsSuccess()) Fail(http_.options().subject, exchange.Finish());
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled && purpose != Purpose::kProbe) Kill(id);
      throw;
    }
    return exchange;
  }

  const warehouse::WebAddress& address_;
  const net::HttpClient& http_;
  const sqldb::Dialect& dialect_;
  const Server& server_;
  std::stop_token stop_;
};

}  // namespace

std::string Quoted(std::string_view text, char mark) {
  std::string quoted(1, mark);
  for (const char c : text) {
    if (c == mark || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + mark;
}

std::string IsAbout(const TableName& table, std::string_view name_column) {
  return fmt::format("database = {} AND {} = {}",
                     table.schema.empty() ? "currentDatabase()" : Quoted(table.schema, '\''), name_column,
                     Quoted(table.name, '\''));
}

std::string Server::InsertSettingsSql(const std::string& token, const std::string& more) const {
  if (!IsAtLeast(22, 2)) return "";
  return fmt::format(" SETTINGS insert_deduplication_token = {}{}{}", Quoted(token, '\''), more.empty() ? "" : ", ",
                     more);
}

std::unique_ptr<warehouse::Link> OpenLink(const warehouse::WebAddress& address, const net::HttpClient& http,
                                          const sqldb::Dialect& dialect, const Server& server,
                                          const std::stop_token& stop) {
  return std::make_unique<ClickhouseLink>(address, http, dialect, server, stop);
}

}  // namespace millrace::clickhouse
