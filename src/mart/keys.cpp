#include "mart/keys.h"

#include "base/spelling.h"

namespace millrace::mart {
namespace {

// With no exponent, and no zero that could be left out.
std::string PlainNumber(const NumberText& number) {
  constexpr std::int64_t kMostZeros = 1000;
  auto [digits, power] = number.significand();
  if (digits.empty()) return "0";
  if (std::abs(power) > kMostZeros + std::ssize(digits)) {
    digits += "e" + std::to_string(power);
  } else if (power >= 0) {
    digits.append(power, '0');
  } else {
    digits.insert(0, std::max<std::int64_t>(1 - power - std::ssize(digits), 0), '0');
    digits.insert(digits.size() + power, ".");
  }
  return number.sign == '-' ? "-" + digits : digits;
}

}  // namespace

std::string KeyText(Kind kind, std::string text) {
  constexpr std::string_view kMidnight = " 00:00:00";
  if (kind == Kind::kTimestamp && text.ends_with(kMidnight)) text.resize(text.size() - kMidnight.size());
  if (kind != Kind::kDecimal && kind != Kind::kNumeric && kind != Kind::kDouble) return text;
  const auto number = ScanNumber(text);
  return number ? PlainNumber(*number) : text;
}

std::optional<std::string> KeyText(Kind kind, const Vector& values, std::size_t row) {
  if (values.IsNull(row)) return std::nullopt;
  return KeyText(kind, TextOf(values, row));
}

// FNV-1a.
void ShardHash::Add(const std::optional<std::string>& key_text) {
  constexpr std::uint64_t kPrime = 0x100000001B3;
  if (key_text) {
    for (const unsigned char byte : *key_text) state_ = (state_ ^ byte) * kPrime;
  }
  state_ *= kPrime;  // The zero byte that ends it.
}

// Lamping and Veach's jump hash: one more shard takes its rows evenly from the others, and moves no other row.
int ShardHash::Among(int shard_count) const {
  constexpr std::uint64_t kMultiplier = 2862933555777941757;
  constexpr double kScale = 2147483648.0;
  std::uint64_t random = state_;
  std::int64_t shard = 0;
  for (std::int64_t next = 0; next < shard_count;) {
    shard = next;
    random = (random * kMultiplier) + 1;
    next =
        static_cast<std::int64_t>(static_cast<double>(shard + 1) * (kScale / static_cast<double>((random >> 33) + 1)));
  }
  return static_cast<int>(shard);
}

}  // namespace millrace::mart
