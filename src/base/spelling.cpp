#include "base/spelling.h"

#include <fmt/format.h>

#include <cmath>

#include "base/calendar.h"
#include "base/json_text.h"
#include "base/sparse.h"
#include "base/text.h"

namespace millrace {
namespace {

void AppendList(const Vector& lists, std::size_t row, std::string& out) {
  const auto elements = lists.Get<Elements>(row);
  out += '[';
  for (std::size_t i = 0; i < elements.count; ++i) {
    if (i > 0) out += ',';
    AppendJson(lists.child(), elements.first + i, out);
  }
  out += ']';
}

void AppendStruct(const Vector& structs, std::size_t row, std::string& out) {
  out += '{';
  const std::size_t inside = out.size();
  for (std::size_t i = 0, count = CountOwnFields(structs.type()); i < count; ++i) {
    if (!HasKey(structs, i, row)) continue;
    if (out.size() > inside) out += ',';
    AppendJsonString(structs.type().names[i], out);
    AppendJson(structs.child(i), row, out += ':');
  }
  out += '}';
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
  const std::string hex = fmt::format("{:032x}", uuid);
  out += fmt::format("{}-{}-{}-{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4), hex.substr(16, 4),
                     hex.substr(20));
}

void AppendText(const Vector& values, std::size_t row, std::string& out) {
  switch (values.type().kind) {
    case Kind::kInteger:
    case Kind::kDecimal: AppendDecimal(values.Exact(row), values.type().scale, out); break;
    case Kind::kDouble: AppendDouble(values.Get<double>(row), out); break;
    case Kind::kBoolean: out += values.Get<bool>(row) ? "true" : "false"; break;
    case Kind::kDate: AppendDate(values.Get<Days>(row), out); break;
    case Kind::kTime: AppendTime(values.Get<Micros>(row), out); break;
    case Kind::kTimestamp: AppendTimestamp(values.Get<Micros>(row), ' ', "", out); break;
    case Kind::kTimestampTz: AppendTimestamp(values.Get<Micros>(row), ' ', "+00:00", out); break;
    case Kind::kBinary: out += Base64(values.Text(row)); break;
    case Kind::kUuid: AppendUuid(values.Uuid(row), out); break;
    case Kind::kList: AppendList(values, row, out); break;
    case Kind::kStruct: AppendStruct(values, row, out); break;
    case Kind::kText:
    case Kind::kNumeric:
    case Kind::kJson:
    case Kind::kNull: out += values.Text(row);
  }
}

std::string TextOf(const Vector& values, std::size_t row) {
  std::string text;
  AppendText(values, row, text);
  return text;
}

void AppendJson(const Vector& values, std::size_t row, std::string& out) {
  const Kind kind = values.type().kind;
  if (values.IsNull(row)) {
    out += "null";
  } else if (kind == Kind::kText) {
    AppendJsonString(values.Text(row), out);
  } else if (kind == Kind::kJson) {
    AppendCompactJson(values.Text(row), out);
  } else if (IsBareInJson(values, row)) {
    AppendText(values, row, out);
  } else if (kind == Kind::kTimestamp || kind == Kind::kTimestampTz) {
    AppendTimestamp(values.Get<Micros>(row), 'T', kind == Kind::kTimestampTz ? "Z" : "", out += '"');
    out += '"';
  } else {
    AppendText(values, row, out += '"');
    out += '"';
  }
}

}  // namespace millrace
