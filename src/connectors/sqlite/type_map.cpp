#include "connectors/sqlite/type_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/convert.h"
#include "base/json_text.h"
#include "base/text.h"

namespace millrace::sqlite {
namespace {

bool Has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

}  // namespace

bool IsUsualUuid(std::string_view text) {
  constexpr std::string_view kForm = "00000000-0000-0000-0000-000000000000";
  return std::ranges::equal(text, kForm, [](char c, char form) {
    return form == '-' ? c == '-' : (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
  });
}

Affinity AffinityOf(std::string_view declared) {
  const std::string name = FoldCase(declared);
  if (Has(name, "int")) return Affinity::kInteger;
  if (Has(name, "char") || Has(name, "clob") || Has(name, "text")) return Affinity::kText;
  if (Has(name, "blob") || name.empty()) return Affinity::kNone;
  return Has(name, "real") || Has(name, "floa") || Has(name, "doub") ? Affinity::kReal : Affinity::kNumeric;
}

Type IntendedType(std::string_view declared) {
  const std::string name = FoldCase(Trim(declared));
  const std::string word = name.substr(0, name.find_first_of(" ("));
  if (word == "decimal" || word == "numeric" || word == "number")
    return ParseTypeName("decimal" + name.substr(word.size())).value_or(Type{Kind::kNumeric});
  if (word == "bool" || word == "boolean") return {Kind::kBoolean};
  if (word == "timestamptz" || Has(name, "with time zone")) return {Kind::kTimestampTz};
  if (name == "padded text") return Type::Padded(0);
  if (word == "datetime") return {Kind::kTimestamp};
  if (word == "date" || word == "time" || word == "timestamp" || word == "json" || word == "uuid")
    return ParseTypeName(word).value_or(Type{});
  switch (AffinityOf(name)) {
    case Affinity::kInteger: return {Kind::kInteger};
    case Affinity::kReal: return {Kind::kDouble};
    case Affinity::kText: return {Kind::kText};
    default: return {word == "blob" ? Kind::kBinary : Kind::kNull};
  }
}

std::string TypeToCreate(const Type& type, bool inferred) {
  switch (type.kind) {
    case Kind::kText: return type.IsPadded() ? "PADDED TEXT" : "TEXT";
    case Kind::kInteger: return inferred ? "NUMERIC" : "INTEGER";
    case Kind::kDouble: return "REAL";
    case Kind::kBoolean: return "BOOLEAN";
    case Kind::kDate: return inferred ? kInferredDate : "DATE";
    case Kind::kTime: return "TIME";
    case Kind::kTimestamp: return "TIMESTAMP";
    case Kind::kTimestampTz: return "TIMESTAMPTZ";
    case Kind::kUuid: return "UUID";
    case Kind::kBinary: return "BLOB";
    case Kind::kNull: return "";
    // The second words set the affinity, without which SQLite would turn long numbers and JSON's 1.10 into floats.
    case Kind::kDecimal:
      if (!inferred && type.precision <= std::numeric_limits<double>::digits10)
        return fmt::format("DECIMAL({},{})", type.precision, type.scale);
      [[fallthrough]];
    case Kind::kNumeric: return "DECIMAL BLOB";
    case Kind::kJson:
    case Kind::kList:
    case Kind::kStruct: break;
  }
  return "JSON TEXT";
}

std::string_view Spell(const Statement& row, int column, std::string& buffer) {
  buffer.clear();
  switch (row.StorageOf(column)) {
    case Storage::kInteger: AppendDecimal(row.Integer(column), 0, buffer); return buffer;
    case Storage::kReal: AppendDouble(row.Real(column), buffer); return buffer;
    case Storage::kText: return row.Text(column);
    default: return row.Blob(column);
  }
}

bool ColumnSurvey::Agrees(std::string_view text, Storage storage) const {
  switch (intended_.kind) {
    case Kind::kDecimal: return storage != Storage::kText && ParseDecimal(text, intended_.precision, intended_.scale);
    case Kind::kNumeric: return ScanNumber(text) || ParseNonFinite(text);
    case Kind::kBoolean: return storage == Storage::kInteger && (text == "0" || text == "1");
    case Kind::kJson: return IsJson(text);
    case Kind::kUuid: return storage == Storage::kText && IsUsualUuid(text);
    default: return true;
  }
}

void ColumnSurvey::Add(const Statement& row, int column) {
  const Storage storage = row.StorageOf(column);
  if (storage == Storage::kNull) return;
  has_integer_ = has_integer_ || storage == Storage::kInteger;
  has_real_ = has_real_ || storage == Storage::kReal;
  has_text_ = has_text_ || storage == Storage::kText;
  has_blob_ = has_blob_ || storage == Storage::kBlob;
  // No spelling can change what these columns are.
  const bool is_plain = intended_.kind == Kind::kInteger || intended_.kind == Kind::kDouble;
  if (is_plain &&
      (storage != Storage::kInteger || (row.Integer(column) > -kExactLimit && row.Integer(column) < kExactLimit)))
    return;
  std::string buffer;
  const std::string_view text = Spell(row, column, buffer);
  agrees_ = agrees_ && Agrees(text, storage);
  fits_double_ = fits_double_ && (storage != Storage::kInteger || ParseDouble(text));
  if (intended_.IsNumber() || intended_.HasDate() || intended_.kind == Kind::kTime) spellings_.Add(text);
}

Type ColumnSurvey::type() const {
  const Kind intended = intended_.kind;
  if (IsEmpty()) return intended == Kind::kNumeric ? Type{Kind::kNull} : intended_;
  if (has_blob_) return {Kind::kBinary};
  Type spelled = spellings_.type();
  if (agrees_ &&
      (intended == Kind::kDecimal || intended == Kind::kBoolean || intended == Kind::kJson || intended == Kind::kUuid))
    return intended_;
  if (has_text_) {
    if (intended_.IsPadded() || (agrees_ && intended == Kind::kNumeric)) return intended_;
    const bool is_moment = spelled.HasDate() || spelled.kind == Kind::kTime;
    return is_moment && SameFamily(spelled, intended_) ? spelled : Type{Kind::kText};
  }
  if (!has_real_) return {Kind::kInteger};
  if (spelled.kind == Kind::kDecimal && (intended == Kind::kNumeric || intended == Kind::kDecimal)) return spelled;
  return {fits_double_ ? Kind::kDouble : Kind::kNumeric};
}

bool ColumnSurvey::IsInferred() const { return type() != intended_; }

}  // namespace millrace::sqlite
