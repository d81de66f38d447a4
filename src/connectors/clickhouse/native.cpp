#include "connectors/clickhouse/native.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

#include "base/error.h"
#include "base/ordinals.h"
#include "base/spelling.h"
#include "base/text.h"

namespace millrace::clickhouse {
namespace {

using Rows = std::span<const std::size_t>;

constexpr std::size_t kMostLengthBytes = 10;

// Returns the end of what it has written.
char* WriteLength(std::size_t length, char* out) {
  for (; length >= 0x80; length >>= 7) *out++ = static_cast<char>((length & 0x7F) | 0x80);
  *out = static_cast<char>(length);
  return out + 1;
}

void PutLength(std::size_t length, std::string& out) {
  std::array<char, kMostLengthBytes> bytes{};
  out.append(bytes.data(), WriteLength(length, bytes.data()));
}

void PutString(std::string_view text, std::string& out) {
  PutLength(text.size(), out);
  out += text;
}

// Writes one column of a block. A list's elements follow as a column of their own.
class ColumnWriter {
 public:
  ColumnWriter(const std::string& name, std::string& out) : name_(name), out_(out) {}

  void Put(const Wire& wire, const Vector& values, Rows rows) {
    const auto is_null = [&](std::size_t row) { return values.IsNull(row); };
    has_nulls_ = std::ranges::any_of(rows, is_null);
    if (has_nulls_ && !wire.is_nullable) Refuse("NULL");
    char* const marks = Extend(wire.is_nullable ? rows.size() : 0);
    if (has_nulls_)
      std::ranges::transform(rows, marks, [&](std::size_t row) { return static_cast<char>(is_null(row)); });
    switch (wire.form) {
      case Wire::Form::kNumber: return PutExact(wire, values, rows);
      case Wire::Form::kFloat: return PutFloats(wire, values, rows);
      case Wire::Form::kUuid:
        return PutEach(wire, values, rows, [&](std::size_t row) { return Swapped(values.Uuid(row)); });
      case Wire::Form::kDays:
        return PutEach(wire, values, rows, [&](std::size_t row) { return values.Get<Days>(row); });
      case Wire::Form::kTicks: return PutTicks(wire, values, rows);
      case Wire::Form::kText: return PutTexts(wire, values, rows);
      case Wire::Form::kArray: return PutLists(wire, values, rows);
      case Wire::Form::kNothing: Extend(rows.size());
    }
  }

 private:
  [[noreturn]] void Refuse(const std::string& value) const {
    throw Error::BadValue("clickhouse.value_unfit",
                          "Column {column} has no place for {value}: it is out of range, or holds a NULL.",
                          Excerpt(name_), value);
  }

  // Adds so many zeros, and gives the first.
  char* Extend(std::size_t size) {
    out_.append(size, '\0');
    return out_.data() + out_.size() - size;
  }

  // `value_of` gives a number of at least `Bytes` bytes, of which the low ones come first.
  template <std::size_t Bytes, typename ValueOf>
  void PutSized(const Vector& values, Rows rows, const ValueOf& value_of) {
    char* place = Extend(rows.size() * Bytes);
    const bool has_nulls = has_nulls_;
    for (const std::size_t row : rows) {
      if (!has_nulls || !values.IsNull(row)) {
        const auto value = static_cast<Int128>(value_of(row));
        std::memcpy(place, &value, Bytes);
      }
      place += Bytes;
    }
  }

  template <typename ValueOf>
  void PutEach(const Wire& wire, const Vector& values, Rows rows, const ValueOf& value_of) {
    switch (wire.bytes) {
      case 1: return PutSized<1>(values, rows, value_of);
      case 2: return PutSized<2>(values, rows, value_of);
      case 4: return PutSized<4>(values, rows, value_of);
      case 8: return PutSized<8>(values, rows, value_of);
      default: return PutSized<sizeof(Int128)>(values, rows, value_of);
    }
  }

  void PutExact(const Wire& wire, const Vector& values, Rows rows) {
    if (values.type().kind == Kind::kBoolean)
      return PutEach(wire, values, rows, [&](std::size_t row) { return values.Get<bool>(row) ? 1 : 0; });
    if (wire.is_signed && values.type().kind == Kind::kInteger)
      return PutEach(wire, values, rows, [&](std::size_t row) { return values.Get<std::int64_t>(row); });
    PutEach(wire, values, rows, [&](std::size_t row) {
      const Int128 number = values.Exact(row);
      // The range of a UInt64 is that of no type of ours.
      if (!wire.is_signed && (number >> 64) != 0) Refuse(Excerpt(TextOf(values, row)));
      return number;
    });
  }

  void PutFloats(const Wire& wire, const Vector& values, Rows rows) {
    if (wire.bytes == 8)
      return PutSized<8>(values, rows, [&](std::size_t row) { return values.Get<std::uint64_t>(row); });
    PutSized<4>(values, rows, [&](std::size_t row) {
      const auto value = values.Get<double>(row);
      return std::bit_cast<std::uint32_t>(NarrowDouble(value).value_or(static_cast<float>(value)));
    });
  }

  void PutTicks(const Wire& wire, const Vector& values, Rows rows) {
    if (values.type().kind == Kind::kText)
      return PutEach(wire, values, rows,
                     [&](std::size_t row) { return ParseTicks(values.Text(row), wire.digits).value_or(0); });
    if (wire.digits == 6) return PutEach(wire, values, rows, [&](std::size_t row) { return values.Get<Micros>(row); });
    const auto per_second = static_cast<std::int64_t>(PowerOfTen(wire.digits));
    const std::int64_t factor = std::max<std::int64_t>(per_second / kMicrosPerSecond, 1);
    const std::int64_t divisor = std::max<std::int64_t>(kMicrosPerSecond / per_second, 1);
    PutEach(wire, values, rows, [&](std::size_t row) { return values.Get<Micros>(row) / divisor * factor; });
  }

  void PutTexts(const Wire& wire, const Vector& values, Rows rows) {
    const bool is_text = IsHeldAsText(values.type());
    if (is_text && wire.bytes == 0) return PutStrings(values, rows);
    std::string spelled;
    for (const std::size_t row : rows) {
      std::string_view text;
      if (!values.IsNull(row)) text = is_text ? values.Text(row) : std::string_view(spelled = TextOf(values, row));
      if (wire.bytes == 0) {
        PutString(text, out_);
      } else {
        text.copy(Extend(wire.bytes), wire.bytes);
      }
    }
  }

  // Makes room for all texts at once.
  void PutStrings(const Vector& values, Rows rows) {
    const auto text_at = [&](std::size_t row) { return values.IsNull(row) ? std::string_view("") : values.Text(row); };
    std::size_t size = 0;
    for (const std::size_t row : rows) {
      const std::size_t length = text_at(row).size();
      size += length + (length < 0x80 ? 1 : kMostLengthBytes);
    }
    char* place = Extend(size);
    for (const std::size_t row : rows) {
      const std::string_view text = text_at(row);
      place = std::ranges::copy(text, WriteLength(text.size(), place)).out;
    }
    out_.resize(place - out_.data());
  }

  void PutLists(const Wire& wire, const Vector& values, Rows rows) {
    std::vector<std::size_t> elements;
    PutSized<8>(values, rows, [&](std::size_t row) {
      const auto list = values.Get<Elements>(row);
      for (std::size_t i = 0; i < list.count; ++i) elements.push_back(list.first + i);
      return elements.size();
    });
    Put(wire.element[0], values.child(), elements);
  }

  const std::string& name_;
  std::string& out_;
  bool has_nulls_ = false;  // True if the values that are being written have a NULL.
};

}  // namespace

void EncodeBlock(const std::vector<Wire>& wires, const Schema& names, const Batch& batch, std::string& out) {
  if (batch.row_count == 0) return;
  const std::vector<std::size_t> rows = OrdinalsFrom(0, batch.row_count);
  PutLength(wires.size(), out);
  PutLength(rows.size(), out);
  for (std::size_t i = 0; i < wires.size(); ++i) {
    PutString(names[i].name, out);
    PutString(wires[i].type, out);
    ColumnWriter(names[i].name, out).Put(wires[i], batch.columns[i], rows);
  }
}

}  // namespace millrace::clickhouse
