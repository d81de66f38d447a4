#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <random>

#include "formats/csv/records.h"

namespace millrace::csv {
namespace {

// Each row with its line and flaw, and whether the text up to each of its line ends is whole records.
std::string ShownRecords(const std::string& text, const Dialect& dialect) {
  std::string shown;
  try {
    RecordCursor cursor(Block::Of(text, '\n'), dialect, 1000);
    for (Row row; cursor.Next(row);) {
      shown += fmt::format("\n{} {}:", row.line, row.flaw == nullptr ? "" : row.flaw->code());
      for (const Cell& cell : row.cells) shown += fmt::format("{}[{}]", static_cast<int>(cell.kind), cell.text);
      const std::size_t end = text.find('\n', row.raw.data() + row.raw.size() - cursor.block().bytes.data());
      if (end != std::string::npos && WholeRecords(text.substr(0, end + 1), dialect) != end + 1) return "cut wrongly";
    }
  } catch (const OpenQuote& quote) {
    shown += fmt::format("open at {}", quote.line);
  }
  std::erase(shown, '~');
  return shown;
}

// A delimiter of two bytes keeps the cursor off its fast path.
TEST(CsvRecords, TheFastPathGivesWhatTheGeneralOneDoes) {
  constexpr std::array kFields{"",
                               "a",
                               "a longer text without any mark",
                               R"("")",
                               R"("x,y")",
                               "\"two\r\nlines\"",
                               R"("say ""so""")",
                               R"("""")",
                               " ",
                               "\r",
                               R"(5" nail)",
                               R"("a" )",
                               R"("a"b"c")",
                               "\""};
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 600; ++round) {
    std::string text;
    const std::size_t choices = round % 3 == 0 ? kFields.size() : 8 + (random() % 6);
    for (std::size_t left = random() % (round % 50 == 1 ? 10'000 : 80); left > 0; --left) {
      text += kFields.at(random() % choices);
      if (left > 1 || round % 2 == 0) text += std::array{",", ",", ",", "\n", "\r\n"}.at(random() % 5);
    }
    std::string other;
    for (const char c : text) other += c == ',' ? ",~" : std::string(1, c);
    const std::string shown = ShownRecords(text, {});
    ASSERT_NE(shown, "cut wrongly") << text;
    ASSERT_EQ(shown, ShownRecords(other, {.delimiter_rest = "~"})) << text;
  }
}

}  // namespace
}  // namespace millrace::csv
