#include "cursors/row_hash.h"

#include <fmt/format.h>

#include "base/convert.h"
#include "base/digest.h"
#include "base/spelling.h"

namespace millrace::cursors {
namespace {

void AppendCanonical(const Vector& values, std::size_t row, std::string& out) {
  const std::size_t start = out.size();
  AppendText(values, row, out);
  const auto number = values.type().IsNumber() ? ScanNumber(std::string_view(out).substr(start)) : std::nullopt;
  if (!number) return;
  const auto [digits, power] = number->significand();
  const bool is_negative = number->sign == '-';
  out.resize(start);
  if (!digits.empty()) fmt::format_to(std::back_inserter(out), "{}{}e{}", is_negative ? "-" : "", digits, power);
}

}  // namespace

std::uint64_t RowHash(const Batch& batch, std::size_t first, const Schema& basis, std::size_t row) {
  thread_local std::string bytes;
  bytes.clear();
  for (std::size_t i = 0; i < basis.size(); ++i) {
    const Vector& values = batch.columns[first + i];
    const Type& before = basis[i].type;
    const std::size_t start = bytes.size();
    if (values.IsNull(row)) {
      bytes += '|';
      continue;
    }
    const bool is_alike = values.type().kind == before.kind || (values.type().IsNumber() && before.IsNumber());
    std::optional<Vector> narrow;
    if (!is_alike && ConvertInto(values, row, narrow.emplace(before, 1), 0, {})) {
      AppendCanonical(*narrow, 0, bytes);
    } else {
      AppendCanonical(values, row, bytes);
    }
    fmt::format_to(std::back_inserter(bytes), ":{};", bytes.size() - start);
  }
  return ShortDigest(bytes);
}

}  // namespace millrace::cursors
