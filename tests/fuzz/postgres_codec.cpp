// A byte that picks a column's type, and one field as binary COPY has it.
#include "base/error.h"
#include "base/spelling.h"
#include "base/text.h"
#include "connectors/postgres/copy_codec.h"
#include "connectors/postgres/raw_rows.h"
#include "sdk/source.h"
#include "target.h"

namespace millrace {
namespace {

// Each is an OID and a modifier. The last numerics are (12,2) and (38,10).
constexpr std::array<std::pair<std::uint32_t, int>, 22> kTypes{{{16, -1},
                                                                {17, -1},
                                                                {20, -1},
                                                                {21, -1},
                                                                {23, -1},
                                                                {25, -1},
                                                                {26, -1},
                                                                {700, -1},
                                                                {701, -1},
                                                                {1082, -1},
                                                                {1083, -1},
                                                                {1114, -1},
                                                                {1184, -1},
                                                                {2950, -1},
                                                                {3802, -1},
                                                                {1007, -1},
                                                                {1009, -1},
                                                                {1182, -1},
                                                                {1231, -1},
                                                                {1700, -1},
                                                                {1700, (12 << 16) + 2 + 4},
                                                                {1700, (38 << 16) + 10 + 4}}};

// A numeric goes by its value, since the wire has room for leading zeros and for minus zero.
std::string Shown(const Vector& values, std::size_t row) {
  if (values.IsNull(row)) return "null";
  std::string shown;
  if (values.type().kind == Kind::kList) {
    const auto elements = values.Get<Elements>(row);
    for (std::size_t i = 0; i < elements.count; ++i) shown += Shown(values.child(), elements.first + i) + ',';
    return shown;
  }
  const auto number = values.type().kind == Kind::kNumeric ? ScanNumber(values.Text(row)) : std::nullopt;
  if (!number) {
    AppendJson(values, row, shown);
    return shown;
  }
  const auto [digits, power] = number->significand();
  return fmt::format("{} {} {} {}", number->sign == '-' && !digits.empty(), digits, power, number->fraction.size());
}

// Bytes that can be cut into a row's fields are put together as they were.
void SplitAndPick(std::string_view bytes) {
  postgres::FieldSplitter splitter;
  postgres::ByteReader in(bytes);
  std::string_view row;
  try {
    row = splitter.Split(in);
  } catch (const Error&) {
    return;
  }
  postgres::ByteWriter picked;
  splitter.Pick(OrdinalsFrom(0, postgres::ByteReader(row).Take<std::uint16_t>()), picked);
  Require(picked.bytes() == row);
}

}  // namespace

// What is decoded is encoded as bytes that decode to the same value, or else is refused.
void Fuzz(std::string_view input) {
  using namespace postgres;
  if (input.empty()) return;
  SplitAndPick(input);
  const auto [oid, modifier] = kTypes[static_cast<unsigned char>(input[0]) % kTypes.size()];
  const std::vector<WireColumn> columns{{"c", MapType(oid, modifier).value_or(WireType())}};
  const Schema schema{{"c", columns[0].type.type}};
  const std::string message = std::string(kCopySignature) + std::string(9, '\0') + '\1' + std::string(input.substr(1));
  Batch first = Batch::Allocate(schema, 1);
  CopyEncoder encoder(columns);
  try {
    if (!CopyDecoder(columns).Decode(message, first, 0)) return;
    encoder.Encode(first, 0);
  } catch (const GuessFailed&) {
    return;
  } catch (const Error&) {
    return;
  }
  Batch second = Batch::Allocate(schema, 1);
  Require(CopyDecoder(columns).Decode(encoder.output().bytes(), second, 0));
  Require(Shown(first.columns[0], 0) == Shown(second.columns[0], 0));
}

}  // namespace millrace
