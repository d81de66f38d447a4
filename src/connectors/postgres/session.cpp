#include "connectors/postgres/session.h"

#include <libpq-fe.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>

#include "base/text.h"
#include "sdk/evaluator.h"
#include "sqldb/messages.h"

namespace millrace::postgres {
namespace {

constexpr int kOldestVersion = 120'000;

// The text forms of values must not depend on the server's set-up. SET LOCAL lets a pooler hand the connection on.
constexpr const char* kSettings =
    "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = 'postgres';"
    "SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; SET LOCAL standard_conforming_strings = on;"
    " SET LOCAL idle_in_transaction_session_timeout = 0";

// libpq's own complaints about a URL quote it, and it takes the rest of a password with '@' or '/' for the host.
bool IsWellFormed(const std::string& url) {
  const std::size_t start = url.find("://");
  if (start == std::string::npos) return false;
  const std::size_t mark = url.find_first_of("@/", start + 3);
  const std::size_t host = mark != std::string::npos && url[mark] == '@' ? mark + 1 : start + 3;
  const std::size_t stray = url.find('@', host);
  if (stray != std::string::npos && url.find('=', url.find('?', host)) > stray) return false;
  PQconninfoOption* options = PQconninfoParse(url.c_str(), nullptr);
  const bool parses = options != nullptr;
  PQconninfoFree(options);
  return parses;
}

// Returns the file that an option of the URL names, relative to the workspace. libpq would use the current folder.
std::string FileOption(const ConnectionConfig& config, std::string_view keyword) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(config.url.c_str(), nullptr), PQconninfoFree);
  for (const PQconninfoOption* option = options.get(); option != nullptr && option->keyword != nullptr; ++option) {
    const std::string_view value = option->val == nullptr ? "" : option->val;
    // "system" stands for the system's authorities.
    if (option->keyword == keyword && !value.empty() && value != "system") return config.environment.workspace / value;
  }
  return "";
}

PGconn* Connect(const ConnectionConfig& config, bool replicates, const std::stop_token& stop) {
  if (!IsWellFormed(config.url)) {
    throw Error::Invalid("postgres.bad_url",
                         "The url of connection '{connection}' is not like "
                         "postgresql://user:password@host:5432/database?sslmode=require. Give a password with '@', '/' "
                         "or '%' in the setting 'password'.",
                         config.name);
  }
  // What the URL says overrides what stands before it here. Empty values are passed over.
  const std::array<const char*, 12> keys{"connect_timeout", "fallback_application_name",
                                         "keepalives_idle", "dbname",
                                         "password",        "client_encoding",
                                         "replication",     "sslrootcert",
                                         "sslcert",         "sslkey",
                                         "sslcrl"};
  const std::array files{FileOption(config, "sslrootcert"), FileOption(config, "sslcert"), FileOption(config, "sslkey"),
                         FileOption(config, "sslcrl")};
  const std::string timeout = std::to_string(config.timeouts.ConnectSeconds());
  const std::array<const char*, 12> values{timeout.c_str(),
                                           "millrace",
                                           "60",
                                           config.url.c_str(),
                                           config.password.c_str(),
                                           "UTF8",
                                           replicates ? "database" : "",
                                           files[0].c_str(),
                                           files[1].c_str(),
                                           files[2].c_str(),
                                           files[3].c_str()};
  PGconn* connection = PQconnectdbParams(keys.data(), values.data(), 1);
  if (PQstatus(connection) == CONNECTION_OK) return connection;
  const std::string cause = Sentence(PQerrorMessage(connection));
  PQfinish(connection);
  ThrowIfStopped(stop);
  // libpq has no code for a server that is full.
  if (cause.find("too many") != std::string::npos || cause.find("connection slots") != std::string::npos)
    throw sqldb::ServerFull(config.name, cause);
  throw sqldb::CannotOpen(config.name, Message::Verbatim(cause));
}

// Asks the server to cancel a request, and waits at most a second for it to answer.
void Cancel(PGcancelConn* cancel) {
  constexpr Micros kPatience = kMicrosPerSecond;
  const pg_usec_time_t deadline = PQgetCurrentTimeUSec() + kPatience;
  PostgresPollingStatusType status = PQcancelStart(cancel) == 1 ? PGRES_POLLING_WRITING : PGRES_POLLING_FAILED;
  while (status == PGRES_POLLING_READING || status == PGRES_POLLING_WRITING) {
    const int reads = status == PGRES_POLLING_READING ? 1 : 0;
    if (PQsocketPoll(PQcancelSocket(cancel), reads, 1 - reads, deadline) <= 0) return;
    status = PQcancelPoll(cancel);
  }
}

ErrorKind KindOf(std::string_view state) {
  const std::string_view group = state.substr(0, 2);
  if (group == "22" || group == "23" || state == "42622") return ErrorKind::kBadValue;
  if (group == "08" || group == "40" || group == "53" || group == "57") return ErrorKind::kUnavailable;
  if ((group == "42" && state != "42501") || group == "3F" || group == "0A") return ErrorKind::kInvalid;
  return ErrorKind::kFailed;
}

std::vector<ResultColumn> ColumnsOf(const PGresult* described) {
  std::vector<ResultColumn> columns(PQnfields(described));
  for (int i = 0; i < std::ssize(columns); ++i) {
    columns[i] = {PQfname(described, i), PQftype(described, i), PQfmod(described, i), PQftable(described, i),
                  PQftablecol(described, i)};
  }
  return columns;
}

TextRows TextsOf(const PGresult* result) {
  TextRows rows(PQntuples(result));
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int column = 0; column < PQnfields(result); ++column) rows[row].emplace_back(PQgetvalue(result, row, column));
  }
  return rows;
}

// Returns kSettings in the form that lasts as long as the session.
std::string SessionSettings() {
  constexpr std::string_view kWord = " LOCAL";
  std::string settings = kSettings;
  for (std::size_t at = settings.find(kWord); at != std::string::npos; at = settings.find(kWord, at))
    settings.erase(at, kWord.size());
  return settings;
}

// Whether the server answers at all, which is all that can be asked of one that only speaks PostgreSQL's protocol.
bool Answers(const ConnectionConfig& config) {
  const std::string timeout = std::to_string(config.timeouts.ConnectSeconds());
  return PQpingParams(std::array<const char*, 3>{"connect_timeout", "dbname"}.data(),
                      std::array<const char*, 3>{timeout.c_str(), config.url.c_str()}.data(), 1) == PQPING_OK;
}

// A pooler makes up the process id that libpq is told.
constexpr const char* kProcessSql = "SELECT pg_backend_pid()";

std::string BeginSql(const ConnectionConfig& config, Session::Access access, const std::string& snapshot) {
  const std::string& seen = snapshot.empty() && access == Session::Access::kRead ? config.snapshot : snapshot;
  return fmt::format("BEGIN ISOLATION LEVEL {};{} {}; SET LOCAL lock_timeout = {}",
                     access == Session::Access::kWrite ? "READ COMMITTED" : "REPEATABLE READ, READ ONLY",
                     seen.empty() ? "" : fmt::format(" SET TRANSACTION SNAPSHOT {};", QuoteText(seen)), kSettings,
                     std::min<Micros>(config.timeouts.lock / 1000, INT32_MAX));
}

std::int64_t ChangedRows(PGresult* result) { return std::strtoll(PQcmdTuples(result), nullptr, 10); }

}  // namespace

std::vector<std::string> FirstTexts(TextRows rows) {
  std::vector<std::string> texts;
  for (std::vector<std::string>& row : rows) texts.push_back(std::move(row.at(0)));
  return texts;
}

CopyRow::CopyRow(char* bytes, std::size_t size) : bytes_(bytes, PQfreemem), size_(size) {}

Session::Session(const ConnectionConfig& config, Access access, const std::stop_token& stop,
                 const std::string& snapshot)
    : config_(config), access_(access), given_stop_(stop), stop_(stop), begin_(BeginSql(config, access, snapshot)) {
  Open();
  if (access == Access::kReplicate) {
    Command(SessionSettings() + "; SET statement_timeout = 0; SET lock_timeout = 0");
    if (ServerVersion() >= 170'000) Command("SET transaction_timeout = 0");
  } else if (access != Access::kPlain) {
    Begin();
  }
}

Session::Session(const ConnectionConfig& config, Access access, const std::stop_token& stop, IdleLinks& idle)
    : config_(config),
      access_(access),
      given_stop_(stop),
      stop_(stop),
      idle_(&idle),
      begin_(BeginSql(config, access, "")) {}

void Session::Open() {
  std::optional<Link> idle = idle_ == nullptr ? std::nullopt : idle_->Take();
  const auto connect = [&] { return Link(Connect(config_, access_ == Access::kReplicate, stop_), PQfinish); };
  connection_ = idle ? std::move(*idle) : IdleLinks::MakingRoom(connect);
  cancel_ = {PQcancelCreate(connection_.get()), PQcancelFinish};
  process_ = PQbackendPID(connection_.get());
  const auto is_at_work = [this] {
    return access_ == Access::kPlain ? Answers(config_) : access_ != Access::kProbe && IsAtWork();
  };
  watchdog_ = std::make_unique<sqldb::Watchdog>(
      PQsocket(connection_.get()), access_ == Access::kProbe ? config_.timeouts.connect : config_.timeouts.stall, stop_,
      sqldb::Watchdog::Server{is_at_work, [this] { Cancel(cancel_.get()); }});
  ThrowIfStopped(stop_);
  PQsetNoticeProcessor(connection_.get(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
  if (idle) DiscardResults();  // The session before has not waited for its rollback.
  if (access_ != Access::kPlain && ServerVersion() < kOldestVersion) {
    const char* version = PQparameterStatus(connection_.get(), "server_version");
    RefuseOldServer(config_.name, "PostgreSQL", version == nullptr ? "" : version,
                    std::to_string(kOldestVersion / 10'000));
  }
}

void Session::Begin() {
  std::string sql = begin_;
  // Without this, the statement of a killed run goes on, and holds its locks, until it has something to send.
  if (access_ == Access::kWrite && ServerVersion() >= 140'000)
    sql += "; SELECT set_config('client_connection_check_interval', '1s', true) WHERE version() ~ 'linux'";
  const Result result = Checked([&] { return PQexec(connection_.get(), (sql + "; " + kProcessSql).c_str()); });
  process_ = std::stoi(PQgetvalue(result.get(), 0, 0));
}

void Session::RequireBegun() {
  if (connection_) return;
  Open();
  Begin();
}

std::vector<Reply> Session::BeginWith(const std::vector<std::string>& statements, const std::string& copy) {
  Open();
  SendScript(fmt::format("{}; {}; {}{}", begin_, Join(statements, ";"), kProcessSql,
                         copy.empty() ? "" : fmt::format("; {}; COMMIT", copy)));
  for (auto count = std::ranges::count(begin_, ';'); count >= 0; --count) NextResult();
  std::vector<Reply> replies;
  while (replies.size() < statements.size()) {
    const Result result = NextResult();
    replies.push_back({ColumnsOf(result.get()), TextsOf(result.get())});
  }
  process_ = std::stoi(PQgetvalue(NextResult().get(), 0, 0));
  copy.empty() ? DiscardResults() : static_cast<void>(NextResult());
  return replies;
}

Session::~Session() {
  if (!connection_) return;
  const PGTransactionStatusType status = PQtransactionStatus(connection_.get());
  // The server would notice only when it next sends. The watchdog may be using its own handle.
  if ((access_ == Access::kRead || access_ == Access::kPlain) && status == PQTRANS_ACTIVE)
    Cancel(decltype(cancel_)(PQcancelCreate(connection_.get()), PQcancelFinish).get());
  if (stop_.stop_requested() || (status != PQTRANS_INTRANS && status != PQTRANS_IDLE)) return;
  if (idle_ != nullptr && access_ == Access::kRead) {
    watchdog_.reset();
    const int socket = PQsocket(connection_.get());
    if (status == PQTRANS_IDLE || PQsendQuery(connection_.get(), "ROLLBACK") == 1)
      idle_->Add(std::move(connection_), socket);
  } else if (status == PQTRANS_INTRANS) {
    // Waiting for the rollback means that the locks are gone when the next attempt asks for them.
    const sqldb::Watchdog::Wait wait(*watchdog_);
    PQclear(PQexec(connection_.get(), "ROLLBACK"));
  }
}

int Session::ServerVersion() const { return PQserverVersion(connection_.get()); }

bool Session::IsIdle() const { return PQtransactionStatus(connection_.get()) == PQTRANS_IDLE; }

void Session::BeginAgain() {
  stop_ = given_stop_;
  watchdog_->HeedStop();
  Execute("DISCARD ALL");  // A user's SQL may have left settings or temporary tables.
  Begin();
}

bool Session::IsAtWork() const {
  try {
    const char* sql =
        "SELECT FROM pg_stat_activity WHERE pid = $1 AND state IN ('active', 'disabled') "
        "AND wait_event_type IS DISTINCT FROM 'Client'";
    return !Session(config_, Access::kProbe, {}).Query(sql, {std::to_string(process_)}).empty();
  } catch (const sqldb::ServerFull&) {
    return true;  // The server has answered all the same.
  } catch (const Error&) {
    return false;
  }
}

void Session::Fail(const PGresult* result) const {
  watchdog_->ThrowIfEnded(config_.name);
  const auto field = [&](int code) -> std::string {
    const char* text = PQresultErrorField(result, code);
    return text == nullptr ? "" : text;
  };
  const std::string state = field(PG_DIAG_SQLSTATE);
  if (state.empty())
    throw sqldb::ConnectionLost(config_.name, Message::Verbatim(Sentence(PQerrorMessage(connection_.get()))));
  Message message = sqldb::ServerSaid(config_.name, field(PG_DIAG_MESSAGE_PRIMARY));
  if (state == "55P03") throw Error(ErrorKind::kUnavailable, message.Then(sqldb::LockAdvice()));
  for (const char code : {PG_DIAG_MESSAGE_DETAIL, PG_DIAG_MESSAGE_HINT}) {
    if (const std::string more = field(code); !more.empty()) message = message.Then(Message::Verbatim(Sentence(more)));
  }
  if (const std::string context = field(PG_DIAG_CONTEXT); !context.empty()) {
    message = message.Then(Message("postgres.context", "In {context}", Sentence(context)));
  }
  throw Error(KindOf(state), message);
}

Session::Result Session::Checked(const std::function<PGresult*()>& call) {
  ThrowIfStopped(stop_);
  const sqldb::Watchdog::Wait wait(*watchdog_);
  PGresult* result = call();
  Result owned(result, PQclear);
  const ExecStatusType status = PQresultStatus(result);
  if (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE) Fail(result);
  return owned;
}

Session::Result Session::NextResult() {
  return Checked([&] { return PQgetResult(connection_.get()); });
}

// Reads the results that are still to come, and throws for a failure among them.
void Session::DiscardResults() {
  const sqldb::Watchdog::Wait wait(*watchdog_);
  while (const Result more{PQgetResult(connection_.get()), PQclear}) {
    if (PQresultStatus(more.get()) == PGRES_FATAL_ERROR) Fail(more.get());
  }
}

void Session::SendScript(const std::string& script) {
  ThrowIfStopped(stop_);
  const sqldb::Watchdog::Wait wait(*watchdog_);
  if (PQsendQuery(connection_.get(), script.c_str()) != 1) Fail(nullptr);
}

// Sends the deferred statements and then those of `send`, which tells whether it could. Returns the latter's results.
std::vector<Session::Result> Session::Pipelined(const std::function<bool()>& send) {
  RequireBegun();
  if (deferred_bytes_ > 0) Flush();  // A pipeline takes no COPY.
  ThrowIfStopped(stop_);
  const std::vector<Deferred> deferred = std::exchange(deferred_, {});
  PGconn* connection = connection_.get();
  {
    const sqldb::Watchdog::Wait wait(*watchdog_);
    const auto send_deferred = [&](const Deferred& each) {
      return PQsendQueryParams(connection, each.sql.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0) == 1;
    };
    if (PQenterPipelineMode(connection) != 1 || !std::ranges::all_of(deferred, send_deferred) || !send() ||
        PQpipelineSync(connection) != 1)
      Fail(nullptr);
  }
  std::vector<Result> results;
  bool has_ended = false;
  while (!has_ended && PQstatus(connection) == CONNECTION_OK) {
    const sqldb::Watchdog::Wait wait(*watchdog_);
    Result result(PQgetResult(connection), PQclear);
    has_ended = result && PQresultStatus(result.get()) == PGRES_PIPELINE_SYNC;
    if (result && !has_ended) results.push_back(std::move(result));
  }
  PQexitPipelineMode(connection);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (PQresultStatus(results[i].get()) == PGRES_FATAL_ERROR)
      AsNode(i < deferred.size() ? deferred[i].node : "", [&] { Fail(results[i].get()); });
  }
  if (!has_ended) Fail(nullptr);
  results.erase(results.begin(), results.begin() + std::ssize(deferred));
  return results;
}

Session::Result Session::Run(const std::string& sql, const std::vector<std::string>& parameters) {
  RequireBegun();
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  const auto call = [&](auto function) {
    return function(connection_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr, values.data(), nullptr,
                    nullptr, 0);
  };
  if (deferred_.empty()) return Checked([&] { return call(PQexecParams); });
  return std::move(Pipelined([&] { return call(PQsendQueryParams) == 1; }).at(0));
}

TextRows Session::Query(const std::string& sql, const std::vector<std::string>& parameters) {
  return TextsOf(Run(sql, parameters).get());
}

std::vector<TextRows> Session::QueryEach(const std::string& sql, const std::vector<std::string>& values) {
  if (values.size() == 1) return {Query(sql, values)};
  const auto send_one = [&](const std::string& value) {
    const char* text = value.c_str();
    return PQsendQueryPrepared(connection_.get(), "", 1, &text, nullptr, nullptr, 0) == 1;
  };
  const std::vector<Result> results = Pipelined([&] {
    return PQsendPrepare(connection_.get(), "", sql.c_str(), 0, nullptr) == 1 && std::ranges::all_of(values, send_one);
  });
  std::vector<TextRows> answers;
  for (std::size_t i = 1; i < results.size(); ++i) answers.push_back(TextsOf(results[i].get()));
  return answers;
}

TextRows Session::AboutTable(const std::string& sql, const std::string& key) {
  if (!catalog_) return Query(sql, {key});
  return catalog_->AboutTable(sql, key, [&](const std::vector<std::string>& keys) { return QueryEach(sql, keys); });
}

TextRows Session::AboutServer(const std::string& sql, const std::vector<std::string>& parameters) {
  if (!catalog_) return Query(sql, parameters);
  const std::string question = sql + "\n" + Join(parameters, "\n");
  const auto known = catalog_->general().find(question);
  return known != catalog_->general().end() ? known->second : catalog_->general()[question] = Query(sql, parameters);
}

void Session::AboutServerEach(const std::string& sql, std::vector<std::string> values) {
  if (!catalog_) return;
  std::erase_if(values, [&](const std::string& value) { return catalog_->general().contains(sql + "\n" + value); });
  if (values.empty()) return;
  std::vector<TextRows> answers = QueryEach(sql, values);
  for (std::size_t i = 0; i < values.size(); ++i) catalog_->general()[sql + "\n" + values[i]] = std::move(answers[i]);
}

void Session::Defer(std::string sql, std::string copy_data) {
  constexpr std::size_t kMostBytes = 4 << 20;
  deferred_bytes_ += copy_data.size();
  deferred_.push_back({node_, std::move(sql), std::move(copy_data)});
  if (!Defers() || deferred_bytes_ > kMostBytes) Flush();
}

// Sends the deferred statements and `last` as one script, and takes the results of the former.
void Session::SendDeferred(const std::string& last) {
  RequireBegun();
  const std::vector<Deferred> deferred = std::exchange(deferred_, {});
  deferred_bytes_ = 0;
  std::string script;
  for (const Deferred& each : deferred) script += each.sql + "\n;";
  SendScript(script + last);
  for (const Deferred& each : deferred) {
    AsNode(each.node, [&] {
      if (PQresultStatus(NextResult().get()) != PGRES_COPY_IN) return;
      SendCopyData(each.copy_data);
      Checked([&] {
        PQputCopyEnd(connection_.get(), nullptr);
        return PQgetResult(connection_.get());
      });
    });
  }
}

void Session::Flush() {
  if (deferred_.empty()) return;
  SendDeferred("");
  DiscardResults();
}

void Session::StartCopy(const std::string& sql) {
  SendDeferred(sql);
  NextResult();
}

TextRows Session::Command(const std::string& command) {
  return TextsOf(Checked([&] { return PQexec(connection_.get(), command.c_str()); }).get());
}

std::vector<std::string> Session::Column(const std::string& sql, const std::vector<std::string>& parameters) {
  return FirstTexts(Query(sql, parameters));
}

std::int64_t Session::Execute(const std::string& sql) { return ChangedRows(Run(sql, {}).get()); }

void Session::RunAlone(
    const std::string& sql,
    const std::function<void(const std::vector<ResultColumn>&, const std::vector<const char*>&)>& take) {
  const Result result = Run(sql, {});
  const std::vector<ResultColumn> columns = ColumnsOf(result.get());
  std::vector<const char*> texts(columns.size());
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    for (int i = 0; i < std::ssize(texts); ++i)
      texts[i] = PQgetisnull(result.get(), row, i) != 0 ? nullptr : PQgetvalue(result.get(), row, i);
    take(columns, texts);
  }
  Checked([&] { return PQexec(connection_.get(), ("COMMIT; " + begin_).c_str()); });
}

void Session::StartRows(const std::string& sql) {
  constexpr int kChunkRows = 2048;
  const sqldb::Watchdog::Wait wait(*watchdog_);
  if (PQsendQueryParams(connection_.get(), sql.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0) != 1) Fail(nullptr);
  PQsetChunkedRowsMode(connection_.get(), kChunkRows);
}

bool Session::NextRow(std::vector<std::optional<std::string_view>>& cells) {
  while (!rows_ || next_row_ == PQntuples(rows_.get())) {
    ThrowIfStopped(stop_);
    const sqldb::Watchdog::Wait wait(*watchdog_);
    rows_ = Result(PQgetResult(connection_.get()), PQclear);
    next_row_ = 0;
    if (!rows_) return false;
    if (PQresultStatus(rows_.get()) == PGRES_FATAL_ERROR) Fail(rows_.get());
  }
  cells.assign(PQnfields(rows_.get()), std::nullopt);
  for (int i = 0; i < std::ssize(cells); ++i) {
    if (PQgetisnull(rows_.get(), next_row_, i) == 0)
      cells[i].emplace(PQgetvalue(rows_.get(), next_row_, i), PQgetlength(rows_.get(), next_row_, i));
  }
  ++next_row_;
  return true;
}

std::vector<ResultColumn> Session::Describe(const std::string& sql) {
  if (access_ == Access::kPlain) {  // A server that only speaks the protocol may know no pipeline.
    Checked([&] { return PQprepare(connection_.get(), "", sql.c_str(), 0, nullptr); });
    return ColumnsOf(Checked([&] { return PQdescribePrepared(connection_.get(), ""); }).get());
  }
  const std::vector<Result> results = Pipelined([&] {
    return PQsendPrepare(connection_.get(), "", sql.c_str(), 0, nullptr) == 1 &&
           PQsendDescribePrepared(connection_.get(), "") == 1;
  });
  return ColumnsOf(results.at(1).get());
}

Session::Result Session::FinishCopy() {
  Result result = NextResult();
  if (PQresultStatus(result.get()) != PGRES_COMMAND_OK) Fail(nullptr);
  DiscardResults();
  return result;
}

// Waiting on the socket would have the server wake this thread for every 8 KB. libpq reads no more at once than its
// buffer takes, and doubles that whenever it reads into a full one.
void Session::GatherInput() {
  constexpr int kDoublings = 5;
  if (PQsocketPoll(PQsocket(connection_.get()), 1, 0, 0) != 0) return;
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  for (int i = 0; i < kDoublings && !has_large_buffer_; ++i) PQconsumeInput(connection_.get());
  has_large_buffer_ = true;
}

std::optional<CopyRow> Session::NextCopyRow() {
  constexpr std::int64_t kLongCopyBytes = 1 << 20;
  char* bytes = nullptr;
  {
    const sqldb::Watchdog::Wait wait(*watchdog_);
    int size = PQgetCopyData(connection_.get(), &bytes, 1);
    if (size == 0) {
      if (copied_bytes_ > kLongCopyBytes) GatherInput();
      size = PQgetCopyData(connection_.get(), &bytes, 0);
    }
    if (size >= 0) {
      copied_bytes_ += size;
      return CopyRow(bytes, size);
    }
  }
  copied_bytes_ = 0;
  FinishCopy();
  return std::nullopt;
}

void Session::SendCopyData(std::string_view bytes) {
  {
    const sqldb::Watchdog::Wait wait(*watchdog_);
    if (PQputCopyData(connection_.get(), bytes.data(), static_cast<int>(bytes.size())) == 1) return;
  }
  FinishCopy();
  Fail(nullptr);
}

std::int64_t Session::EndCopy() {
  {
    const sqldb::Watchdog::Wait wait(*watchdog_);
    PQputCopyEnd(connection_.get(), nullptr);
  }
  return ChangedRows(FinishCopy().get());
}

std::optional<CopyRow> Session::PollReplication(Micros patience) {
  PGconn* connection = connection_.get();
  char* bytes = nullptr;
  int size = PQgetCopyData(connection, &bytes, 1);
  if (size == 0 && patience > 0) {
    ThrowIfStopped(stop_);
    // The server sends each message by itself. Letting them gather spares both sides a wake-up for each.
    if (PQsocketPoll(PQsocket(connection), 1, 0, 0) == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (PQsocketPoll(PQsocket(connection), 1, 0, PQgetCurrentTimeUSec() + patience) == 0) return std::nullopt;
    if (PQconsumeInput(connection) == 0) Fail(nullptr);
    size = PQgetCopyData(connection, &bytes, 1);
  }
  if (size == 0) return std::nullopt;
  if (size > 0) return CopyRow(bytes, size);
  Checked([&] { return PQgetResult(connection); });
  throw sqldb::ConnectionLost(config_.name, Message("postgres.shutting_down", "the server is shutting down."));
}

void Session::SendReplication(std::string_view message) {
  const sqldb::Watchdog::Wait wait(*watchdog_);
  if (PQputCopyData(connection_.get(), message.data(), static_cast<int>(message.size())) != 1 ||
      PQflush(connection_.get()) != 0)
    Fail(nullptr);
}

void Session::EndReplication() {
  PQputCopyEnd(connection_.get(), nullptr);
  for (int size = 0; size >= 0;) {
    const sqldb::Watchdog::Wait wait(*watchdog_);
    char* bytes = nullptr;
    size = PQgetCopyData(connection_.get(), &bytes, 0);
    PQfreemem(bytes);
  }
  FinishCopy();
}

void Session::Commit() {
  RequireBegun();
  Flush();
  ThrowIfStopped(stop_);
  watchdog_->IgnoreStop();
  stop_ = {};
  try {
    Execute("COMMIT");
  } catch (const Error& error) {
    if (PQstatus(connection_.get()) == CONNECTION_OK) throw;
    throw Error(ErrorKind::kFailed, error.message().Then(sqldb::LostDuringCommit()));
  }
}

}  // namespace millrace::postgres
