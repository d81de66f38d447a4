#include "live/cells.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/text.h"

namespace millrace::live {
namespace {

// A stored cell starts with its tag, or with one of these plus a text's size or a decimal's scale.
constexpr unsigned kShortTextByte = 24;
constexpr unsigned kDecimalByte = 64;
// Most numbers start with this instead, plus eight times their form, plus one less than the count of their bytes. The
// forms are these tags, and then decimals by their scale.
constexpr unsigned kShortNumberByte = 128;
constexpr std::array kShortTags{Tag::kInteger, Tag::kDate, Tag::kTimestamp, Tag::kInstant};
constexpr std::size_t kShortFormCount = 16;

// The first byte of a key's part. A negative number is its magnitude with every bit flipped.
constexpr char kFalseKey = '\x02';
constexpr char kTextKey = '\x04';
constexpr char kNestedKey = '\x05';
constexpr char kUuidKey = '\x06';
constexpr char kZeroKey = '\x80';
constexpr char kTinyKey = '\x81';
constexpr int kUnitKey = 0xA0;  // Plus the exponent, from kLeastExponent to kGreatestExponent.
constexpr char kHugeKey = '\xE0';
constexpr char kInfinityKey = '\xF0';
constexpr char kNanKey = '\xF1';
constexpr char kNullKey = '\xFF';
constexpr std::int64_t kLeastExponent = -20;
constexpr std::int64_t kGreatestExponent = 60;

void AppendSigned(Int128 number, Bytes& out) {
  Uint128 bits = (static_cast<Uint128>(number) << 1U) ^ (number < 0 ? ~Uint128{0} : 0);
  for (; bits > UINT64_MAX; bits >>= 7U) out.Add(static_cast<char>(bits | 0x80U));
  out.AddVarint(static_cast<std::uint64_t>(bits));
}

Int128 ReadSigned(const char*& at) {
  Uint128 bits = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(*at++);
    bits |= static_cast<Uint128>(byte & 0x7FU) << shift;
    if (byte < 0x80) return static_cast<Int128>((bits >> 1U) ^ -(bits & 1U));
  }
}

// Returns false for a cell that has no short form.
[[gnu::always_inline]] inline bool AppendShortNumber(const Cell& cell, Bytes& row) {
  const auto number = static_cast<std::int64_t>(cell.number);
  std::size_t form = 0;
  while (form < kShortTags.size() && kShortTags[form] != cell.tag) ++form;
  if (form == kShortTags.size()) form = cell.tag == Tag::kDecimal ? form + cell.scale : kShortFormCount;
  if (form >= kShortFormCount || number != cell.number) return false;
  const std::uint64_t bits = (static_cast<std::uint64_t>(number) << 1U) ^ (number < 0 ? UINT64_MAX : 0);
  const std::size_t size = (std::bit_width(bits | 1U) + 7) / 8;
  char* at = row.Extend(1 + sizeof bits);
  *at = static_cast<char>(kShortNumberByte + (8 * form) + size - 1);
  std::memcpy(at + 1, &bits, sizeof bits);
  row.Truncate(row.size() - sizeof bits + size);
  return true;
}

void ReadShortNumber(unsigned first, const char*& at, Cell& cell) {
  const std::size_t form = (first - kShortNumberByte) / 8;
  const bool is_decimal = form >= kShortTags.size();
  cell.tag = is_decimal ? Tag::kDecimal : kShortTags[form];
  cell.scale = is_decimal ? static_cast<int>(form - kShortTags.size()) : 0;
  std::uint64_t bits = 0;
  for (unsigned i = 0; i <= first % 8; ++i) bits |= std::uint64_t{static_cast<unsigned char>(*at++)} << (8 * i);
  cell.number = static_cast<std::int64_t>((bits >> 1U) ^ -(bits & 1U));
}

void ReadCell(const char*& at, Cell& cell) {
  const unsigned first = static_cast<unsigned char>(*at++);
  if (first >= kShortNumberByte) return ReadShortNumber(first, at, cell);
  const bool is_decimal = first >= kDecimalByte;
  const bool is_short_text = !is_decimal && first >= kShortTextByte;
  cell.tag = is_short_text ? Tag::kText : static_cast<Tag>(first);
  if (is_decimal) cell.tag = Tag::kDecimal;
  cell.scale = is_decimal ? static_cast<int>(first - kDecimalByte) : 0;
  if (cell.tag >= Tag::kText) {
    const std::size_t size = is_short_text ? first - kShortTextByte : ReadVarint(at);
    cell.text = {at, size};
    at += size;
  } else if (cell.tag == Tag::kDouble) {
    std::memcpy(&cell.real, at, sizeof cell.real);
    at += sizeof cell.real;
  } else if (!cell.IsNull()) {
    cell.number = ReadSigned(at);
  }
}

void AppendBigEndian(Uint128 bits, unsigned byte_count, Bytes& out) {
  while (byte_count-- > 0) out.Add(static_cast<char>(bits >> (8 * byte_count)));
}

void FlipFrom(std::size_t start, Bytes& key) {
  for (std::size_t i = start; i < key.size(); ++i)
    key.data()[i] = static_cast<char>(~static_cast<unsigned char>(key.data()[i]));
}

[[gnu::always_inline]] inline void AppendExponent(std::int64_t exponent, Bytes& key) {
  if (exponent >= kLeastExponent && exponent <= kGreatestExponent)
    return key.Add(static_cast<char>(kUnitKey + exponent));
  key.Add(exponent < 0 ? kTinyKey : kHugeKey);
  AppendBigEndian(static_cast<Uint128>(exponent), 4, key);
}

// The number is 0.DIGITS times ten to the `exponent`. Each byte has two digits, and a bit that says whether more
// follow.
void AppendNumberKey(bool is_negative, std::string_view digits, std::int64_t exponent, Bytes& key) {
  digits = digits.substr(0, digits.find_last_not_of('0') + 1);
  if (digits.empty()) return key.Add(kZeroKey);
  const std::size_t start = key.size();
  AppendExponent(exponent, key);
  for (std::size_t i = 0; i < digits.size(); i += 2) {
    const int pair = (10 * (digits[i] - '0')) + (i + 1 < digits.size() ? digits[i + 1] - '0' : 0);
    key.Add(static_cast<char>((2 * pair) + (i + 2 < digits.size() ? 1 : 0)));
  }
  if (is_negative) FlipFrom(start, key);
}

void AppendTextKey(std::string_view text, Bytes& key) {
  key.Add(kTextKey);
  const auto is_plain = [](char c) { return static_cast<unsigned char>(c) > 1; };
  const std::size_t plain_size = std::ranges::find_if_not(text, is_plain) - text.begin();
  key.Add(text.substr(0, plain_size));
  for (const char c : text.substr(plain_size)) {
    const bool is_escaped = !is_plain(c);
    if (is_escaped) key.Add('\1');
    key.Add(is_escaped ? static_cast<char>(c + 1) : c);
  }
  key.Add('\0');
}

void AppendSpelledKey(std::string_view text, Bytes& key) {
  if (const auto number = ScanNumber(text)) {
    const auto [digits, power] = number->significand();
    return AppendNumberKey(number->sign == '-', digits, power + std::ssize(digits), key);
  }
  const std::optional<double> special = ParseNonFinite(text);
  if (!special) return AppendTextKey(text, key);
  key.Add(std::isnan(*special) ? kNanKey : kInfinityKey);
  if (*special < 0) FlipFrom(key.size() - 1, key);
}

// Gives what AppendNumberKey would, without spelling the digits of a number that has at most 18.
void AppendExactKey(Int128 number, int scale, Bytes& key) {
  constexpr std::int64_t kLimit = 1'000'000'000'000'000'000;
  if (number <= -kLimit || number >= kLimit) {
    std::string text;
    AppendDecimal(number, scale, text);
    return AppendSpelledKey(text, key);
  }
  if (number == 0) return key.Add(kZeroKey);
  auto rest = static_cast<std::uint64_t>(number < 0 ? -number : number);
  int digit_count = 1;
  for (std::uint64_t power = 10; power <= rest; power *= 10) ++digit_count;
  if (digit_count % 2 == 1) rest *= 10;
  std::size_t pair_count = (digit_count + 1) / 2;
  for (; rest % 100 == 0; rest /= 100) --pair_count;
  const std::size_t start = key.size();
  AppendExponent(digit_count - scale, key);
  char* const pairs = key.Extend(pair_count);
  for (std::uint64_t more = 0; pair_count > 0; rest /= 100, more = 1)
    pairs[--pair_count] = static_cast<char>((2 * (rest % 100)) + more);
  if (number < 0) FlipFrom(start, key);
}

Cell CellOfPacked(Packed value) {
  const Tag tag = value.tag();
  switch (tag) {
    case Tag::kNull:
    case Tag::kKept: return {};
    case Tag::kBoolean: return {.tag = tag, .number = value.As<bool>() ? 1 : 0};
    case Tag::kDouble: return {.tag = tag, .real = value.As<double>()};
    case Tag::kDecimal: return {.tag = tag, .scale = value.scale(), .number = value.As<Int128>()};
    case Tag::kUuid: return {.tag = tag, .number = value.As<Int128>()};
    case Tag::kDate: return {.tag = tag, .number = value.As<Days>()};
    case Tag::kList:
    case Tag::kStruct: return {.tag = tag, .text = value.bytes()};
    default:
      return tag < Tag::kText ? Cell{.tag = tag, .number = value.As<std::int64_t>()}
                              : Cell{.tag = tag, .text = value.Text()};
  }
}

// A struct's type may gain fields, in which its earlier values are NULL, so those are left out.
void AppendNestedKey(Packed value, Bytes& key) {
  key.Add(kNestedKey);
  if (value.tag() == Tag::kList) {
    for (const Packed item : value.Items()) AppendKey(CellOfPacked(item), key);
  } else {
    for (const auto [name, field] : value.Fields()) {
      if (field.IsNull()) continue;
      AppendTextKey(name, key);
      AppendKey(CellOfPacked(field), key);
    }
  }
  key.Add('\0');
}

}  // namespace

Cell CellOf(const Vector& values, std::size_t row, Packer& scratch) {
  if (values.IsNull(row)) return {};
  const Type& type = values.type();
  switch (type.kind) {
    case Kind::kInteger: return Cell::Integer(values.Get<std::int64_t>(row));
    case Kind::kDecimal: return {.tag = Tag::kDecimal, .scale = type.scale, .number = values.Exact(row)};
    case Kind::kDate: return {.tag = Tag::kDate, .number = values.Get<Days>(row)};
    case Kind::kBinary: return Cell::Binary(values.Text(row));
    case Kind::kText:
      return {.tag = type.flavour == Flavour::kObjectId ? Tag::kObjectId : Tag::kText, .text = values.Text(row)};
    default: break;
  }
  scratch.Truncate();
  Pack(values, row, scratch);
  return CellOfPacked(scratch.At());
}

void PackCell(const Cell& cell, Packer& out) {
  switch (cell.tag) {
    case Tag::kNull: return out.Put(cell.tag);
    case Tag::kBoolean: return out.Put(cell.tag, cell.number != 0);
    case Tag::kDouble: return out.Put(cell.tag, cell.real);
    case Tag::kDecimal: return out.Decimal(cell.number, cell.scale);
    case Tag::kUuid: return out.Put(cell.tag, cell.number);
    case Tag::kDate: return out.Put(cell.tag, static_cast<Days>(cell.number));
    case Tag::kList:
    case Tag::kStruct: return out.Copy(Packed(cell.text.data()));  // NOLINT(bugprone-suspicious-stringview-data-usage)
    default:
      cell.tag < Tag::kText ? out.Put(cell.tag, static_cast<std::int64_t>(cell.number)) : out.Text(cell.text, cell.tag);
  }
}

bool SetCell(const Cell& cell, Vector& out, std::size_t row, const TimeZone& zone) {
  const Type& type = out.type();
  if (cell.IsNull()) {
    out.SetNull(row);
  } else if ((cell.tag == Tag::kInteger && type.kind == Kind::kInteger) ||
             (cell.tag == Tag::kDecimal && type.kind == Kind::kDecimal && cell.scale == type.scale)) {
    out.SetExact(row, cell.number);
  } else if (cell.tag == Tag::kDate && type.kind == Kind::kDate) {
    out.Set(row, static_cast<Days>(cell.number));
  } else if ((cell.tag == Tag::kText && type.kind == Kind::kText) ||
             (cell.tag == Tag::kBinary && type.kind == Kind::kBinary)) {
    out.SetText(row, cell.text);
  } else {
    Packer packed;
    PackCell(cell, packed);
    return Unpack(packed.At(), out, row, zone);
  }
  return true;
}

void AppendCell(const Cell& cell, Bytes& row) {
  if (AppendShortNumber(cell, row)) return;
  if (cell.tag == Tag::kText && cell.text.size() < kDecimalByte - kShortTextByte) {
    row.Add(static_cast<char>(kShortTextByte + cell.text.size()));
    return row.Add(cell.text);
  }
  row.Add(cell.tag == Tag::kDecimal ? static_cast<char>(kDecimalByte + cell.scale) : static_cast<char>(cell.tag));
  if (cell.tag >= Tag::kText) {
    row.AddVarint(cell.text.size());
    row.Add(cell.text);
  } else if (cell.tag == Tag::kDouble) {
    row.Add({reinterpret_cast<const char*>(&cell.real), sizeof cell.real});
  } else if (!cell.IsNull()) {
    AppendSigned(cell.number, row);
  }
}

[[gnu::flatten]] void AppendCellOf(const Vector& values, std::size_t index, Packer& scratch, Bytes& row) {
  AppendCell(CellOf(values, index, scratch), row);
}

[[gnu::flatten]] void SplitRow(std::string_view row, std::span<Cell> cells) {
  const char* at = row.data();
  const char* const end = at + row.size();
  for (Cell& cell : cells) at == end ? static_cast<void>(cell.tag = Tag::kNull) : ReadCell(at, cell);
}

void AppendKey(const Cell& cell, Bytes& key, bool descends) {
  const std::size_t start = key.size();
  switch (cell.tag) {
    case Tag::kNull: return key.Add(kNullKey);
    case Tag::kBoolean: key.Add(static_cast<char>(kFalseKey + cell.number)); break;
    case Tag::kNumeric: AppendSpelledKey(cell.text, key); break;
    case Tag::kDouble: {
      std::string text;
      AppendDouble(cell.real, text);
      AppendSpelledKey(text, key);
      break;
    }
    case Tag::kUuid:
      key.Add(kUuidKey);
      AppendBigEndian(static_cast<Uint128>(cell.number), sizeof(Uint128), key);
      break;
    case Tag::kList:
    case Tag::kStruct:
      AppendNestedKey(Packed(cell.text.data()), key);  // NOLINT(bugprone-suspicious-stringview-data-usage)
      break;
    default: cell.tag < Tag::kText ? AppendExactKey(cell.number, cell.scale, key) : AppendTextKey(cell.text, key);
  }
  if (descends) FlipFrom(start, key);
}

std::string KeyOf(const Cell& cell, bool descends) {
  Bytes key;
  AppendKey(cell, key, descends);
  return key.Text();
}

std::string KeyFamily(const Type& type) {
  if (type.kind == Kind::kNull) return "";
  return type.IsNumber() ? "number" : std::to_string(static_cast<int>(TagOf(type.kind)));
}

bool HasExactKeys(const Type& type) { return !type.IsNested() && type.kind != Kind::kNumeric; }

std::string DescribeCells(const std::vector<std::string>& names, std::span<const Cell> cells) {
  std::vector<std::string> parts;
  for (const Cell& cell : cells) {
    Packer packed;
    PackCell(cell, packed);
    parts.push_back(Printable(names.at(parts.size())) + " = " +
                    (cell.IsNull() ? "NULL" : Excerpt(TextOf(packed.At()))));
  }
  return Join(parts);
}

}  // namespace millrace::live
