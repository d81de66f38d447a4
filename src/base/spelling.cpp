#include "base/spelling.h"

#include <array>
#include <cmath>

#include "base/calendar.h"
#include "base/json_text.h"
#include "base/sparse.h"
#include "base/text.h"
#include "base/text_tail.h"

namespace millrace {
namespace {

void AppendList(const Vector& lists, std::size_t row, TextTail& out) {
  const auto elements = lists.Get<Elements>(row);
  out.Put('[');
  for (std::size_t i = 0; i < elements.count; ++i) {
    if (i > 0) out.Put(',');
    AppendJson(lists.child(), elements.first + i, out);
  }
  out.Put(']');
}

void AppendStruct(const Vector& structs, std::size_t row, TextTail& out) {
  out.Put('{');
  const std::size_t inside = out.size();
  const std::size_t count = CountOwnFields(structs.type());
  const bool is_sparse = count < structs.type().names.size();
  for (std::size_t i = 0; i < count; ++i) {
    if (is_sparse && !HasKey(structs, i, row)) continue;
    if (out.size() > inside) out.Put(',');
    AppendJsonString(structs.type().names[i], out);
    out.Put(':');
    AppendJson(structs.child(i), row, out);
  }
  out.Put('}');
}

char* WriteUuid(Uint128 uuid, char* out) {
  for (int digit = 0; digit < 32; ++digit, uuid <<= 4) {
    if (digit >= 8 && digit <= 20 && digit % 4 == 0) *out++ = '-';
    *out++ = std::string_view("0123456789abcdef")[static_cast<std::size_t>(uuid >> 124)];
  }
  return out;
}

// Writes a value whose spelling has at most kLongestSpelling bytes. Gives null for any other kind.
inline char* WriteShort(const Vector& values, std::size_t row, char* out) {
  switch (values.type().kind) {
    case Kind::kInteger:
    case Kind::kDecimal: return WriteDecimal(values.Exact(row), values.type().scale, out);
    case Kind::kDouble: return WriteDouble(values.Get<double>(row), out);
    case Kind::kDate: return WriteDate(values.Get<Days>(row), out);
    case Kind::kTime: return WriteTime(values.Get<Micros>(row), out);
    case Kind::kTimestamp: return WriteTimestamp(values.Get<Micros>(row), ' ', "", out);
    case Kind::kTimestampTz: return WriteTimestamp(values.Get<Micros>(row), ' ', "+00:00", out);
    case Kind::kUuid: return WriteUuid(values.Uuid(row), out);
    case Kind::kBoolean: {
      const std::size_t is_true = values.Get<bool>(row) ? 1 : 0;
      std::string_view("falsetrue ").copy(out, 5, 5 * is_true);
      return out + 5 - is_true;
    }
    default: return nullptr;
  }
}

// Whether the value's text is JSON as it stands.
bool IsBareInJson(const Vector& values, std::size_t row) {
  const Type& type = values.type();
  if (type.kind == Kind::kDouble) return std::isfinite(values.Get<double>(row));
  if (type.kind == Kind::kNumeric) return !ParseNonFinite(values.Text(row));
  return type.IsExactNumber() || type.IsNested() || type.kind == Kind::kBoolean;
}

}  // namespace

void AppendUuid(Uint128 uuid, std::string& out) {
  std::array<char, kLongestSpelling> text{};
  out.append(text.data(), WriteUuid(uuid, text.data()) - text.data());
}

void AppendText(const Vector& values, std::size_t row, TextTail& out) {
  if (char* const end = WriteShort(values, row, out.Room(kLongestSpelling))) return out.Keep(end);
  switch (values.type().kind) {
    case Kind::kBinary: return out.Put(Base64(values.Text(row)));
    case Kind::kList: return AppendList(values, row, out);
    case Kind::kStruct: return AppendStruct(values, row, out);
    default: out.Put(values.Text(row));
  }
}

void AppendText(const Vector& values, std::size_t row, std::string& out) {
  std::array<char, kLongestSpelling> text{};
  if (const char* const end = WriteShort(values, row, text.data())) {
    out.append(text.data(), end - text.data());
  } else {
    TextTail tail(out);
    AppendText(values, row, tail);
  }
}

std::string TextOf(const Vector& values, std::size_t row) {
  std::string text;
  AppendText(values, row, text);
  return text;
}

void AppendJson(const Vector& values, std::size_t row, TextTail& out) {
  const Kind kind = values.type().kind;
  if (values.IsNull(row)) return out.Put("null");
  if (kind == Kind::kText) return AppendJsonString(values.Text(row), out);
  if (IsBareInJson(values, row)) return AppendText(values, row, out);
  if (kind == Kind::kJson) {
    std::string compact;
    AppendCompactJson(values.Text(row), compact);
    return out.Put(compact);
  }
  out.Put('"');
  if (kind == Kind::kTimestamp || kind == Kind::kTimestampTz) {
    const std::string_view ending = kind == Kind::kTimestampTz ? "Z" : "";
    out.Keep(WriteTimestamp(values.Get<Micros>(row), 'T', ending, out.Room(kLongestSpelling)));
  } else {
    AppendText(values, row, out);
  }
  out.Put('"');
}

void AppendJson(const Vector& values, std::size_t row, std::string& out) {
  TextTail tail(out);
  AppendJson(values, row, tail);
}

}  // namespace millrace
