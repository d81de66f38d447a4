#include "base/letter_case.h"

#include <unicode/locid.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <vector>

namespace millrace {
namespace {

std::vector<icu::UnicodeString> Words(const icu::UnicodeString& name) {
  std::vector<icu::UnicodeString> words;
  UChar32 previous = 0;
  for (std::int32_t i = 0; i < name.length(); i = name.moveIndex32(i, 1)) {
    const UChar32 letter = name.char32At(i);
    if ((U_GET_GC_MASK(letter) & (U_GC_L_MASK | U_GC_M_MASK | U_GC_N_MASK)) == 0) {
      previous = 0;
      continue;
    }
    const bool ends_capitals = u_islower(name.char32At(name.moveIndex32(i, 1))) != 0;
    if (previous == 0 || (u_isupper(letter) != 0 && (u_isupper(previous) == 0 || ends_capitals))) words.emplace_back();
    words.back().append(previous = letter);
  }
  return words;
}

}  // namespace

std::string InCase(const std::string& name, LetterCase style) {
  const icu::Locale& root = icu::Locale::getRoot();
  icu::UnicodeString text = icu::UnicodeString::fromUTF8(name);
  std::string spelled;
  if (style == LetterCase::kUpper) return text.toUpper(root).toUTF8String(spelled);
  if (style == LetterCase::kLower) return text.toLower(root).toUTF8String(spelled);
  for (icu::UnicodeString& word : Words(text)) {
    word.toLower(root);
    if (!spelled.empty() && style == LetterCase::kSnake) spelled += '_';
    if (!spelled.empty() && style == LetterCase::kCamel)
      word.replace(0, word.moveIndex32(0, 1), u_totitle(word.char32At(0)));
    word.toUTF8String(spelled);
  }
  return spelled.empty() ? name : name.substr(0, name.find_first_not_of('_')) + spelled;
}

}  // namespace millrace
