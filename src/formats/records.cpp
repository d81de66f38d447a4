#include "formats/records.h"

#include <algorithm>

#include "base/convert.h"
#include "base/json_text.h"
#include "base/sparse.h"
#include "base/text.h"

namespace millrace {
namespace {

void AppendDocument(const Document& value, std::string& out) {
  if (value.form == Document::Form::kNull) {
    out += "null";
  } else if (value.form == Document::Form::kBoolean ||
             (value.form == Document::Form::kNumber && IsJsonNumber(value.text))) {
    out += value.text;
  } else if (value.IsScalar()) {
    AppendJsonString(value.text, out);
  } else {
    const bool is_map = value.form == Document::Form::kMap;
    out += is_map ? '{' : '[';
    for (const Document& item : value.items) {
      if (&item != value.items.data()) out += ',';
      if (is_map) AppendJsonString(item.key, out);
      AppendDocument(item, out += is_map ? ":" : "");
    }
    out += is_map ? '}' : ']';
  }
}

bool SetFields(const Document& map, Vector& out, std::size_t row, const TimeZone& zone) {
  const Type& type = out.type();
  NullKeys nulls(type);
  bool exact = true;
  for (std::size_t i = 0, count = CountOwnFields(type); i < count; ++i) {
    const std::string& name = type.names[i];
    const Document* field = i < map.items.size() && map.items[i].key == name ? &map.items[i] : map.Find(name);
    if (field != nullptr && field->form == Document::Form::kNull) nulls.Add(name);
    exact = SetFromDocument(field, out.child(i), row, zone) && exact;
  }
  nulls.Store(out, row);
  return exact;
}

}  // namespace

void RecordSurvey::AddValue(const Document& value, int depth) {
  if (value.form == Document::Form::kNull) return;
  has_scalar_ = has_scalar_ || value.IsScalar();
  has_list_ = has_list_ || value.form == Document::Form::kList;
  has_map_ = has_map_ || value.form == Document::Form::kMap;
  if (value.form == Document::Form::kText) {
    scalars_.AddText();
  } else if (value.IsScalar()) {
    has_bare_ = true;
    scalars_.Add(value.text);
  } else if (depth > kMostDepth) {
    has_scalar_ = true;  // A scalar beside a list or map makes the type json.
  } else {
    AddItems(value, depth);
  }
}

void RecordSurvey::AddItems(const Document& value, int depth) {
  map_count_ += value.form == Document::Form::kMap ? 1 : 0;
  std::size_t ordinal = 0;
  for (const Document& item : value.items) {
    if (depth > 0 && part_count_ > kMostParts) return;
    if (ordinal >= keys_.size() || keys_[ordinal] != item.key)
      ordinal = ordinals_.try_emplace(item.key, keys_.size()).first->second;
    if (ordinal == keys_.size()) {
      keys_.push_back(item.key);
      parts_.emplace_back();
      ++part_count_;
    }
    RecordSurvey& part = parts_[ordinal];
    ++part.holder_count_;
    part_count_ -= part.part_count_;
    part.AddValue(item, depth + 1);
    part_count_ += part.part_count_;
    ordinal += value.form == Document::Form::kMap ? 1 : 0;
  }
}

Schema RecordSurvey::Fields() const {
  Schema fields;
  for (std::size_t i = 0; i < keys_.size(); ++i) fields.push_back({keys_[i], parts_[i].type(true), true});
  return fields;
}

Type RecordSurvey::type(bool is_column) const {
  // Inside a value, text would put quotes around them.
  if (!is_column && has_bare_ && scalars_.type().kind == Kind::kText) return {Kind::kJson};
  if (!has_list_ && !has_map_) return scalars_.type();
  if (has_scalar_ || (has_list_ && has_map_) || part_count_ > kMostParts) return {Kind::kJson};
  if (has_list_) return Type::List(parts_.empty() ? Type{Kind::kNull} : parts_[0].type(false));
  if (!CanNameFields(keys_)) return {Kind::kJson};
  Type type{.kind = Kind::kStruct, .names = keys_};
  for (const RecordSurvey& part : parts_) type.children.push_back(part.type(false));
  const auto is_sometimes_absent = [&](const RecordSurvey& part) { return part.holder_count_ < map_count_; };
  return std::ranges::any_of(parts_, is_sometimes_absent) ? Sparse(type) : type;
}

bool RecordSurvey::HasLongFractions(std::size_t key) const {
  const RecordSurvey& part = parts_[key];
  for (std::size_t i = 0; i < part.parts_.size(); ++i) {
    if (part.HasLongFractions(i)) return true;
  }
  return part.scalars_.HasLongFractions();
}

void RecordSurvey::WidenDecimals(std::span<const TypeGuess> lengths) {
  for (RecordSurvey& part : parts_) part.WidenDecimals(part.type(true), lengths);
}

void RecordSurvey::WidenDecimals(const Type& type, std::span<const TypeGuess>& lengths) {
  if (type.kind == Kind::kDecimal && !lengths.empty()) {
    scalars_.Merge(lengths.front());
    lengths = lengths.subspan(1);
  }
  for (std::size_t i = 0; i < std::min(parts_.size(), type.children.size()); ++i)
    parts_[i].WidenDecimals(type.children[i], lengths);
}

Schema InferRecordSchema(std::span<const Document> records) {
  RecordSurvey survey;
  for (const Document& record : records) survey.Add(record);
  return survey.Fields();
}

bool SetFromDocument(const Document* value, Vector& out, std::size_t row, const TimeZone& zone) {
  const Type& type = out.type();
  if (value == nullptr || value->form == Document::Form::kNull) {
    out.SetNull(row);
    return true;
  }
  bool exact = true;
  if (type.kind == Kind::kList) {
    std::size_t element = out.AddElements(row, value->items.size()).first;
    for (const Document& item : value->items) exact = SetFromDocument(&item, out.child(), element++, zone) && exact;
  } else if (type.kind == Kind::kStruct) {
    exact = SetFields(*value, out, row, zone);
  } else if (type.kind == Kind::kJson) {
    std::string json;
    AppendDocument(*value, json);
    out.SetText(row, json);
  } else {
    exact =
        value->IsScalar() ? ParseInto(value->text, out, row, zone) : ParseInto(DocumentText(*value), out, row, zone);
  }
  return exact;
}

std::string DocumentText(const Document& value) {
  if (value.IsScalar()) return value.text;
  std::string json;
  AppendDocument(value, json);
  return json;
}

}  // namespace millrace
