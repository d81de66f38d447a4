#include "connectors/trino/type_map.h"

#include "base/spelling.h"
#include "base/text.h"
#include "sql/statements.h"
#include "warehouse/link.h"

namespace millrace::trino {
namespace {

using warehouse::RemoteColumn;
using warehouse::TypeCall;

// A field is `name type`, where the name may be quoted or missing.
std::optional<Type> NestedType(const TypeCall& call) {
  Type type{call.name == "array" ? Kind::kList : Kind::kStruct};
  for (std::string part : call.parts) {
    if (type.kind == Kind::kStruct) {
      const std::size_t end = part.starts_with('"') ? part.find("\" ") + 1 : part.find(' ');
      if (end == 0 || end > part.find('(', part.starts_with('"') ? end : 0) || end == std::string::npos)
        return std::nullopt;
      type.names.push_back(TableName::Parse(part.substr(0, end)).name);
      part.erase(0, end + 1);
    }
    const RemoteColumn child = ColumnOf("", part);
    if (child.reading != "{}") return std::nullopt;
    type.children.push_back(child.column.type);
  }
  return type.children.empty() || MakeDistinct(type.names) != type.names ? std::nullopt : std::optional(type);
}

void MapTime(const TypeCall& call, RemoteColumn& remote) {
  const int digits = remote.limits.second_digits = call.Number(0, 3);
  const bool has_zone = remote.declared.ends_with("with time zone");
  if (call.name.starts_with("timestamp")) {
    remote.column.type = {has_zone ? Kind::kTimestampTz : Kind::kTimestamp};
    if (has_zone) remote.reading = fmt::format("CAST({{}} AT TIME ZONE 'UTC' AS timestamp({}))", digits);
  } else if (has_zone) {
    remote.reading = "CAST({} AS varchar)";
  } else {
    remote.column.type = {Kind::kTime};
  }
}

}  // namespace

RemoteColumn ColumnOf(const std::string& name, const std::string& declared) {
  static const std::map<std::string, int> kBits{{"tinyint", 8}, {"smallint", 16}, {"integer", 32}, {"bigint", 64}};
  static const std::map<std::string, Kind> kKinds{
      {"boolean", Kind::kBoolean},  {"double", Kind::kDouble}, {"real", Kind::kDouble},
      {"float", Kind::kDouble},     {"date", Kind::kDate},     {"uuid", Kind::kUuid},
      {"varbinary", Kind::kBinary}, {"json", Kind::kJson},     {"unknown", Kind::kNull}};
  const TypeCall call = TypeCall::Parse(declared);
  RemoteColumn remote{{name}, declared};
  Type& type = remote.column.type;
  if (const auto bits = kBits.find(call.name); bits != kBits.end()) {
    type = {Kind::kInteger};
    remote.limits = warehouse::Limits::OfInteger(bits->second);
  } else if (const auto kind = kKinds.find(call.name); kind != kKinds.end()) {
    type = {kind->second};
    remote.limits.is_float = call.name == "real" || call.name == "float";
  } else if (call.name == "decimal") {
    type = warehouse::DecimalOrWider(call.Number(0, kMaxPrecision), call.Number(1, 0));
  } else if (call.name == "varchar" || call.name == "char") {
    type = Type::Text(call.Number(0, 0) == INT32_MAX ? 0 : call.Number(0, 0));
    if (call.name == "char") type.flavour = Flavour::kPadded;
    remote.compares_alike = call.name == "varchar";
  } else if (call.name.starts_with("time")) {
    MapTime(call, remote);
  } else if (const auto nested = call.name == "array" || call.name == "row" ? NestedType(call) : std::nullopt) {
    type = *nested;
  } else if (call.name == "array" || call.name == "row" || call.name == "map") {
    type = {Kind::kJson};
    remote.reading = "json_format(CAST({} AS json))";
  } else {
    remote.reading = "CAST({} AS varchar)";
  }
  if (remote.reading != "{}" && type.kind != Kind::kTimestampTz) remote.compares_alike = false;
  return remote;
}

std::string HeldType(const Type& type) {
  switch (type.kind) {
    case Kind::kInteger: return "bigint";
    case Kind::kDecimal:
    case Kind::kDouble:
    case Kind::kBoolean:
    case Kind::kDate: return TypeName(type);
    case Kind::kTimestamp:
    case Kind::kTimestampTz: return "timestamp(6)";
    case Kind::kBinary: return "varbinary";
    case Kind::kList: return fmt::format("array({})", HeldType(type.children[0]));
    case Kind::kStruct: break;
    default: return "varchar";
  }
  std::vector<std::string> fields;
  for (const Type& child : type.children)
    fields.push_back(QuoteName(type.names[fields.size()]) + " " + HeldType(child));
  return fmt::format("row({})", Join(fields));
}

std::string HeldLiteral(const Value& value) {
  if (!value.text) return fmt::format("CAST(NULL AS {})", HeldType(value.type));
  const std::string text = QuoteText(warehouse::Spelled(value));
  if (value.type.kind == Kind::kBinary) return fmt::format("from_base64({})", text);
  return fmt::format("CAST({} AS {})", text, HeldType(value.type));
}

std::string CellLiteral(const Vector& values, std::size_t row, const std::string& declared) {
  const Kind kind = values.type().kind;
  const std::string text = warehouse::Spelled(values, row);
  if (kind == Kind::kBinary) return "X" + QuoteText(text);
  if (kind == Kind::kTimestampTz) return fmt::format("CAST({} AS {})", QuoteText(text + " UTC"), declared);
  if (declared.starts_with("varchar")) return QuoteText(text);
  const bool is_json = kind == Kind::kJson || values.type().IsNested();
  return fmt::format("CAST({}{} AS {})", is_json ? "JSON " : "", QuoteText(text), declared);
}

}  // namespace millrace::trino
