#include "engine/session.h"

#include <chrono>
#include <thread>

#include "base/error.h"
#include "base/text.h"
#include "sdk/evaluator.h"

namespace millrace::duck {
namespace {

// DuckDB's message without its class, or the excerpt of SQL that the user never wrote.
Message Reword(const char* message) {
  if (message == nullptr) return Message("engine.failed", "The engine failed.");
  std::string_view text = message;
  if (const std::size_t label = text.substr(0, 40).find(" Error: "); label != std::string_view::npos)
    text.remove_prefix(label + 8);
  for (const char* noise :
       {"\n\nLINE ", "\nLINE ", "\n\tCandidate functions", "\n\nPossible solutions", "\n\nStack Trace"}) {
    text = text.substr(0, text.find(noise));
  }
  std::string line;
  for (const char c : Trim(text)) line += c == '\n' ? ' ' : c;
  if (line.ends_with('!')) line.pop_back();
  return Message::Verbatim(Printable(line) + (line.ends_with('.') || line.ends_with('?') ? "" : "."));
}

}  // namespace

std::string DuckDbText(const Error& error) {
  return error.message().code() == "external" ? error.message().English() : "";
}

Session::Session(const std::vector<std::pair<std::string, std::string>>& options, std::stop_token stop)
    : stop_(std::move(stop)) {
  Handle<duckdb_config, duckdb_destroy_config> config;
  duckdb_create_config(config.address());
  for (const auto& [name, value] : options) {
    if (duckdb_set_config(config.get(), name.c_str(), value.c_str()) != DuckDBSuccess) {
      throw Error::Invalid("engine.bad_option", "The engine does not take {value} for '{option}'.", Excerpt(value),
                           name);
    }
  }
  char* failure = nullptr;
  if (duckdb_open_ext(nullptr, database_.address(), config.get(), &failure) != DuckDBSuccess ||
      duckdb_connect(database_.get(), connection_.address()) != DuckDBSuccess) {
    throw Error::Failed("engine.cannot_start", "The engine cannot start: {cause}", Reword(TakeText(failure).c_str()));
  }
  on_stop_.emplace(stop_, [this] { Interrupt(); });
}

Session::Session(const Session& parent, std::stop_token stop) : stop_(std::move(stop)) {
  if (duckdb_connect(parent.database_.get(), connection_.address()) != DuckDBSuccess)
    throw Error::Failed("engine.no_connection", "The engine refused another connection.");
  on_stop_.emplace(stop_, [this] { Interrupt(); });
}

void Session::Interrupt() {
  std::unique_lock lock(mutex_);
  const std::stop_source statement = statement_stop_;
  lock.unlock();
  duckdb_interrupt(connection_.get());
  statement.request_stop();
}

std::stop_token Session::statement_stop() {
  const std::scoped_lock lock(mutex_);
  return statement_stop_.get_token();
}

bool Session::Guard(const std::function<void()>& work) noexcept {
  try {
    work();
    return true;
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (!callback_failure_) callback_failure_ = std::current_exception();
  }
  Interrupt();
  return false;
}

void Session::BeginStatement() {
  {
    const std::scoped_lock lock(mutex_);
    statement_stop_ = std::stop_source();
    callback_failure_ = nullptr;
  }
  ThrowIfStopped(stop_);
}

Prepared Session::Prepare(const std::string& sql) {
  BeginStatement();
  Prepared statement;
  if (duckdb_prepare(connection_.get(), sql.c_str(), statement.address()) != DuckDBSuccess) {
    ThrowIfStopped(stop_);
    throw Error(ErrorKind::kInvalid, Reword(duckdb_prepare_error(statement.get())));
  }
  return statement;
}

// `message` is null if DuckDB has found nothing wrong.
void Session::ThrowIfFailed(const char* message) {
  ThrowIfStopped(stop_);
  {
    const std::scoped_lock lock(mutex_);
    if (callback_failure_) std::rethrow_exception(callback_failure_);
  }
  if (message == nullptr) return;
  const std::string_view text = message;
  const std::string_view kind = text.substr(0, text.find(" Error: "));
  if (kind == "Out of Memory") {
    throw Error::Failed("engine.out_of_memory",
                        "Out of memory: {cause} Raise 'memory_limit' or lower 'threads' in millrace.yaml.",
                        Reword(message));
  }
  const bool is_of_value = IsOneOf(kind, {"Conversion", "Out of Range", "Invalid Input"});
  throw EvaluationError(is_of_value ? ErrorKind::kBadValue : ErrorKind::kFailed, Reword(message));
}

// DuckDB's own wait spins while other threads have all of the work, and so takes a core from them.
Result Session::Run(const std::string& sql, decltype(&duckdb_pending_prepared) begin) {
  constexpr int kSpinsBeforeSleeping = 2000;
  const Prepared statement = Prepare(sql);
  Handle<duckdb_pending_result, duckdb_destroy_pending> pending;
  begin(statement.get(), pending.address());
  duckdb_pending_state state = DUCKDB_PENDING_RESULT_NOT_READY;
  for (int spins = 0; !duckdb_pending_execution_is_finished(state);) {
    state = duckdb_pending_execute_task(pending.get());
    spins = state == DUCKDB_PENDING_NO_TASKS_AVAILABLE ? spins + 1 : 0;
    if (spins > kSpinsBeforeSleeping) std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  if (state == DUCKDB_PENDING_ERROR) ThrowIfFailed(duckdb_pending_error(pending.get()));
  Result result;
  duckdb_execute_pending(pending.get(), result.address());
  ThrowIfFailed(duckdb_result_error(result.address()));
  return result;
}

std::vector<RawColumn> Session::Describe(const std::string& sql) {
  const Prepared statement = Prepare(sql);
  std::vector<RawColumn> columns(duckdb_prepared_statement_column_count(statement.get()));
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i] = {TakeText(duckdb_prepared_statement_column_name(statement.get(), i)),
                  LogicalType(duckdb_prepared_statement_column_logical_type(statement.get(), i))};
  }
  return columns;
}

std::int64_t Session::Execute(const std::string& sql) {
  Result result = Run(sql, duckdb_pending_prepared);
  return static_cast<std::int64_t>(duckdb_rows_changed(result.address()));
}

std::vector<std::string> Session::Texts(const std::string& sql) {
  std::vector<std::string> texts;
  Result result = Start(sql);
  for (Chunk chunk = Fetch(result); chunk.get() != nullptr; chunk = Fetch(result)) {
    const Vector column = ViewOf(duckdb_data_chunk_get_vector(chunk.get(), 0), {});
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(chunk.get()); ++row) {
      texts.emplace_back(column.IsNull(row) ? "" : column.Text(row));
    }
  }
  return texts;
}

std::string Session::Call(const std::string& function, const std::string& argument) {
  Prepared& statement = calls_[function];
  // DuckDB would bind the statement again for each call if the parameter itself were the argument.
  if (statement.get() == nullptr)
    statement = Prepare("SELECT " + function + "(t) FROM (SELECT unnest([$1::VARCHAR]) t)");
  BeginStatement();
  if (duckdb_bind_varchar_length(statement.get(), 1, argument.data(), argument.size()) != DuckDBSuccess)
    throw Error::Invalid("user_sql.not_utf8", "The SQL is not valid UTF-8.");
  Result result;
  duckdb_execute_prepared(statement.get(), result.address());
  ThrowIfFailed(duckdb_result_error(result.address()));
  const Chunk chunk = Fetch(result);
  return std::string(ViewOf(duckdb_data_chunk_get_vector(chunk.get(), 0), {}).Text(0));
}

Result Session::Start(const std::string& sql) { return Run(sql, duckdb_pending_prepared_streaming); }

Chunk Session::Fetch(Result& result) {
  Chunk chunk(duckdb_fetch_chunk(result.get()));
  ThrowIfFailed(duckdb_result_error(result.address()));  // A failure looks just like the end.
  return chunk;
}

void Session::Abandon() noexcept {
  Interrupt();
  // Only the next statement makes DuckDB wait for this one's threads and free its readers.
  duckdb_query(connection_.get(), "SELECT 1", nullptr);
}

}  // namespace millrace::duck
