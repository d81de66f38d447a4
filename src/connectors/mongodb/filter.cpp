#include "connectors/mongodb/filter.h"

#include "connectors/mongodb/codec.h"

namespace millrace::mongodb {
namespace {

// A column's type may be a guess, so a value of any other type is fetched, and corrects it. An array is matched by its
// elements.
Bson OrOfAnotherType(const Column& column, const Bson& test, const std::vector<std::string>& own) {
  std::vector<std::string> others{"int",  "long",     "decimal", "double",  "string",   "bool",
                                  "date", "objectId", "object",  "binData", "timestamp"};
  std::erase_if(others, [&](const std::string& type) { return std::ranges::count(own, type) > 0; });
  return {"$or", std::vector{Bson(column.name, test), Bson(column.name, Bson("$type", others))}};
}

Bson DateFilter(const Column& column, const std::string& comparison, const std::string& text) {
  const auto instant = ParseInstant(text, TimeZone());
  if (!instant) return {};
  const std::int64_t floor = (*instant / 1000) - static_cast<int>(*instant % 1000 < 0);
  const Bson test;
  if (!comparison.starts_with('<')) bson_append_date_time(test.get(), "$gte", -1, floor);
  if (!comparison.starts_with('>')) bson_append_date_time(test.get(), "$lte", -1, floor);
  return OrOfAnotherType(column, test, {"date"});
}

Bson ComparisonFilter(const Column& column, const std::string& comparison, const Value& value) {
  static const std::map<std::string, std::string> kOperators{
      {"=", "$eq"}, {"<", "$lt"}, {"<=", "$lte"}, {">", "$gt"}, {">=", "$gte"}};
  const auto name = kOperators.find(comparison);
  const Type& type = column.type;
  if (name == kOperators.end() || !value.text) return {};
  if (type.HasDate()) return DateFilter(column, comparison, *value.text);
  Packer packed;
  std::vector<std::string> own;
  if (type.IsExactNumber() && packed.Number(*value.text)) {
    own = {"int", "long", "decimal"};
  } else if (type.kind == Kind::kText) {
    const bool is_id = type.flavour == Flavour::kObjectId && bson_oid_is_valid(value.text->c_str(), value.text->size());
    packed.Text(*value.text, is_id ? Tag::kObjectId : Tag::kText);
    own = {type.flavour == Flavour::kObjectId ? "objectId" : "string"};
  } else {
    return {};
  }
  const Bson test;
  Encoder encoder;
  encoder.Append(name->second, packed.At(), nullptr, test.get());
  return encoder.numbers_as_text > 0 ? Bson() : OrOfAnotherType(column, test, own);
}

}  // namespace

Bson FilterFor(const Predicate& predicate, const Schema& schema) {
  if (predicate.op == Predicate::Op::kAll || predicate.op == Predicate::Op::kAny) {
    const bool is_any = predicate.op == Predicate::Op::kAny;
    std::vector<Bson> parts;
    for (const Predicate& part : predicate.parts) {
      Bson filter = FilterFor(part, schema);
      if (filter.empty() && is_any) return {};
      if (!filter.empty()) parts.push_back(std::move(filter));
    }
    return parts.empty() ? Bson() : Bson(is_any ? "$or" : "$and", parts);
  }
  const Column& column = schema.at(predicate.column);
  if (column.name.empty() || column.name.find_first_of(".$") != std::string::npos) return {};
  if (predicate.op == Predicate::Op::kCompare) return ComparisonFilter(column, predicate.comparison, predicate.value);
  Bson filter;
  if (predicate.op == Predicate::Op::kIsNull) bson_append_null(filter.get(), column.name.c_str(), -1);
  return filter;
}

}  // namespace millrace::mongodb
