#include <gtest/gtest.h>

#include <random>

#include "usual_json.h"

namespace millrace::json {
namespace {

TEST(UsualRecords, TakeOnlyWhatTheParserReadsAlike) {
  const std::string model = R"({"id": 12,"a long key":"t\u00e9\n\"x","ok":true,"price":-10.25,"far":1.5e30,"no":null,)"
                            R"("lines":[{"n":1,"tags":["a"]},{"n":null,"tags":[ ]}],"名":{"x":0.12345678901234567}})";
  const Block block = Block::Of(model, '\n');
  Parser parser;
  const Document& parsed = *parser.Parse(block.text());
  EXPECT_EQ(IsReadAlike(parsed, model), true);
  EXPECT_EQ(IsReadAlike(parsed, R"({ "ok" : false , "far" : 3 })"), true);

  constexpr std::string_view kBytes = "{}[]\",:\\ \n\t\f0019.eE-+ntu";
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed)
  int taken_count = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text = model;
    for (std::size_t edits = 1 + (random() % 2); edits > 0; --edits) {
      const std::size_t at = random() % text.size();
      const std::size_t cut = random() % 2 == 0 ? 0 : random() % 6;
      text.replace(at, cut, random() % 4 == 3 ? 17 : random() % 2, kBytes[random() % kBytes.size()]);
    }
    const std::optional<bool> is_alike = IsReadAlike(parsed, text);
    ASSERT_NE(is_alike, false) << text;
    taken_count += is_alike ? 1 : 0;
  }
  EXPECT_GT(taken_count, 1000);
}

}  // namespace
}  // namespace millrace::json
