#include "base/sqlite.h"

#include <sqlite3.h>

#include "base/error.h"

namespace millrace::sqlite {
namespace {

// A null pointer would bind NULL.
const char* StartOf(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

}  // namespace

Statement::Statement(const Database& database, sqlite3_stmt* handle)
    : database_(&database), handle_(handle, sqlite3_finalize) {}

Statement& Statement::Check(int status) {
  if (status != SQLITE_OK) database_->Fail();
  return *this;
}

Statement& Statement::Bind(int index, std::int64_t value) {
  return Check(sqlite3_bind_int64(handle_.get(), index, value));
}

Statement& Statement::BindReal(int index, double value) {
  return Check(sqlite3_bind_double(handle_.get(), index, value));
}

Statement& Statement::Bind(int index, std::string_view text) {
  return Check(sqlite3_bind_text64(handle_.get(), index, StartOf(text), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

Statement& Statement::BindBlob(int index, std::string_view bytes) {
  return Check(sqlite3_bind_blob64(handle_.get(), index, StartOf(bytes), bytes.size(), SQLITE_TRANSIENT));
}

Statement& Statement::LendText(int index, std::string_view text) {
  return Check(sqlite3_bind_text64(handle_.get(), index, StartOf(text), text.size(), SQLITE_STATIC, SQLITE_UTF8));
}

Statement& Statement::LendBlob(int index, std::string_view bytes) {
  return Check(sqlite3_bind_blob64(handle_.get(), index, StartOf(bytes), bytes.size(), SQLITE_STATIC));
}

Statement& Statement::BindNull(int index) { return Check(sqlite3_bind_null(handle_.get(), index)); }

bool Statement::Step() {
  const int status = sqlite3_step(handle_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_->Fail();
  return status == SQLITE_ROW;
}

void Statement::Run() {
  while (Step()) {
  }
  sqlite3_reset(handle_.get());
}

void Statement::Reset() { sqlite3_reset(handle_.get()); }

bool Statement::IsReadOnly() const { return sqlite3_stmt_readonly(handle_.get()) != 0; }

int Statement::ColumnCount() const { return sqlite3_column_count(handle_.get()); }

std::string Statement::ColumnName(int column) const { return sqlite3_column_name(handle_.get(), column); }

std::string Statement::DeclaredType(int column) const {
  const char* declared = sqlite3_column_decltype(handle_.get(), column);
  return declared == nullptr ? "" : declared;
}

Storage Statement::StorageOf(int column) const {
  return static_cast<Storage>(sqlite3_column_type(handle_.get(), column));
}

std::int64_t Statement::Integer(int column) const { return sqlite3_column_int64(handle_.get(), column); }

double Statement::Real(int column) const { return sqlite3_column_double(handle_.get(), column); }

std::string_view Statement::Text(int column) const {
  const auto* start = reinterpret_cast<const char*>(sqlite3_column_text(handle_.get(), column));
  return {start, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

std::string_view Statement::Blob(int column) const {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return {start, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

Database::Database(const Path& path, Access access, Message subject, std::stop_token stop, int lock_timeout_ms)
    : subject_(std::move(subject)),
      stop_(std::move(stop)),
      lock_timeout_ms_(lock_timeout_ms),
      handle_(nullptr, sqlite3_close_v2) {
  // A reader, too, must be able to roll back the journal of a writer that was killed.
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (access == Access::kWrite ? SQLITE_OPEN_CREATE : 0);
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &handle, flags, nullptr);
  handle_.reset(handle);
  if (status != SQLITE_OK) Fail();

  // Otherwise a misspelt "column" would be read as text.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  const auto is_stopped = [](void* self) { return static_cast<Database*>(self)->stop_.stop_requested() ? 1 : 0; };
  sqlite3_progress_handler(handle, 10'000, is_stopped, this);
  const auto wait_for_lock = [](void* self, int attempts) {
    constexpr int kPauseMs = 10;
    const auto& database = *static_cast<Database*>(self);
    if (database.stop_.stop_requested() || attempts >= database.lock_timeout_ms_ / kPauseMs) return 0;
    sqlite3_sleep(kPauseMs);
    return 1;
  };
  sqlite3_busy_handler(handle, wait_for_lock, this);
  if (access == Access::kRead) Execute("PRAGMA query_only = ON");
}

Statement Database::Compile(std::string_view sql) const {
  sqlite3_stmt* handle = nullptr;
  const char* rest = nullptr;
  if (sqlite3_prepare_v2(handle_.get(), StartOf(sql), static_cast<int>(sql.size()), &handle, &rest) != SQLITE_OK)
    Fail();
  Statement statement(*this, handle);
  if (handle == nullptr || rest != sql.end())
    throw Error::Invalid("sqlite_file.one_statement", "{subject}: give exactly one statement.", subject_);
  return statement;
}

void Database::Execute(const std::string& sql) {
  if (sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) Fail();
}

std::int64_t Database::Changes() const { return sqlite3_changes64(handle_.get()); }

bool Database::IsInTransaction() const { return sqlite3_get_autocommit(handle_.get()) == 0; }

std::string Database::CollationOf(const std::string& table, const std::string& column) const {
  const char* collation = nullptr;
  sqlite3_table_column_metadata(handle_.get(), nullptr, table.c_str(), column.c_str(), nullptr, &collation, nullptr,
                                nullptr, nullptr);
  return collation == nullptr ? "BINARY" : collation;
}

void Database::EnforceForeignKeys(bool enforces) {
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_ENABLE_FKEY, enforces ? 1 : 0, nullptr);
}

void Database::Fail() const {
  ThrowIfStopped(stop_);
  ErrorKind kind = ErrorKind::kFailed;
  switch (sqlite3_errcode(handle_.get())) {
    case SQLITE_ERROR: kind = ErrorKind::kInvalid; break;
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH: kind = ErrorKind::kBadValue; break;
    case SQLITE_BUSY:
    case SQLITE_LOCKED: kind = ErrorKind::kUnavailable; break;
    default: break;
  }
  const int cause = sqlite3_errcode(handle_.get()) == SQLITE_IOERR ? sqlite3_system_errno(handle_.get()) : 0;
  const std::string detail = cause == 0 ? "" : " (" + std::generic_category().message(cause) + ")";
  throw Error(kind,
              Message("sqlite_file.failed", "{subject}: {cause}.", subject_, sqlite3_errmsg(handle_.get()) + detail));
}

}  // namespace millrace::sqlite
