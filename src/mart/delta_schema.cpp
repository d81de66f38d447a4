#include "mart/delta_schema.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace millrace::mart {
namespace {

using Json = nlohmann::ordered_json;

// In a field's metadata: its type with our own names for what is stored as a string, and whether it may be widened.
constexpr const char* kTypeKey = "millrace.type";
constexpr const char* kInferredKey = "millrace.inferred";

struct Name {
  std::string_view text;
  Kind kind;
  bool is_written = true;
};

constexpr std::array kNames{
    Name{"string", Kind::kText},
    Name{"long", Kind::kInteger},
    Name{"double", Kind::kDouble},
    Name{"boolean", Kind::kBoolean},
    Name{"date", Kind::kDate},
    Name{"timestamp_ntz", Kind::kTimestamp},
    Name{"timestamp", Kind::kTimestampTz},
    Name{"binary", Kind::kBinary},
    // Only in metadata.
    Name{"time", Kind::kTime},
    Name{"uuid", Kind::kUuid},
    Name{"json", Kind::kJson},
    Name{"numeric", Kind::kNumeric},
    Name{"unknown", Kind::kNull},
    // Only from other writers.
    Name{"integer", Kind::kInteger, false},
    Name{"short", Kind::kInteger, false},
    Name{"byte", Kind::kInteger, false},
    Name{"float", Kind::kDouble, false},
    Name{"map", Kind::kJson, false},
};

Json FieldJson(const std::string& name, const Json& type, const Json& metadata) {
  return {{"name", name}, {"type", type}, {"nullable", true}, {"metadata", metadata}};
}

Json TypeJson(const Type& type) {
  if (type.kind == Kind::kDecimal) return TypeName(type);
  if (type.kind == Kind::kList)
    return {{"type", "array"}, {"elementType", TypeJson(type.children[0])}, {"containsNull", true}};
  if (type.kind != Kind::kStruct) return std::ranges::find(kNames, type.kind, &Name::kind)->text;
  Json fields = Json::array();
  for (std::size_t i = 0; i < type.names.size(); ++i)
    fields.push_back(FieldJson(type.names[i], TypeJson(type.children[i]), Json::object()));
  return {{"type", "struct"}, {"fields", fields}};
}

Type ParseType(const Json& json, bool& is_ours) {
  const std::string name = json.is_object() ? json.at("type") : json;
  if (name == "array") return Type::List(ParseType(json.at("elementType"), is_ours));
  if (name == "struct") {
    Type type{Kind::kStruct};
    for (const Json& field : json.at("fields")) {
      type.names.push_back(field.at("name"));
      type.children.push_back(ParseType(field.at("type"), is_ours));
    }
    return type;
  }
  if (const auto* known = std::ranges::find(kNames, name, &Name::text); known != kNames.end()) {
    is_ours = is_ours && known->is_written;
    return {known->kind};
  }
  if (const auto decimal = ParseTypeName(name); decimal && decimal->kind == Kind::kDecimal) return *decimal;
  throw Error(ErrorKind::kFailed, "it has a column of type '{}', which Millrace does not read.", name);
}

Type TypeToCreate(Type type, bool inferred) {
  type.length = 0;
  if (inferred && type.kind == Kind::kDecimal) type.precision = kMaxPrecision;
  if (!inferred && type.kind == Kind::kNull) type.kind = Kind::kText;
  for (Type& child : type.children) child = TypeToCreate(child, inferred);
  return type;
}

bool HasZoneless(const Type& type) {
  return type.kind == Kind::kTimestamp || std::ranges::any_of(type.children, HasZoneless);
}

}  // namespace

Column ColumnToCreate(const Column& input) {
  return {input.name, TypeToCreate(input.type, input.inferred), input.inferred};
}

Type StoredType(const Type& type) {
  constexpr std::array kAsText{Kind::kTime, Kind::kUuid, Kind::kJson, Kind::kNumeric, Kind::kNull};
  if (std::ranges::count(kAsText, type.kind) > 0) return {Kind::kText};
  Type stored = type;
  for (Type& child : stored.children) child = StoredType(child);
  return stored;
}

bool HasZonelessTimestamp(const Schema& schema) { return std::ranges::any_of(schema, HasZoneless, &Column::type); }

std::string SchemaString(const Schema& schema) {
  Json fields = Json::array();
  for (const Column& column : schema) {
    const Type stored = StoredType(column.type);
    Json metadata = Json::object();
    if (stored != column.type)
      metadata[kTypeKey] =
          column.type.IsNested() ? TypeJson(column.type).dump() : TypeJson(column.type).get<std::string>();
    if (column.inferred) metadata[kInferredKey] = "true";
    fields.push_back(FieldJson(column.name, TypeJson(stored), metadata));
  }
  return Json{{"type", "struct"}, {"fields", fields}}.dump();
}

ParsedSchema ParseSchemaString(const std::string& text) {
  ParsedSchema parsed;
  const Json root = Json::parse(text);
  for (const Json& field : root.at("fields")) {
    const Json metadata = field.value("metadata", Json::object());
    Json type = metadata.value(kTypeKey, field.at("type"));
    if (type.is_string() && type.get<std::string>().starts_with('{')) type = Json::parse(type.get<std::string>());
    parsed.schema.push_back({field.at("name"), ParseType(type, parsed.is_ours), metadata.contains(kInferredKey)});
    parsed.is_ours = parsed.is_ours && field.value("nullable", true) && !metadata.contains("delta.invariants");
  }
  return parsed;
}

}  // namespace millrace::mart
