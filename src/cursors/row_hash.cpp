#include "cursors/row_hash.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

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

std::int64_t TextCode(std::string_view text) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t hash = MixIn(0, std::ssize(text));
  for (std::size_t start = 0; start < text.size(); start += sizeof hash) {
    std::int64_t word = 0;
    std::memcpy(&word, &text[start], std::min(sizeof word, text.size() - start));
    hash = MixIn(hash, word);
  }
  return std::bit_cast<std::int64_t>(hash);
}

std::int64_t OwnCode(const Vector& values, std::size_t row) {
  switch (values.type().kind) {
    case Kind::kInteger: return static_cast<std::int64_t>(values.Exact(row));
    case Kind::kDate: return static_cast<std::int64_t>(Int128{values.Get<Days>(row)} * kMicrosPerDay);
    case Kind::kTimestamp:
    case Kind::kTimestampTz: return values.Get<Micros>(row);
    case Kind::kText: return TextCode(values.Text(row));
    default: break;
  }
  thread_local std::string text;
  text.clear();
  AppendCanonical(values, row, text);
  if (!values.type().IsNumber()) return TextCode(text);
  const auto whole = text.empty() ? Int128{0} : ParseDecimal(text, kIntegerDigits, 0);
  return whole && *whole >= INT64_MIN && *whole <= INT64_MAX ? static_cast<std::int64_t>(*whole) : TextCode(text);
}

}  // namespace

// The finalizer of SplitMix64.
std::uint64_t MixIn(std::uint64_t hash, std::int64_t code) {
  hash += std::bit_cast<std::uint64_t>(code) + 0x9E3779B97F4A7C15;
  hash = (hash ^ (hash >> 30)) * 0xBF58476D1CE4E5B9;
  hash = (hash ^ (hash >> 27)) * 0x94D049BB133111EB;
  return hash ^ (hash >> 31);
}

std::int64_t ValueCode(const Vector& values, std::size_t row, const Type& before) {
  constexpr std::int64_t kNullCode = INT64_MIN + 0x6E756C6C;
  if (values.IsNull(row)) return kNullCode;
  const Type& type = values.type();
  if (type.kind == before.kind || before.kind == Kind::kNull || (type.IsNumber() && before.IsNumber()))
    return OwnCode(values, row);
  Vector narrow(before, 1);
  return ConvertInto(values, row, narrow, 0, {}) ? OwnCode(narrow, 0) : OwnCode(values, row);
}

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
