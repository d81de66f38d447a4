#include "base/text_tail.h"

#include <gtest/gtest.h>

namespace millrace {
namespace {

TEST(TextTail, FindsASpecialByteAtEveryPlaceOfEveryLength) {
  const auto is_special = [](TextTail::Bytes bytes) { return bytes < ' '; };
  std::string text = "start";
  std::string expected = text;
  {
    TextTail tail(text);
    for (std::string piece; piece.size() < 70; piece += static_cast<char>('A' + (piece.size() * 2))) {
      EXPECT_TRUE(tail.PutUnless(piece, is_special));
      expected += piece;
      for (std::size_t at = 0; at < piece.size(); ++at)
        EXPECT_FALSE(tail.PutUnless(std::string(piece).replace(at, 1, "\n"), is_special));
    }
  }
  EXPECT_EQ(text, expected);
}

}  // namespace
}  // namespace millrace
