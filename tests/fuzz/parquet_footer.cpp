// The two encodings inside a Parquet file's footer.
#include "formats/arrow_schema.h"
#include "formats/thrift.h"
#include "target.h"

namespace millrace {
namespace {

void Walk(const thrift::Encoded& value) {
  value.Number();
  value.Text();
  for (const thrift::Encoded& item : value.Items()) Walk(item);
  for (const auto& field : value.Fields()) Walk(field.second);
}

}  // namespace

void Fuzz(std::string_view input) {
  DurationPlaces(input);
  std::string again;
  try {
    Walk(thrift::Encoded::Root(input));
    again = thrift::Encoded::Struct(thrift::Encoded::Root(input).Fields()).bytes;
  } catch (const thrift::Damaged&) {
    return;
  }
  Require(thrift::Encoded::Struct(thrift::Encoded::Root(again).Fields()).bytes == again);
}

}  // namespace millrace
