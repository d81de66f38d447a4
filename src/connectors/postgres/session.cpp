#include "connectors/postgres/session.h"

#include <fcntl.h>
#include <libpq-fe.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/text.h"

namespace millrace::postgres {
namespace {

// LOCAL, so that a pooler can hand the connection on. The text forms of values must not depend on the server's set-up.
constexpr const char* kSettings =
    "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = 'postgres';"
    "SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; SET LOCAL standard_conforming_strings = on;"
    "SET LOCAL lock_timeout = '30s'; SET LOCAL idle_in_transaction_session_timeout = 0";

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

PGconn* Connect(const Site& site) {
  if (!IsWellFormed(site.url)) {
    throw Error(
        ErrorKind::kInvalid,
        "The url of connection '{}' is not like postgresql://user:password@host:5432/database?sslmode=require. Give a "
        "password with '@', '/' or '%' in the setting 'password'.",
        site.name);
  }
  // What the URL says overrides what stands before it here. Empty values are passed over.
  const std::array<const char*, 7> keys{
      "connect_timeout", "fallback_application_name", "keepalives_idle", "dbname", "password", "client_encoding"};
  const std::array<const char*, 7> values{"10", "millrace", "60", site.url.c_str(), site.password.c_str(), "UTF8"};
  return PQconnectdbParams(keys.data(), values.data(), 1);
}

std::string Sentence(std::string_view text) {
  std::string line;
  for (const char c : Trim(text)) {
    const bool is_space = c == '\n' || c == '\t' || c == ' ';
    if (!is_space || !line.ends_with(' ')) line += is_space ? ' ' : c;
  }
  return Printable(FitWidth(line, 600)) + (line.ends_with('.') || line.ends_with('?') ? "" : ".");
}

ErrorKind KindOf(std::string_view state) {
  const std::string_view group = state.substr(0, 2);
  if (group == "22" || group == "23" || state == "42622") return ErrorKind::kBadValue;
  if (group == "08" || group == "40" || group == "53" || group == "57" || state == "55P03")
    return ErrorKind::kUnavailable;
  if ((group == "42" && state != "42501") || group == "3F" || group == "0A") return ErrorKind::kInvalid;
  return ErrorKind::kFailed;
}

std::int64_t ChangedRows(PGresult* result) { return std::strtoll(PQcmdTuples(result), nullptr, 10); }

}  // namespace

CopyRow::CopyRow(char* bytes, std::size_t size) : bytes_(bytes, PQfreemem), size_(size) {}

Session::Session(const Site& site, Access access, std::stop_token stop)
    : name_(site.name), stop_(std::move(stop)), connection_(Connect(site), PQfinish), cancel_(nullptr, PQfreeCancel) {
  ThrowIfStopped(stop_);
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    throw Error(ErrorKind::kUnavailable, "Connection '{}' cannot be opened: {}", name_,
                Sentence(PQerrorMessage(connection_.get())));
  }
  PQsetNoticeProcessor(connection_.get(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
  const std::string begin = access == Access::kRead ? "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;"
                                                    : "BEGIN ISOLATION LEVEL READ COMMITTED;";
  Checked(PQexec(connection_.get(), (begin + kSettings).c_str()));
  cancel_.reset(PQgetCancel(connection_.get()));
  // A copy, since libpq may close its own while another thread is aborting.
  socket_ = fcntl(PQsocket(connection_.get()), F_DUPFD_CLOEXEC, 0);
  on_stop_.emplace(stop_, [this] { Abort(); });
}

Session::~Session() {
  on_stop_.reset();
  // Waiting for the rollback means that the locks are gone when the next attempt asks for them.
  if (!stop_.stop_requested() && PQtransactionStatus(connection_.get()) == PQTRANS_INTRANS)
    PQclear(PQexec(connection_.get(), "ROLLBACK"));
  close(socket_);
}

// Shutting the socket wakes libpq at once. The server notices only when it next sends, so it is told as well.
void Session::Abort() const {
  shutdown(socket_, SHUT_RDWR);
  std::array<char, 256> ignored{};
  PQcancel(cancel_.get(), ignored.data(), ignored.size());
}

void Session::Fail(const PGresult* result) const {
  ThrowIfStopped(stop_);
  const auto field = [&](int code) -> std::string {
    const char* text = PQresultErrorField(result, code);
    return text == nullptr ? "" : text;
  };
  const std::string state = field(PG_DIAG_SQLSTATE);
  if (state.empty())
    throw Error(ErrorKind::kUnavailable, "Connection '{}' was lost: {}", name_,
                Sentence(PQerrorMessage(connection_.get())));
  std::string message = fmt::format("Connection '{}': {}", name_, Sentence(field(PG_DIAG_MESSAGE_PRIMARY)));
  for (const char code : {PG_DIAG_MESSAGE_DETAIL, PG_DIAG_MESSAGE_HINT, PG_DIAG_CONTEXT}) {
    if (const std::string more = field(code); !more.empty())
      message += (code == PG_DIAG_CONTEXT ? " In " : " ") + Sentence(more);
  }
  throw Error(KindOf(state), message);
}

Session::Result Session::Checked(PGresult* result) {
  Result owned(result, PQclear);
  const ExecStatusType status = PQresultStatus(result);
  if (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE) Fail(result);
  return owned;
}

TextRows Session::Query(const std::string& sql, const std::vector<std::string>& parameters) {
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  const Result result = Checked(PQexecParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                                             values.data(), nullptr, nullptr, 0));
  TextRows rows(PQntuples(result.get()));
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int column = 0; column < PQnfields(result.get()); ++column)
      rows[row].emplace_back(PQgetvalue(result.get(), row, column));
  }
  return rows;
}

std::vector<std::string> Session::Column(const std::string& sql, const std::vector<std::string>& parameters) {
  std::vector<std::string> texts;
  for (std::vector<std::string>& row : Query(sql, parameters)) texts.push_back(std::move(row.at(0)));
  return texts;
}

std::int64_t Session::Execute(const std::string& sql) {
  return ChangedRows(
      Checked(PQexecParams(connection_.get(), sql.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0)).get());
}

std::vector<ResultColumn> Session::Describe(const std::string& sql) {
  Checked(PQprepare(connection_.get(), "", sql.c_str(), 0, nullptr));
  const Result result = Checked(PQdescribePrepared(connection_.get(), ""));
  const PGresult* described = result.get();
  std::vector<ResultColumn> columns(PQnfields(described));
  for (int i = 0; i < std::ssize(columns); ++i) {
    columns[i] = {PQfname(described, i), PQftype(described, i), PQfmod(described, i), PQftable(described, i),
                  PQftablecol(described, i)};
  }
  return columns;
}

Session::Result Session::FinishCopy() {
  Result result = Checked(PQgetResult(connection_.get()));
  if (PQresultStatus(result.get()) != PGRES_COMMAND_OK) Fail(nullptr);
  while (PGresult* more = PQgetResult(connection_.get())) Checked(more);
  return result;
}

std::optional<CopyRow> Session::NextCopyRow() {
  char* bytes = nullptr;
  const int size = PQgetCopyData(connection_.get(), &bytes, 0);
  if (size >= 0) return CopyRow(bytes, size);
  FinishCopy();
  return std::nullopt;
}

void Session::SendCopyData(std::string_view bytes) {
  if (PQputCopyData(connection_.get(), bytes.data(), static_cast<int>(bytes.size())) == 1) return;
  FinishCopy();
  Fail(nullptr);
}

std::int64_t Session::EndCopy() {
  PQputCopyEnd(connection_.get(), nullptr);
  return ChangedRows(FinishCopy().get());
}

std::vector<std::string> Session::LockNames(const std::string& relations_sql,
                                            const std::vector<std::string>& parameters) {
  return Column(
      fmt::format(
          "SELECT concat_ws('/', 'postgres', pg_postmaster_start_time(), current_database(), id) FROM ({}) AS r(id)",
          relations_sql),
      parameters);
}

void Session::Commit() {
  on_stop_.reset();
  ThrowIfStopped(stop_);
  stop_ = {};
  try {
    Execute("COMMIT");
  } catch (const Error& error) {
    if (PQstatus(connection_.get()) == CONNECTION_OK) throw;
    throw Error(ErrorKind::kFailed,
                "{} That was during the commit, so look at the table before you run again: it holds either all of the "
                "load or none.",
                error.what());
  }
}

}  // namespace millrace::postgres
