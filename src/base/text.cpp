#include "base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <unicode/locid.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <unicode/ustring.h>
#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/secret_mask.h"

namespace millrace {
namespace {

// The character at `offset`, which moves past it. Negative for bytes that are not UTF-8.
UChar32 NextCharacter(std::string_view text, std::size_t& offset) {
  UChar32 character = 0;
  U8_NEXT(text, offset, text.size(), character);  // NOLINT: ICU's macro.
  return character;
}

std::size_t CellsOf(UChar32 character) {
  if (character < 0x300) return 1;
  if ((U_GET_GC_MASK(character) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) != 0) return 0;
  const int width = u_getIntPropertyValue(character, UCHAR_EAST_ASIAN_WIDTH);
  return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}

// Swapping two neighbours counts as one edit: it is the commonest slip.
std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> current(b.size() + 1);
  std::iota(current.begin(), current.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(current);
    current[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        current[j] = std::min(current[j], older[j - 2] + 1);
      }
    }
  }
  return current.back();
}

std::vector<std::string> Number(std::vector<std::string> names, std::string (*key_of)(std::string_view)) {
  std::unordered_set<std::string> taken;
  for (const std::string& name : names) taken.insert(key_of(name));
  std::unordered_map<std::string, int> uses;
  for (std::string& name : names) {
    int& use = uses[key_of(name)];
    if (++use == 1) continue;
    while (!taken.insert(key_of(fmt::format("{}_{}", name, use))).second) ++use;
    name = fmt::format("{}_{}", name, use);
  }
  return names;
}

}  // namespace

std::string_view Trim(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string FoldCase(std::string_view text) {
  std::string folded;
  if (IsAscii(text)) {
    folded = text;
    for (char& c : folded) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return folded;
  }
  return icu::UnicodeString::fromUTF8(text).toLower(icu::Locale::getRoot()).toUTF8String(folded);
}

bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; };
  const auto* differing = std::ranges::mismatch(a, b, {}, lower, lower).in1;
  return differing == a.end() || (static_cast<unsigned char>(*differing) >= 0x80 && FoldCase(a) == FoldCase(b));
}

std::size_t CountCharacters(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (static_cast<unsigned char>(c) & 0xC0) != 0x80; });
}

std::size_t DisplayWidth(std::string_view text) {
  std::size_t width = 0;
  for (std::size_t offset = 0; offset < text.size();) width += CellsOf(NextCharacter(text, offset));
  return width;
}

std::string_view FitWidth(std::string_view text, std::size_t width) {
  std::size_t used = 0;
  for (std::size_t offset = 0; offset < text.size();) {
    const std::size_t start = offset;
    used += CellsOf(NextCharacter(text, offset));
    if (used > width) return text.substr(0, start);
  }
  return text;
}

std::string Printable(std::string_view bytes) {
  std::string out;
  for (std::size_t offset = 0; offset < bytes.size();) {
    const std::size_t start = offset;
    const UChar32 character = NextCharacter(bytes, offset);
    const std::string_view piece = bytes.substr(start, offset - start);
    if (character == '\n') {
      out += "\\n";
    } else if (character == '\r') {
      out += "\\r";
    } else if (character == '\t') {
      out += "\\t";
    } else if (character < 0x20 || (character >= 0x7F && character < 0xA0)) {
      for (const char byte : piece) out += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    } else {
      out += piece;
    }
  }
  return out;
}

std::string Excerpt(std::string_view bytes) {
  constexpr std::size_t kLongestRead = 20'000;
  const std::string masked = Masked(bytes.substr(0, kLongestRead));  // A secret that is cut short is no longer found.
  const std::string_view start = FitWidth(std::string_view(masked).substr(0, 1000), 100);
  return fmt::format("'{}{}'", Printable(start), start.size() < masked.size() ? "..." : "");
}

std::string Sentence(std::string_view text) {
  std::string line;
  for (const char c : Masked(Trim(text))) {
    const bool is_space = c == '\n' || c == '\t' || c == ' ';
    if (!is_space || !line.ends_with(' ')) line += is_space ? ' ' : c;
  }
  return Printable(FitWidth(line, 600)) + (line.ends_with('.') || line.ends_with('?') ? "" : ".");
}

std::string DecodePercents(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool is_escape =
        text[i] == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return decoded;
}

std::string Base64(std::string_view bytes) {
  std::string out(((bytes.size() + 2) / 3 * 4) + 1, '\0');
  out.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(out.data()),
                             reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size())));
  return out;
}

std::optional<std::string> FromBase64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](unsigned char c) { return std::isspace(c) != 0; });
  digits.erase(digits.find_last_not_of('=') + 1);
  const std::size_t count = digits.size();
  if (count % 4 == 1 || digits.find('=') != std::string::npos) return std::nullopt;
  digits.resize((count + 3) / 4 * 4, 'A');
  std::string bytes(digits.size(), '\0');
  const int size =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(digits.data()), static_cast<int>(digits.size()));
  if (std::cmp_not_equal(size, digits.size() / 4 * 3)) return std::nullopt;
  bytes.resize(count * 3 / 4);
  return bytes;
}

std::string Hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string digits;
  for (const unsigned char byte : bytes) (digits += kDigits[byte >> 4]) += kDigits[byte & 15];
  return digits;
}

std::string FromHex(std::string_view digits) {
  std::string bytes;
  for (std::size_t i = 0; i + 1 < digits.size(); ++i) {
    unsigned char byte = 0;
    if (std::from_chars(digits.data() + i, digits.data() + i + 2, byte, 16).ptr != digits.data() + i + 2) continue;
    bytes += static_cast<char>(byte);
    ++i;
  }
  return bytes;
}

bool AppendUtf16(std::u16string_view units, std::string& out) {
  const std::size_t start = out.size();
  const auto room = static_cast<std::int32_t>(units.size() * 3);
  out.resize(start + room);
  std::int32_t size = 0;
  UErrorCode status = U_ZERO_ERROR;
  u_strToUTF8(&out[start], room, &size, units.data(), static_cast<std::int32_t>(units.size()), &status);
  const bool is_whole = status <= U_ZERO_ERROR;
  out.resize(start + (is_whole ? size : 0));
  return is_whole;
}

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> texts) {
  return std::ranges::count(texts, text) > 0;
}

std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

std::string Enclose(std::string_view text, char mark) {
  std::string out(1, mark);
  for (const char c : text) out.append(c == mark ? 2 : 1, c);
  return out += mark;
}

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string ReplaceVariables(std::string_view text,
                             const std::function<std::string(const std::string& name, std::size_t offset)>& value_of) {
  std::string out;
  std::size_t done = 0;
  while (true) {
    const std::size_t open = text.find("${", done);
    const std::size_t close = text.find('}', open);
    if (close == std::string_view::npos) return out += text.substr(done);
    out += text.substr(done, open - done);
    out += value_of(std::string(text.substr(open + 2, close - open - 2)), open);
    done = close + 1;
  }
}

std::string WithThousands(std::int64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string Nearest(std::string_view name, std::span<const std::string> candidates) {
  constexpr std::size_t kLongestCompared = 200;
  const std::string wanted = FoldCase(name.substr(0, kLongestCompared));
  const std::size_t tolerance = std::max<std::size_t>(1, (wanted.size() + 1) / 3);
  std::string best;
  std::size_t best_distance = SIZE_MAX;
  for (const std::string& candidate : candidates) {
    const std::string folded = FoldCase(std::string_view(candidate).substr(0, kLongestCompared));
    const std::size_t distance = EditDistance(wanted, folded);
    const std::size_t shorter = std::min(wanted.size(), folded.size());
    const bool abbreviates = shorter >= 3 && distance == std::max(wanted.size(), folded.size()) - shorter &&
                             (wanted.front() == folded.front() || distance <= shorter);
    if ((distance <= tolerance || abbreviates) && distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::vector<std::string> MakeDistinct(std::vector<std::string> names) { return Number(std::move(names), FoldCase); }

std::vector<std::string> NumberRepeats(std::vector<std::string> names) {
  return Number(std::move(names), [](std::string_view name) { return std::string(name); });
}

}  // namespace millrace
