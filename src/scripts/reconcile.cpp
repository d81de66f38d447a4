#include "scripts/reconcile.h"

#include <charconv>
#include <cmath>

#include "scripts/script.h"

namespace millrace::scripts {
namespace {

constexpr std::int64_t kExactInDouble = std::int64_t{1} << 53;

bool IsTimestamp(Tag tag) { return tag == Tag::kDate || tag == Tag::kTimestamp || tag == Tag::kInstant; }

}  // namespace

double NearestDouble(Packed number) {
  constexpr int kExactPowers = 22;
  if (number.tag() == Tag::kDouble) return number.As<double>();
  if (number.tag() == Tag::kInteger) return static_cast<double>(number.As<std::int64_t>());
  if (number.tag() == Tag::kDecimal && number.scale() <= kExactPowers) {
    // Both are exact, so the quotient is rounded once.
    if (const auto digits = number.As<Int128>(); digits < kExactInDouble && digits > -kExactInDouble)
      return static_cast<double>(static_cast<std::int64_t>(digits)) / static_cast<double>(PowerOfTen(number.scale()));
  }
  const std::string text = TextOf(number);
  return ParseNonFinite(text).value_or(std::strtod(text.c_str(), nullptr));
}

double EpochMillis(Packed time, const TimeZone& zone) {
  Micros instant = time.tag() == Tag::kDate ? time.As<Days>() * kMicrosPerDay : time.As<Micros>();
  if (time.tag() == Tag::kDate || time.tag() == Tag::kTimestamp) {
    // A time that the clocks skip takes the offset of the day before, as in JavaScript.
    const Micros before = instant - kMicrosPerDay;
    const auto known = zone.ToInstant(instant);
    instant = known ? *known : instant - (zone.ToLocal(before) - before);
  }
  const std::int64_t millis = (instant - (((instant % 1000) + 1000) % 1000)) / 1000;
  return static_cast<double>(millis);
}

bool Reconciler::operator()(Packed value, std::optional<Packed> source, const Type* type, Packer& out) const {
  if (source && (value.tag() == Tag::kKept || value.bytes() == source->bytes() || StandsFor(value, *source))) {
    out.Copy(*source);
    return true;
  }
  const std::size_t start = out.size();
  bool is_same = false;
  if (Packer parsed; source && source->tag() == Tag::kJson && PackJson(source->Text(), parsed)) {
    is_same = (*this)(value, parsed.At(), nullptr, out);
  } else if (value.tag() == Tag::kList) {
    is_same = List(value, source, type, out);
  } else if (value.tag() == Tag::kStruct) {
    is_same = Struct(value, source, type, out);
  } else if (!has_few_types || type == nullptr || !Adapt(value, *type, out)) {
    value.tag() == Tag::kMoment ? out.Put(Tag::kInstant, value.As<Micros>()) : out.Copy(value);
  }
  if (is_same && source) {
    out.Truncate(start);
    out.Copy(*source);
  }
  return is_same;
}

bool Reconciler::List(Packed list, std::optional<Packed> source, const Type* type, Packer& out) const {
  bool is_same = source && source->tag() == Tag::kList;
  auto sources = is_same ? source->Items() : Packed::Range<false>("");
  const Type* element = type != nullptr && type->kind == Kind::kList ? type->children.data() : nullptr;
  const std::size_t opened = out.Open(Tag::kList);
  for (const Packed item : list.Items()) {
    const auto counterpart = sources == nullptr ? std::nullopt : std::optional(*sources);
    is_same = (*this)(item, counterpart, element, out) && is_same;
    if (counterpart) ++sources;
  }
  out.Close(opened);
  return is_same && sources == nullptr;
}

bool Reconciler::Struct(Packed value, std::optional<Packed> source, const Type* type, Packer& out) const {
  bool is_same = source && source->tag() == Tag::kStruct && source->CountItems() == value.CountItems();
  auto next = source && source->tag() == Tag::kStruct ? source->Fields() : Packed::Range<true>("");
  const std::size_t opened = out.Open(Tag::kStruct);
  for (const auto [name, field] : value.Fields()) {
    std::optional<Packed> counterpart;
    if (next != nullptr && (*next).first == name) {
      counterpart = (*next).second;
      ++next;
    } else if (source) {
      counterpart = source->Find(name);
    }
    const Type* field_type = nullptr;
    for (std::size_t i = 0; type != nullptr && i < type->names.size() && field_type == nullptr; ++i) {
      if (type->names[i] == name) field_type = &type->children[i];
    }
    out.Text(name);
    is_same = (*this)(field, counterpart, field_type, out) && is_same;
  }
  out.Close(opened);
  return is_same;
}

bool Reconciler::StandsFor(Packed value, Packed source) const {
  const Tag from = source.tag();
  if (value.tag() == Tag::kText) return !IsOrdinaryTime(source) && value.Text() == TextOf(source);
  if (value.tag() == Tag::kMoment)
    return IsTimestamp(from) && IsOrdinaryTime(source) && EpochMillis(source, zone) == EpochMillis(value, zone);
  if (!has_few_types) {
    const bool is_exact = value.tag() == Tag::kDecimal || value.tag() == Tag::kNumeric;
    return is_exact && from == Tag::kNumeric && TextOf(value) == TextOf(source);
  }
  const bool is_number =
      value.tag() == Tag::kDouble || (value.tag() == Tag::kInteger && value.As<std::int64_t>() <= kExactInDouble &&
                                      value.As<std::int64_t>() >= -kExactInDouble);
  return is_number && (from == Tag::kDecimal || from == Tag::kNumeric || from == Tag::kDouble) &&
         NearestDouble(source) == NearestDouble(value);
}

bool Reconciler::Adapt(Packed value, const Type& type, Packer& out) const {
  if (value.tag() == Tag::kDouble && type.kind == Kind::kDecimal) {
    const auto digits = ParseDecimal(TextOf(value), kMaxPrecision, type.scale);
    if (digits) out.Decimal(*digits, type.scale);
    return digits.has_value();
  }
  if (value.tag() == Tag::kMoment && (type.kind == Kind::kDate || type.kind == Kind::kTimestamp)) {
    const Micros local = zone.ToLocal(value.As<Micros>());
    type.kind == Kind::kDate&& local % kMicrosPerDay == 0 ? out.Put(Tag::kDate, DateOf(local))
                                                          : out.Put(Tag::kTimestamp, local);
    return true;
  }
  if (value.tag() != Tag::kText || (type.kind != Kind::kUuid && type.kind != Kind::kTime)) return false;
  Packer parsed;
  if (!PackParsed(value.Text(), type, zone, parsed) || TextOf(parsed.At()) != value.Text()) return false;
  out.Copy(parsed.At());
  return true;
}

}  // namespace millrace::scripts
