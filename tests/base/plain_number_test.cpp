#include "base/plain_number.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace millrace {
namespace {

TEST(PlainNumber, TakesOnlyTheUsualSpelling) {
  PlainNumber number;
  for (const char* text : {"", "-", "+1", "01", "1.", ".5", "1e5", " 1", "1 ", "1,5", "1.2.3", "12345678/", "1234567:9",
                           "12345678901234567890", "1.2345678901234567890", "0.12345678901234567890", "١٢٣٤"})
    EXPECT_FALSE(number.Scan(text)) << text;
  ASSERT_TRUE(number.Scan("-0.0009999999999999999999"));
  EXPECT_EQ(number.digits, 9'999'999'999'999'999'999U);
  EXPECT_EQ(number.whole_digits, 0);
  EXPECT_EQ(number.places, 22);
  ASSERT_TRUE(number.Scan("-123456789,25", ','));
  EXPECT_TRUE(number.Scaled(3) == -123'456'789'250);
}

TEST(PlainNumber, GivesADoubleOnlyIfThatIsTheNearestAndPrintsAlike) {
  std::mt19937_64 random(7);  // NOLINT(bugprone-random-generator-seed)
  int taken_count = 0;
  for (int i = 0; i < 100'000; ++i) {
    std::string text;
    AppendDecimal((random() >> (1 + (random() % 40))) * Int128{i % 2 == 0 ? 1 : -1}, static_cast<int>(random() % 29),
                  text);
    PlainNumber number;
    double value = 0;
    ASSERT_TRUE(number.Scan(text)) << text;
    if (!number.ToDouble(value)) continue;
    ++taken_count;
    ASSERT_EQ(value, std::strtod(text.c_str(), nullptr)) << text;
    ASSERT_EQ(fmt::format("{:.{}f}", value, number.places), text);
    double padded = 0;
    ASSERT_TRUE(DecimalToDouble(number.Scaled(number.places + (i % 10)), number.places + (i % 10), padded)) << text;
    ASSERT_EQ(padded, value) << text;
  }
  EXPECT_GT(taken_count, 60'000);
}

}  // namespace
}  // namespace millrace
