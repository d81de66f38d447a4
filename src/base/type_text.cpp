#include "base/type_text.h"

#include <algorithm>
#include <charconv>

#include "base/packed.h"
#include "base/sparse.h"

namespace millrace {
namespace {

// The types that a flow cannot name.
const std::vector<std::pair<std::string, Type>>& OtherTypes() {
  static const std::vector<std::pair<std::string, Type>> kTypes{
      {"null", {Kind::kNull}},
      {"numeric", {Kind::kNumeric}},
      {"objectId", Type::ObjectId()},
      {"extendedJson", {.kind = Kind::kJson, .flavour = Flavour::kExtendedJson}}};
  return kTypes;
}

// A padded text is named by this and its length.
constexpr std::string_view kPaddedName = "padded ";

void PackType(const Type& type, Packer& out) {
  if (type.IsPadded()) return out.Text(std::string(kPaddedName) + std::to_string(type.length));
  if (!type.IsNested()) {
    const auto other = std::ranges::find(OtherTypes(), type, &std::pair<std::string, Type>::second);
    return out.Text(other != OtherTypes().end() ? other->first : TypeName(type));
  }
  const std::size_t opened = out.Open(type.kind == Kind::kList ? Tag::kList : Tag::kStruct);
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    if (type.kind == Kind::kStruct) out.Text(type.names[i]);
    PackType(type.children[i], out);
  }
  out.Close(opened);
}

Type ReadType(Packed value) {
  if (value.tag() == Tag::kList && !value.Text().empty()) return Type::List(ReadType(*value.Items()));
  if (value.tag() == Tag::kText && value.Text().starts_with(kPaddedName)) {
    int length = 0;
    std::from_chars(value.Text().begin() + kPaddedName.size(), value.Text().end(), length);
    return Type::Padded(length);
  }
  if (value.tag() != Tag::kStruct) {
    const std::string name = TextOf(value);
    const auto other = std::ranges::find(OtherTypes(), name, &std::pair<std::string, Type>::first);
    return other != OtherTypes().end() ? other->second : ParseTypeName(name).value_or(Type{Kind::kNull});
  }
  Type type{Kind::kStruct};
  for (const auto [name, field] : value.Fields()) {
    type.names.emplace_back(name);
    type.children.push_back(ReadType(field));
  }
  return type;
}

}  // namespace

std::string TypeJson(const Type& type) {
  Packer packed;
  PackType(type, packed);
  std::string json;
  AppendJson(packed.At(), json);
  return json;
}

Type TypeFromJson(std::string_view json) {
  Packer packed;
  return PackJson(json, packed) ? ReadType(packed.At()) : Type{Kind::kNull};
}

Type StructType(const Schema& schema) {
  Type type{.kind = Kind::kStruct, .names = ColumnNames(schema)};
  for (const Column& column : schema) type.children.push_back(column.type);
  return type;
}

Schema SchemaOfStruct(const Type& type, const Schema& known) {
  Schema schema;
  for (std::size_t i = 0; i < CountOwnFields(type); ++i) {
    const auto same = std::ranges::find(known, type.names[i], &Column::name);
    const bool is_same = same != known.end() && same->type == type.children[i];
    schema.push_back(is_same ? *same : Column{type.names[i], type.children[i], true});
  }
  return schema;
}

}  // namespace millrace
