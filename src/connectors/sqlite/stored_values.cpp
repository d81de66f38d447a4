#include "connectors/sqlite/stored_values.h"

#include <bit>
#include <cmath>

#include "base/spelling.h"
#include "base/text.h"

namespace millrace::sqlite {
namespace {

// A column with a numeric affinity turns text that looks like a number into one.
bool StaysAsItIs(std::string_view text, Affinity affinity) {
  if (affinity == Affinity::kNone || affinity == Affinity::kText || !ScanNumber(text)) return true;
  const auto whole = ParseDecimal(text, kShortDigits, 0);
  const auto real = ParseDouble(text);
  return whole ? std::to_string(static_cast<std::int64_t>(*whole)) == text : real && fmt::to_string(*real) == text;
}

}  // namespace

void StoredValues::AddReal(double value) { cells_.push_back({Storage::kReal, 0, std::bit_cast<std::int64_t>(value)}); }

std::string_view StoredValues::AddBytes(Storage storage, std::size_t start) {
  cells_.push_back({storage, static_cast<std::uint32_t>(texts_.size() - start), static_cast<std::int64_t>(start)});
  return std::string_view(texts_).substr(start);
}

// Does what AddNumber would, for a decimal that a double is sure to hold. Returns false for any other.
bool StoredValues::AddShortDecimal(Int128 digits, int scale) {
  if (scale > kExactDigits || digits <= -kExactLimit || digits >= kExactLimit) return false;
  const auto value = static_cast<std::int64_t>(digits);
  const auto unit = static_cast<std::int64_t>(PowerOfTen(scale));
  value % unit == 0 ? AddInteger(value / unit) : AddReal(static_cast<double>(value) / static_cast<double>(unit));
  return true;
}

// Adds a number as such if it reads back the same, and otherwise as text. Returns false if the column would round that.
bool StoredValues::AddNumber(std::string_view text, Affinity affinity) {
  const auto number = ScanNumber(text);
  const auto whole = ParseDecimal(text, kIntegerDigits, 0);
  const auto real = ParseDouble(text);
  if (whole && *whole >= INT64_MIN && *whole <= INT64_MAX) {
    AddInteger(static_cast<std::int64_t>(*whole));
  } else if (real &&
             (number ? ScanNumber(fmt::to_string(*real)).value_or(NumberText{}).significand() == number->significand()
                     : std::isinf(*real))) {
    AddReal(*real);
  } else {
    texts_ += text;
    AddBytes(Storage::kText, texts_.size() - text.size());
    return affinity == Affinity::kNone || !number;
  }
  return true;
}

bool StoredValues::Add(const Vector& values, std::size_t row, Affinity affinity) {
  if (values.IsNull(row)) {
    cells_.emplace_back();
    return true;
  }
  const std::size_t start = texts_.size();
  switch (values.type().kind) {
    case Kind::kInteger: AddInteger(values.Get<std::int64_t>(row)); return true;
    case Kind::kBoolean: AddInteger(values.Get<bool>(row) ? 1 : 0); return true;
    case Kind::kDouble: AddReal(values.Get<double>(row)); return !std::isnan(values.Get<double>(row));
    case Kind::kDecimal:
      if (AddShortDecimal(values.Exact(row), values.type().scale)) return true;
      [[fallthrough]];
    case Kind::kNumeric: return AddNumber(TextOf(values, row), affinity);
    case Kind::kBinary:
      texts_ += values.Text(row);
      AddBytes(Storage::kBlob, start);
      return true;
    default: AppendText(values, row, texts_); return StaysAsItIs(AddBytes(Storage::kText, start), affinity);
  }
}

void StoredValues::Bind(Statement& statement, std::size_t first, std::size_t count) const {
  for (std::size_t i = 0; i < count; ++i) {
    const Cell& cell = cells_[first + i];
    const auto index = static_cast<int>(i + 1);
    switch (cell.storage) {
      case Storage::kInteger: statement.Bind(index, cell.bits); break;
      case Storage::kReal: statement.BindReal(index, std::bit_cast<double>(cell.bits)); break;
      case Storage::kText: statement.LendText(index, {texts_.data() + cell.bits, cell.size}); break;
      case Storage::kBlob: statement.LendBlob(index, {texts_.data() + cell.bits, cell.size}); break;
      case Storage::kNull: statement.BindNull(index);
    }
  }
}

void StoredValues::Clear() {
  cells_.clear();
  texts_.clear();
}

}  // namespace millrace::sqlite
