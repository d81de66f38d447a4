#include "formats/csv_records.h"

#include <gtest/gtest.h>

namespace millrace::csv {
namespace {

using Records = std::vector<std::vector<std::string>>;

Records Split(std::string_view text, std::size_t block_bytes) {
  const PendingFile scratch(std::filesystem::temp_directory_path() / RandomName());
  File::Create(scratch.path()).Write(text);
  const File file = File::OpenToRead(scratch.path());
  Records all;
  Block block;
  std::vector<Field> fields;
  for (BlockReader blocks(file, {}, 0, block_bytes); blocks.Next(block);) {
    for (RecordCursor records(block, {}); records.Next(fields);) {
      all.emplace_back();
      for (const Field& field : fields) all.back().emplace_back(field.IsNull() ? "NULL" : field.text);
    }
  }
  return all;
}

std::uint64_t OffsetOfFault(std::string_view text) {
  try {
    Split(text, 4);
  } catch (const Malformed& fault) {
    return fault.offset;
  }
  return UINT64_MAX;
}

TEST(CsvRecords, WhereABlockEndsChangesNothing) {
  const std::string_view text = "a,\"b\n\"\"c\"\"\n\",\r\n\n5\" nail,\"\",é\n\"\"\"\",\",\"\r\nlast";
  const Records expected{{"a", "b\n\"c\"\n", "NULL"}, {"5\" nail", "", "é"}, {"\"", ","}, {"last"}};
  for (std::size_t size = 1; size <= text.size() + 1; ++size) EXPECT_EQ(Split(text, size), expected) << size;
}

TEST(CsvRecords, AFaultNamesTheStartOfItsRecord) {
  EXPECT_EQ(OffsetOfFault("a,b\n1,\"never closed\n2,x\n"), 4);
  EXPECT_EQ(OffsetOfFault("a,b\n1,2\n\"x\"y,3\n"), 8);
  EXPECT_EQ(OffsetOfFault("a,b\n1,caf\xE9\n"), 4);
}

}  // namespace
}  // namespace millrace::csv
