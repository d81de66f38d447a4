#include <algorithm>

#include "base/error.h"
#include "base/spelling.h"
#include "base/text.h"
#include "engine/functions.h"
#include "sdk/table_fit.h"

namespace millrace::duck {
namespace {

using ScalarFunction = Handle<duckdb_scalar_function, duckdb_destroy_scalar_function>;

struct Converter {
  Session& session;
  Expr expr;
  const TimeZone& zone;
};

void HandleBadValue(Conversion& conversion, duckdb_data_chunk input, const Vector& in, Vector& out, std::size_t row) {
  const auto reason = [&] { return DoesNotConvert(TextOf(in, row), out.type()); };
  if (conversion.on_error == OnError::kSetNull) {
    out.SetNull(row);
    if (conversion.null_count++ == 0) conversion.first_reason = reason();
    return;
  }
  std::string message =
      (conversion.column.empty() ? "" : fmt::format("Column {}: ", Excerpt(conversion.column))) + reason();
  if (conversion.numbers_rows) {
    const Vector numbers = ViewOf(duckdb_data_chunk_get_vector(input, 1), {Kind::kInteger});
    message = BadValue(conversion.column, numbers.Get<std::int64_t>(row), reason());
  }
  throw Error(Error(ErrorKind::kBadValue, message).InNode(conversion.node).About(conversion.setting));
}

void ConvertChunk(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  const auto& [session, expr, zone] = *static_cast<Converter*>(duckdb_scalar_function_get_extra_info(info));
  const bool converted = session.Guard([&] {
    const idx_t count = duckdb_data_chunk_get_size(input);
    if (std::uint64_t* validity = duckdb_vector_get_validity(output))
      std::fill_n(validity, (count + 63) / 64, UINT64_MAX);
    const Vector in = ViewOf(duckdb_data_chunk_get_vector(input, 0), expr->arguments[0].type());
    Vector out = ViewOf(output, expr.type());
    for (idx_t row = 0; row < count; ++row) {
      if (!ConvertInto(in, row, out, row, zone)) HandleBadValue(*expr->conversion, input, in, out, row);
    }
  });
  if (!converted) duckdb_scalar_function_set_error(info, "A conversion failed.");
}

void Tally(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  const Vector in = ViewOf(duckdb_data_chunk_get_vector(input, 0), {Kind::kBoolean});
  const std::span out(static_cast<bool*>(duckdb_vector_get_data(output)), duckdb_data_chunk_get_size(input));
  for (std::size_t row = 0; row < out.size(); ++row) out[row] = !in.IsNull(row) && in.Get<bool>(row);
  *static_cast<std::atomic<std::int64_t>*>(duckdb_scalar_function_get_extra_info(info)) +=
      std::ranges::count(out, true);
}

// Volatile, so that DuckDB calls it once per row and never ahead of time.
void Register(Session& session, const ScalarFunction& function, const std::string& name, const Type& result,
              duckdb_scalar_function_t body) {
  duckdb_scalar_function_set_name(function.get(), name.c_str());
  duckdb_scalar_function_set_return_type(function.get(), ToLogical(result).get());
  duckdb_scalar_function_set_function(function.get(), body);
  duckdb_scalar_function_set_special_handling(function.get());
  duckdb_scalar_function_set_volatile(function.get());
  if (duckdb_register_scalar_function(session.connection(), function.get()) != DuckDBSuccess) {
    throw Error(ErrorKind::kFailed, "The engine refused the function '{}'.", name);
  }
}

}  // namespace

void RegisterConversion(Session& session, const std::string& name, const Expr& conversion, const TimeZone& zone) {
  const ScalarFunction function(duckdb_create_scalar_function());
  duckdb_scalar_function_add_parameter(function.get(), ToLogical(conversion->arguments[0].type()).get());
  if (conversion->conversion->numbers_rows)
    duckdb_scalar_function_add_parameter(function.get(), ToLogical({Kind::kInteger}).get());
  duckdb_scalar_function_set_extra_info(function.get(), new Converter{session, conversion, zone},
                                        [](void* converter) { delete static_cast<Converter*>(converter); });
  Register(session, function, name, conversion.type(), ConvertChunk);
}

void RegisterTally(Session& session, const std::string& name, std::atomic<std::int64_t>& count) {
  const ScalarFunction function(duckdb_create_scalar_function());
  duckdb_scalar_function_add_parameter(function.get(), ToLogical({Kind::kBoolean}).get());
  duckdb_scalar_function_set_extra_info(function.get(), &count, nullptr);
  Register(session, function, name, {Kind::kBoolean}, Tally);
}

}  // namespace millrace::duck
