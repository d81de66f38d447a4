#include "connectors/postgres/type_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace millrace::postgres {
namespace {

struct Mapping {
  std::uint32_t oid;
  std::uint32_t array_oid;
  Wire wire;
  Kind kind;
};

constexpr std::array kMappings{
    Mapping{16, 1000, Wire::kBool, Kind::kBoolean},
    Mapping{17, 1001, Wire::kBytea, Kind::kBinary},
    Mapping{20, 1016, Wire::kInt8, Kind::kInteger},
    Mapping{21, 1005, Wire::kInt2, Kind::kInteger},
    Mapping{23, 1007, Wire::kInt4, Kind::kInteger},
    Mapping{kTextOid, kTextArrayOid, Wire::kText, Kind::kText},
    Mapping{26, 1028, Wire::kOid, Kind::kInteger},
    Mapping{kJsonOid, 199, Wire::kText, Kind::kJson},
    Mapping{700, 1021, Wire::kFloat4, Kind::kDouble},
    Mapping{701, 1022, Wire::kFloat8, Kind::kDouble},
    Mapping{kPaddedOid, 1014, Wire::kText, Kind::kText},
    Mapping{kVarcharOid, 1015, Wire::kText, Kind::kText},
    Mapping{19, 1003, Wire::kText, Kind::kText},  // name
    Mapping{1082, 1182, Wire::kDate, Kind::kDate},
    Mapping{1083, 1183, Wire::kTime, Kind::kTime},
    Mapping{1114, 1115, Wire::kTimestamp, Kind::kTimestamp},
    Mapping{1184, 1185, Wire::kTimestamp, Kind::kTimestampTz},
    Mapping{kNumericOid, 1231, Wire::kNumeric, Kind::kNumeric},
    Mapping{2950, 2951, Wire::kUuid, Kind::kUuid},
    Mapping{3802, 3807, Wire::kJsonb, Kind::kJson},
};

// The modifiers of variable-length types count a header of this size.
constexpr int kHeaderBytes = 4;

void ApplyModifier(int modifier, WireType& mapped) {
  if (mapped.wire == Wire::kTime || mapped.wire == Wire::kTimestamp) {
    mapped.second_digits = modifier;
  } else if (mapped.type.kind == Kind::kText) {
    mapped.type.length = modifier - kHeaderBytes;
  } else if (mapped.wire == Wire::kNumeric) {
    // The precision is in the upper half, and the scale is 11 signed bits.
    const int bits = modifier - kHeaderBytes;
    const NumericLimits limits{bits >> 16, ((bits & 0x7FF) ^ 0x400) - 0x400};
    mapped.limits = limits;
    const int scale = std::max(limits.scale, 0);
    const int precision = std::max(limits.precision - limits.scale, 0) + scale;
    if (precision <= kMaxPrecision) mapped.type = Type::Decimal(precision, scale);
  }
}

}  // namespace

std::optional<WireType> MapType(std::uint32_t oid, int modifier) {
  for (const Mapping& mapping : kMappings) {
    if (oid != mapping.oid && oid != mapping.array_oid) continue;
    WireType mapped{mapping.wire, {mapping.kind}};
    if (mapping.oid == kPaddedOid) mapped.type.flavour = Flavour::kPadded;
    if (modifier >= 0) ApplyModifier(modifier, mapped);
    if (oid == mapping.array_oid) {
      mapped.type = Type::List(mapped.type);
      mapped.element_oid = mapping.oid;
    }
    return mapped;
  }
  return std::nullopt;
}

std::string TypeToCreate(const Type& type, bool inferred) {
  constexpr int kLongestVarchar = 10'485'760;
  switch (type.kind) {
    case Kind::kText:
    case Kind::kNull:
      if (type.IsPadded())
        return type.length > 0 && type.length <= kLongestVarchar ? fmt::format("character({})", type.length) : "bpchar";
      return type.length > 0 && type.length <= kLongestVarchar ? fmt::format("varchar({})", type.length) : "text";
    case Kind::kInteger: return "bigint";
    case Kind::kDecimal: return inferred ? "numeric" : fmt::format("numeric({},{})", type.precision, type.scale);
    case Kind::kNumeric: return "numeric";
    case Kind::kDouble: return "double precision";
    case Kind::kBinary: return "bytea";
    case Kind::kBoolean:
    case Kind::kDate:
    case Kind::kTime:
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
    case Kind::kUuid: return TypeName(type);
    case Kind::kList:
      if (!type.children[0].IsNested()) return TypeToCreate(type.children[0], inferred) + "[]";
      break;
    case Kind::kJson:
    case Kind::kStruct: break;
  }
  return "jsonb";
}

}  // namespace millrace::postgres
