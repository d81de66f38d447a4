#include <algorithm>

#include "base/error.h"
#include "engine/functions.h"
#include "sdk/bad_rows.h"
#include "sql/duckdb_dialect.h"

namespace millrace::duck {
namespace {

// DuckDB only needs to know that a callback failed: the session keeps the exception.
constexpr const char* kFailed = "A source failed.";

struct ScanState {
  std::unique_ptr<Scan> scan;
  Schema columns;
  std::stop_token stop;
  std::optional<std::int64_t> limit;
  std::atomic<std::int64_t> row_count = 0;
  std::atomic<int> busy_readers = 0;
};

struct ReaderState {
  std::shared_ptr<ScanState> shared;  // DuckDB may free a scan before its readers.
  std::unique_ptr<Reader> reader;
  bool has_ended = false;
};

template <typename T>
void Delete(void* object) {
  delete static_cast<T*>(object);
}

template <typename Work>
bool InSource(ScanFunction& function, const Work& work) {
  return function.session.Guard([&] {
    try {
      work();
    } catch (Error& error) {
      error.InNode(function.reading.bad_rows->node());
      throw;
    }
  });
}

void Bind(duckdb_bind_info info) {
  const auto& function = *static_cast<ScanFunction*>(duckdb_bind_get_extra_info(info));
  const std::vector<std::string> names = duckdb_dialect::DistinctNames(function.schema);
  for (std::size_t i = 0; i < names.size(); ++i) {
    duckdb_bind_add_result_column(info, names[i].c_str(), ToLogical(function.schema[i].type).get());
  }
  const std::int64_t estimate =
      std::min(function.source.EstimateRowCount(), function.reading.limit.value_or(INT64_MAX));
  duckdb_bind_set_cardinality(info, std::max<std::int64_t>(estimate, 1), false);
}

void StartScan(duckdb_init_info info) {
  auto& function = *static_cast<ScanFunction*>(duckdb_init_get_extra_info(info));
  const bool started = InSource(function, [&] {
    const OnError on_error = function.reading.bad_rows->on_error();
    ScanRequest request{.limit = function.reading.limit,
                        .stop = function.session.statement_stop(),
                        .filter = function.narrowing.filter,
                        .bad_values_are_null = on_error == OnError::kSetNull};
    // A rejected row would count towards the source's limit, and not towards the statement's.
    if (!request.limit && on_error != OnError::kReject) request.limit = function.narrowing.limit;
    for (idx_t i = 0; i < duckdb_init_get_column_count(info); ++i)
      request.columns.push_back(duckdb_init_get_column_index(info, i));
    auto state = std::make_shared<ScanState>();
    state->columns = Pick(function.schema, request.columns);
    state->stop = request.stop;
    state->limit = request.limit;
    state->scan = function.source.StartScan(request);
    duckdb_init_set_max_threads(info, request.limit ? 1 : state->scan->MostReaders());
    duckdb_init_set_init_data(info, new std::shared_ptr(std::move(state)), Delete<std::shared_ptr<ScanState>>);
  });
  if (!started) duckdb_init_set_error(info, kFailed);
}

void StartReader(duckdb_init_info info) { duckdb_init_set_init_data(info, new ReaderState, Delete<ReaderState>); }

// Returns the count of rows that stay.
std::size_t DropRejected(BadRows& bad_rows, const Schema& schema, const Batch& batch, duckdb_data_chunk chunk) {
  const std::unique_ptr<_duckdb_selection_vector, void (*)(duckdb_selection_vector)> selection(
      duckdb_create_selection_vector(batch.row_count), duckdb_destroy_selection_vector);
  sel_t* const kept = duckdb_selection_vector_get_data_ptr(selection.get());
  std::size_t count = 0;
  auto next = batch.faults.begin();
  for (std::size_t row = 0; row < batch.row_count; ++row) {
    const auto first = next;
    while (next != batch.faults.end() && next->row == row) ++next;
    if (first == next || bad_rows.Meet(schema, batch, {first, next})) kept[count++] = row;
  }
  if (count == 0 || count == batch.row_count) return count;
  for (std::size_t i = 0; i < schema.size(); ++i)
    duckdb_slice_vector(duckdb_data_chunk_get_vector(chunk, i), selection.get(), count);
  return count;
}

std::size_t ReadChunk(ScanFunction& function, ReaderState& state, duckdb_data_chunk chunk) {
  ScanState& scan = *state.shared;
  ThrowIfStopped(scan.stop);
  if (!state.reader) {
    ++scan.busy_readers;
    state.reader = scan.scan->NewReader();
  }
  Batch batch;
  batch.columns.reserve(scan.columns.size());
  for (std::size_t i = 0; i < scan.columns.size(); ++i) {
    batch.columns.push_back(ViewOf(duckdb_data_chunk_get_vector(chunk, i), scan.columns[i].type));
  }
  const auto capacity = std::min<std::size_t>(duckdb_vector_size(), scan.limit.value_or(INT64_MAX) - scan.row_count);
  const Micros start = Now();
  const std::size_t count = capacity == 0 ? 0 : state.reader->Read(batch, capacity);
  function.meter.Add(function.reading.bad_rows->node(), {static_cast<std::int64_t>(count), Now() - start});

  scan.row_count += static_cast<std::int64_t>(count);
  function.meter.read += static_cast<std::int64_t>(count);
  if (count == 0) {
    state.has_ended = true;
    state.reader.reset();
    if (--scan.busy_readers == 0 && (function.reading.limit || scan.row_count < scan.limit.value_or(INT64_MAX))) {
      function.complete_row_count = scan.row_count.load();
      function.was_filtered = !function.narrowing.filter.IsAlways();
    }
  }
  batch.row_count = count;
  return batch.faults.empty() ? count : DropRejected(*function.reading.bad_rows, scan.columns, batch, chunk);
}

void Read(duckdb_function_info info, duckdb_data_chunk chunk) {
  auto& function = *static_cast<ScanFunction*>(duckdb_function_get_extra_info(info));
  auto& state = *static_cast<ReaderState*>(duckdb_function_get_local_init_data(info));
  if (state.has_ended) return;
  if (!state.shared) state.shared = *static_cast<std::shared_ptr<ScanState>*>(duckdb_function_get_init_data(info));
  const bool succeeded = InSource(function, [&] {
    // A chunk with no rows would end the scan.
    std::size_t count = 0;
    while ((count = ReadChunk(function, state, chunk)) == 0 && !state.has_ended) duckdb_data_chunk_reset(chunk);
    duckdb_data_chunk_set_size(chunk, count);
  });
  if (!succeeded) duckdb_function_set_error(info, kFailed);
}

}  // namespace

void ScanFunction::Register(const std::string& name) {
  const Handle<duckdb_table_function, duckdb_destroy_table_function> function(duckdb_create_table_function());
  duckdb_table_function_set_name(function.get(), name.c_str());
  duckdb_table_function_set_extra_info(function.get(), this, nullptr);
  duckdb_table_function_set_bind(function.get(), Bind);
  duckdb_table_function_set_init(function.get(), StartScan);
  duckdb_table_function_set_local_init(function.get(), StartReader);
  duckdb_table_function_set_function(function.get(), Read);
  duckdb_table_function_supports_projection_pushdown(function.get(), true);
  if (duckdb_register_table_function(session.connection(), function.get()) != DuckDBSuccess) {
    throw Error(ErrorKind::kFailed, "The engine refused the function '{}'.", name);
  }
}

}  // namespace millrace::duck
