#include "connectors/mysql/session.h"

#include <mariadb/errmsg.h>
#include <mariadb/mysql.h>
#include <mariadb/mysqld_error.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <ranges>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/installation.h"
#include "base/text.h"
#include "sqldb/messages.h"

namespace millrace::mysql {
namespace {

using Wait = sqldb::Watchdog::Wait;
using LentFile = std::optional<std::string_view>;

constexpr unsigned kBinaryCharset = 63;

const char* OrNull(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

void ServeOnly(MYSQL* connection, LentFile& file) {
  const auto open = [](void** handle, const char* /*name*/, void* lent) {
    *handle = lent;
    return static_cast<LentFile*>(lent)->has_value() ? 0 : 1;
  };
  const auto read = [](void* handle, char* buffer, unsigned capacity) {
    LentFile& rest = *static_cast<LentFile*>(handle);
    const std::size_t count = rest ? rest->copy(buffer, capacity) : 0;
    if (rest) rest->remove_prefix(count);
    return static_cast<int>(count);
  };
  const auto explain = [](void* /*handle*/, char* buffer, unsigned capacity) {
    *fmt::format_to_n(buffer, capacity - 1, "Millrace sends the server no file; read it with a file node").out = '\0';
    return ER_NOT_ALLOWED_COMMAND;
  };
  mysql_set_local_infile_handler(connection, open, read, [](void* /*handle*/) {}, explain, &file);
}

MYSQL* Connect(const ConnectionConfig& config, const Address& address, LentFile& file, const std::stop_token& stop) {
  [[maybe_unused]] static const int kStarted =
      mysql_library_init(0, nullptr, nullptr);  // Not safe on two threads at once.
  std::unique_ptr<MYSQL, void (*)(MYSQL*)> connection(mysql_init(nullptr), mysql_close);
  const auto set = [&](mysql_option option, auto value) { mysql_options(connection.get(), option, &value); };
  const auto set_text = [&](mysql_option option, const std::string& text) {
    if (!text.empty()) mysql_options(connection.get(), option, text.c_str());
  };
  set(MYSQL_OPT_CONNECT_TIMEOUT, config.timeouts.ConnectSeconds());
  set(MYSQL_OPT_PROTOCOL, unsigned{address.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET});
  set(MYSQL_OPT_LOCAL_INFILE, 1U);
  set(MYSQL_OPT_MAX_ALLOWED_PACKET, std::size_t{1} << 30);
  set(MYSQL_OPT_SSL_ENFORCE, static_cast<my_bool>(address.tls != Tls::kDisable));
  set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, static_cast<my_bool>(address.tls == Tls::kVerify));
  set_text(MYSQL_SET_CHARSET_NAME, "utf8mb4");
  set_text(MYSQL_PLUGIN_DIR, InstalledPath("lib/millrace/mysql", MILLRACE_MYSQL_PLUGINS).string());
  if (address.tls != Tls::kDisable) {
    set_text(MYSQL_OPT_SSL_CA, address.authority);
    set_text(MYSQL_OPT_SSL_CERT, address.certificate);
    set_text(MYSQL_OPT_SSL_KEY, address.key);
  }
  ServeOnly(connection.get(), file);
  const bool is_open = mysql_real_connect(connection.get(), address.socket.empty() ? address.host.c_str() : nullptr,
                                          OrNull(address.user), address.password.c_str(), address.database.c_str(),
                                          address.port, OrNull(address.socket), CLIENT_MULTI_RESULTS) != nullptr;
  ThrowIfStopped(stop);
  const unsigned code = mysql_errno(connection.get());
  if (!is_open && code == CR_SERVER_LOST)
    throw sqldb::CannotOpen(config.name,
                            Message("mysql.no_greeting",
                                    "the server hung up, or the wait for its greeting timed out ('connect_timeout')."));
  if (!is_open) {
    const std::string cause = Sentence(mysql_error(connection.get()));
    if (code == ER_CON_COUNT_ERROR || code == ER_TOO_MANY_USER_CONNECTIONS || code == ER_USER_LIMIT_REACHED)
      throw sqldb::ServerFull(config.name, cause);
    throw sqldb::CannotOpen(config.name, Message::Verbatim(cause));
  }
  if (address.tls >= Tls::kRequire && mysql_get_ssl_cipher(connection.get()) == nullptr)
    throw sqldb::CannotOpen(config.name, Message("mysql.no_tls", "the url asks for TLS, and the server offers none."));
  return connection.release();
}

Link LinkFor(const ConnectionConfig& config, const Address& address, LentFile& file, const std::stop_token& stop,
             IdleLinks* idle) {
  if (std::optional<Link> link = idle == nullptr ? std::nullopt : idle->Take()) {
    ServeOnly(link->handle.get(), file);
    return std::move(*link);
  }
  return IdleLinks::MakingRoom([&] { return Link{{Connect(config, address, file, stop), mysql_close}}; });
}

std::vector<ResultColumn> ColumnsOf(MYSQL_RES* result) {
  std::vector<ResultColumn> columns;
  while (const MYSQL_FIELD* field = result == nullptr ? nullptr : mysql_fetch_field(result)) {
    MARIADB_CONST_STRING format{};
    mariadb_field_attr(&format, field, MARIADB_FIELD_ATTR_FORMAT_NAME);
    columns.push_back({field->name, field->type, field->flags, field->length, field->decimals,
                       field->charsetnr == kBinaryCharset, field->db_length > 0,
                       field->type == MYSQL_TYPE_JSON || std::string_view(format.str, format.length) == "json",
                       TableName{field->db, field->org_table}, field->org_name});
  }
  return columns;
}

ErrorKind KindOf(unsigned code, std::string_view state) {
  const std::string_view group = state.substr(0, 2);
  constexpr unsigned kCheckViolated = 3819;
  if (group == "22" || group == "23" || group == "01" || code == kCheckViolated ||
      code == ER_TRUNCATED_WRONG_VALUE_FOR_FIELD)
    return ErrorKind::kBadValue;
  if (group == "40" || group == "70" || code == ER_TABLE_DEF_CHANGED) return ErrorKind::kUnavailable;
  const bool is_denied = code == ER_TABLEACCESS_DENIED_ERROR || code == ER_COLUMNACCESS_DENIED_ERROR ||
                         code == ER_DBACCESS_DENIED_ERROR || code == ER_SPECIFIC_ACCESS_DENIED_ERROR;
  return group == "42" && !is_denied ? ErrorKind::kInvalid : ErrorKind::kFailed;
}

}  // namespace

bool IsRefused(const std::function<void()>& request) {
  try {
    request();
    return false;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable || error.kind() == ErrorKind::kCancelled) throw;
    return true;
  }
}

void FailOnLockTimeout(const std::string& connection) {
  throw Error(
      ErrorKind::kUnavailable,
      Message("mysql.lock_timeout", "Connection '{connection}': lock timeout.", connection).Then(sqldb::LockAdvice()));
}

Session::Session(const ConnectionConfig& config, Access access, const std::stop_token& stop, IdleLinks* idle)
    : config_(config),
      address_(Address::Of(config)),
      stop_(stop),
      idle_(idle),
      link_(LinkFor(config, address_, file_, stop, idle)),
      rows_(nullptr, mysql_free_result),
      is_mariadb_(mariadb_connection(connection_.get()) != 0),
      has_transaction_(access < Access::kReplicate),
      id_(mysql_thread_id(connection_.get())),
      watchdog_(static_cast<int>(mysql_get_socket(connection_.get())),
                access == Access::kProbe ? config.timeouts.connect : config.timeouts.stall, stop,
                {[this, access] { return access == Access::kPlain || (access < Access::kProbe && IsAtWork()); },
                 [this] { Kill(); }}) {
  if (access == Access::kPlain || link_.is_configured) return;
  RequireVersion();
  Configure(access);
  link_.is_configured = true;
  has_run_ = idle == nullptr;
}

Session::~Session() {
  // Otherwise the library would read the rest of the rows.
  if (rows_) mariadb_cancel(connection_.get());
  if (rows_ && error_code() == 0) Kill();  // The server would notice only when it next sends.
  if (rows_ || !has_transaction_ || stop_.stop_requested()) return;
  // Waiting for the rollback means that the locks are gone when the next attempt asks for them.
  const Wait wait(watchdog_);
  const bool has_ended = has_run_ ? mysql_rollback(connection_.get()) == 0 : error_code() == 0;
  const auto socket = static_cast<int>(mysql_get_socket(connection_.get()));
  if (has_ended && idle_ != nullptr) {
    watchdog_.IgnoreStop();
    idle_->Add(std::move(link_), socket);
  }
}

void Session::RequireVersion() const {
  const unsigned long found = version();
  if (std::cmp_greater_equal(found, is_mariadb_ ? 101'100 : 50'700)) return;
  RefuseOldServer(config_.name, is_mariadb_ ? "MariaDB" : "MySQL",
                  fmt::format("{}.{}.{}", found / 10'000, found / 100 % 100, found % 100),
                  is_mariadb_ ? "10.11" : "5.7");
}

void Session::InMode(const std::string& mode, const std::function<void()>& work) {
  Execute("SET @millrace_mode = @@sql_mode, sql_mode = " + QuoteText(mode));
  try {
    work();
  } catch (const Error& error) {
    const bool may_go_on = error.kind() != ErrorKind::kUnavailable && error.kind() != ErrorKind::kCancelled;
    if (may_go_on) Execute("SET sql_mode = @millrace_mode");
    throw;
  }
  Execute("SET sql_mode = @millrace_mode");
}

// No value, and no count of rows, may depend on the server's set-up. Users' SQL keeps the rest of its mode.
void Session::Configure(Access access) {
  const std::vector<std::string> found = Query("SELECT @@sql_mode, @@binlog_format LIMIT 1").at(0);
  std::vector<std::string> modes;
  for (const auto mode : std::views::split(found[0], ',')) modes.emplace_back(mode.begin(), mode.end());
  for (const char* mode : {"NO_BACKSLASH_ESCAPES", "PAD_CHAR_TO_FULL_LENGTH", "EMPTY_STRING_IS_NULL"})
    std::erase(modes, mode);
  if (access == Access::kWrite)
    modes.insert(modes.end(), {"STRICT_ALL_TABLES", "NO_AUTO_VALUE_ON_ZERO", "NO_ENGINE_SUBSTITUTION"});
  Execute(
      fmt::format("SET NAMES utf8mb4, sql_mode = {0}, time_zone = '+00:00', autocommit = 0, sql_select_limit = {1}, "
                  "sql_safe_updates = 0, "
                  "sql_auto_is_null = 0, sql_notes = 1,  lock_wait_timeout = {2}, "
                  "innodb_lock_wait_timeout = {2}, "
                  "net_write_timeout = 86400, wait_timeout = 86400{3}",
                  QuoteText(Join(modes, ",")), UINT64_MAX, config_.timeouts.LockSeconds(),
                  // Without hash joins, an upsert into a table with no index would compare every pair of rows.
                  is_mariadb_ ? ", join_cache_level = 6, explicit_defaults_for_timestamp = 1" : ""));
  if (access == Access::kRead) {
    Execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY");
    if (idle_ == nullptr) Execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
  } else if (found[1] != "STATEMENT") {
    Execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
  }
}

unsigned long Session::version() const { return mysql_get_server_version(connection_.get()); }

std::string Session::ServerName() {
  if (!is_mariadb_) return "MySQL server " + Settings("SELECT @@server_uuid").at(0);
  return address_.socket.empty() ? fmt::format("MariaDB server {}:{}", address_.host, address_.port)
                                 : "MariaDB server " + address_.socket;
}

bool Session::IsAtWork() const {
  try {
    return !Session(config_, Access::kProbe, {})
                .Query(
                    fmt::format("SELECT 1 FROM information_schema.PROCESSLIST WHERE ID = {} AND COMMAND <> 'Sleep' AND "
                                "coalesce(STATE, '') NOT REGEXP ' (to|from) (client|net)$'",
                                id_))
                .empty();
  } catch (const sqldb::ServerFull&) {
    return true;  // The server has answered all the same.
  } catch (const Error&) {
    return false;
  }
}

void Session::Kill() const {
  ConnectionConfig hurried = config_;
  hurried.timeouts.connect = kMicrosPerSecond;
  try {
    Session(hurried, has_transaction_ ? Access::kProbe : Access::kPlain, {}).Execute(fmt::format("KILL {}", id_));
  } catch (const Error&) {
    return;  // The session has gone already, or the server notices when it next sends.
  }
}

void Session::Fail(unsigned code, std::string_view state, std::string_view message) const {
  watchdog_.ThrowIfEnded(config_.name);
  const bool is_the_clients = code >= CR_MIN_ERROR && code <= CR_MAX_ERROR;
  if (is_the_clients || state.starts_with("08"))
    throw sqldb::ConnectionLost(config_.name, Message::Verbatim(Sentence(message)));
  if (code == ER_LOCK_WAIT_TIMEOUT) FailOnLockTimeout(config_.name);
  throw Error(KindOf(code, state), sqldb::ServerSaid(config_.name, message));
}

void Session::Fail() const {
  Fail(mysql_errno(connection_.get()), mysql_sqlstate(connection_.get()), mysql_error(connection_.get()));
}

unsigned Session::error_code() const { return mysql_errno(connection_.get()); }

std::string_view Session::error_text() const { return mysql_error(connection_.get()); }

void Session::RememberCatalog() {
  remembers_catalog_ = true;
  catalog_ = std::make_shared<sqldb::CatalogCache>();
}

const std::vector<std::string>& Session::Settings(const std::string& sql) {
  if (!link_.settings.contains(sql)) link_.settings.emplace(sql, Query(sql));
  return link_.settings.at(sql).at(0);
}

void Session::ForgetWhatMayChange(const std::string& sql) {
  constexpr std::size_t kLongestWord = 9;
  constexpr const char* kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  const std::string word = FoldCase(sql.substr(0, std::min(sql.find_first_not_of(kLetters), kLongestWord)));
  if (IsOneOf(word, {"select", "show", "insert", "update", "delete", "load", "savepoint", "release", "start"})) return;
  if (!IsOneOf(word, {"create", "alter", "drop", "rename"})) link_.settings.clear();
  if (word != "set" && remembers_catalog_) RememberCatalog();
}

void Session::Send(const std::string& sql) {
  ThrowIfStopped(stop_);
  has_run_ = true;
  ForgetWhatMayChange(sql);
  const Wait wait(watchdog_);
  if (mysql_real_query(connection_.get(), sql.data(), sql.size()) != 0) Fail();
}

std::vector<ResultColumn> Session::Start(const std::string& sql) {
  Send(sql);
  rows_.reset(mysql_use_result(connection_.get()));
  return ColumnsOf(rows_.get());
}

std::optional<Row> Session::NextRow() {
  if (!rows_) return std::nullopt;
  const Wait wait(watchdog_);
  if (MYSQL_ROW values = mysql_fetch_row(rows_.get())) return Row{values, mysql_fetch_lengths(rows_.get())};
  // A failure looks like the end.
  if (mysql_errno(connection_.get()) != 0) Fail();
  rows_.reset();
  // A procedure may give several results.
  while (mysql_more_results(connection_.get()) != 0) {
    if (mysql_next_result(connection_.get()) > 0) Fail();
    mysql_free_result(mysql_use_result(connection_.get()));
  }
  return std::nullopt;
}

void Session::GatherInput() const {
  constexpr int kEnoughBytes = 32 << 10;  // Even a new socket takes more than this.
  int waiting = 0;
  if (ioctl(static_cast<int>(mysql_get_socket(connection_.get())), FIONREAD, &waiting) == 0 && waiting < kEnoughBytes)
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

TextRows Session::Query(const std::string& sql) {
  const std::size_t width = Start(sql).size();
  TextRows rows;
  while (const auto row = NextRow()) {
    std::vector<std::string>& texts = rows.emplace_back();
    for (std::size_t i = 0; i < width; ++i) texts.emplace_back(std::string_view(row->values[i], row->lengths[i]));
  }
  return rows;
}

std::int64_t Session::Execute(const std::string& sql) {
  Query(sql);
  return static_cast<std::int64_t>(mysql_affected_rows(connection_.get()));
}

std::vector<ResultColumn> Session::Describe(const std::string& sql) {
  const Wait wait(watchdog_);
  const std::unique_ptr<MYSQL_STMT, my_bool (*)(MYSQL_STMT*)> statement(mysql_stmt_init(connection_.get()),
                                                                        mysql_stmt_close);
  MYSQL_STMT* handle = statement.get();
  if (mysql_stmt_prepare(handle, sql.data(), sql.size()) != 0)
    Fail(mysql_stmt_errno(handle), mysql_stmt_sqlstate(handle), mysql_stmt_error(handle));
  const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> described(mysql_stmt_result_metadata(handle),
                                                                   mysql_free_result);
  return ColumnsOf(described.get());
}

std::int64_t Session::LoadData(const std::string& sql, std::string_view bytes) {
  file_ = bytes;
  const std::int64_t count = Execute(sql);
  file_.reset();
  return count;
}

void Session::RefuseWarnings(std::int64_t first_row) {
  if (mysql_warning_count(connection_.get()) == 0) return;
  const TextRows warnings = Query("SHOW WARNINGS");
  if (warnings.empty())
    throw Error::BadValue(
        "mysql.row_refused_silently",
        "Connection '{connection}' would not take a row as it is. Raise its max_error_count to hear why.",
        config_.name);
  for (const auto& warning : warnings) {
    if (warning[1] == std::to_string(ER_BINLOG_UNSAFE_STATEMENT)) continue;  // That concerns replicas, and no value.
    const bool counts_rows = first_row > 1 && FoldCase(warning[2]).find("row ") != std::string::npos;
    const Message refusal("mysql.row_refused", "Connection '{connection}' would not take a row as it is: {cause}",
                          config_.name, Sentence(warning[2]));
    throw Error(ErrorKind::kBadValue,
                counts_rows
                    ? refusal.Then(Message("mysql.row_offset", "Its row 1 is row {row} of the load.", first_row))
                    : refusal);
  }
}

void Session::RequestLog(const std::string& file, std::uint32_t offset, std::uint32_t replica) {
  // Naming any checksum says that we can read them. Heartbeats are in nanoseconds, and level 4 has MariaDB's GTIDs.
  Execute(
      "SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @master_heartbeat_period = 100000000, "
      "@source_heartbeat_period = 100000000, @mariadb_slave_capability = 4");
  std::string request;
  const auto put = [&](auto number) { request.append(reinterpret_cast<const char*>(&number), sizeof number); };
  put(offset);
  put(static_cast<std::uint16_t>(replica == 0));
  put(replica);
  request += file;
  const Wait wait(watchdog_);
  MYSQL* link = connection_.get();
  if (link->methods->db_command(link, COM_BINLOG_DUMP, request.data(), request.size(), 1, nullptr) != 0) Fail();
}

std::string_view Session::NextEvent() {
  ThrowIfStopped(stop_);
  const Wait wait(watchdog_);
  const unsigned long length = mysql_net_read_packet(connection_.get());
  if (length == packet_error) Fail();
  const std::string_view packet(reinterpret_cast<const char*>(connection_->net.read_pos), length);
  if (!packet.starts_with('\0')) {
    watchdog_.ThrowIfEnded(config_.name);
    throw sqldb::ConnectionLost(config_.name, Message("mysql.log_stopped", "the server has stopped sending its log."));
  }
  return packet.substr(1);
}

void Session::Commit() {
  ThrowIfStopped(stop_);
  watchdog_.IgnoreStop();
  stop_ = {};
  try {
    Execute("COMMIT");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnavailable) throw;
    throw Error(ErrorKind::kFailed, error.message().Then(sqldb::LostDuringCommit()));
  }
}

}  // namespace millrace::mysql
