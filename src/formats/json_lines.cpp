#include "base/json_text.h"
#include "base/spelling.h"
#include "formats/file_sink.h"
#include "formats/formats.h"

namespace millrace {
namespace {

class Encoder final : public RowEncoder {
 public:
  void Begin(const Schema& schema, std::string& /*out*/) override {
    for (const Column& column : schema) {
      std::string& opening = openings_.emplace_back(openings_.empty() ? "{" : ",");
      AppendJsonString(column.name, opening);
      opening += ':';
    }
  }

  void Append(const Batch& batch, std::string& out) override {
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      for (std::size_t i = 0; i < openings_.size(); ++i) AppendJson(batch.columns[i], row, out += openings_[i]);
      out += "}\n";
    }
  }

 private:
  std::vector<std::string> openings_;  // What comes before each value.
};

}  // namespace

std::unique_ptr<RowEncoder> JsonLinesEncoder() { return std::make_unique<Encoder>(); }

Format JsonLinesFormat() {
  return {
      .name = "jsonl", .endings = {".jsonl", ".ndjson"}, .write = [](NodeContext& /*node*/, const FileLocation& file) {
        return TextFileSink(file, JsonLinesEncoder);
      }};
}

}  // namespace millrace
