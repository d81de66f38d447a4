#include "sdk/records.h"

#include <algorithm>
#include <map>

#include "base/convert.h"
#include "base/json_text.h"
#include "base/text.h"
#include "base/type_guess.h"

namespace millrace {
namespace {

using Form = Document::Form;

// What the documents in one place have been so far.
class Survey {
 public:
  void Add(const Document& value) {
    if (value.form == Form::kNull) return;
    has_scalar_ = has_scalar_ || value.IsScalar();
    has_list_ = has_list_ || value.form == Form::kList;
    has_map_ = has_map_ || value.form == Form::kMap;
    if (value.form == Form::kText) {
      scalars_.AddText();
    } else if (value.IsScalar()) {
      scalars_.Add(value.text);
    }
    for (const Document& item : value.items) {
      const auto [place, is_new] = places_.emplace(item.key, parts_.size());
      if (is_new) {
        keys_.push_back(item.key);
        parts_.emplace_back();
      }
      parts_[place->second].Add(item);
    }
  }

  Schema Fields() const {
    Schema fields;
    for (std::size_t i = 0; i < keys_.size(); ++i) fields.push_back({keys_[i], parts_[i].type(), true});
    return fields;
  }

  Type type() const {
    if (!has_list_ && !has_map_) return scalars_.type();
    if (has_scalar_ || (has_list_ && has_map_)) return {Kind::kJson};
    if (has_list_) return Type::List(parts_.empty() ? Type{Kind::kNull} : parts_[0].type());
    // A struct needs fields, with names that differ in more than case.
    if (keys_.empty() || places_.contains("") || MakeDistinct(keys_) != keys_) return {Kind::kJson};
    Type type{.kind = Kind::kStruct, .names = keys_};
    for (const Survey& part : parts_) type.children.push_back(part.type());
    return type;
  }

 private:
  bool has_scalar_ = false;
  bool has_list_ = false;
  bool has_map_ = false;
  TypeGuess scalars_;
  std::vector<std::string> keys_;  // A list's items all have the empty key.
  std::map<std::string, std::size_t> places_;
  std::vector<Survey> parts_;
};

void AppendDocument(const Document& value, std::string& out) {
  if (value.form == Form::kNull) {
    out += "null";
  } else if (value.IsScalar() && value.form != Form::kText && IsJson(value.text)) {
    out += value.text;
  } else if (value.IsScalar()) {
    AppendJsonString(value.text, out);
  } else {
    const bool is_map = value.form == Form::kMap;
    out += is_map ? '{' : '[';
    for (const Document& item : value.items) {
      if (&item != value.items.data()) out += ',';
      if (is_map) AppendJsonString(item.key, out);
      AppendDocument(item, out += is_map ? ":" : "");
    }
    out += is_map ? '}' : ']';
  }
}

}  // namespace

Schema InferRecordSchema(std::span<const Document> records) {
  Survey survey;
  for (const Document& record : records) survey.Add(record);
  return survey.Fields();
}

bool SetFromDocument(const Document* value, Vector& out, std::size_t row, const TimeZone& zone) {
  const Type& type = out.type();
  if (value == nullptr || value->form == Form::kNull) {
    out.SetNull(row);
    return true;
  }
  bool exact = true;
  if (type.kind == Kind::kList) {
    std::size_t element = out.AddElements(row, value->items.size()).first;
    for (const Document& item : value->items) exact = SetFromDocument(&item, out.child(), element++, zone) && exact;
  } else if (type.kind == Kind::kStruct) {
    for (std::size_t i = 0; i < type.names.size(); ++i) {
      exact = SetFromDocument(value->Find(type.names[i]), out.child(i), row, zone) && exact;
    }
  } else if (type.kind == Kind::kJson) {
    std::string json;
    AppendDocument(*value, json);
    out.SetText(row, json);
  } else {
    exact = ParseInto(DocumentText(*value), out, row, zone);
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
