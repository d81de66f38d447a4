#include "base/json_text.h"
#include "base/spelling.h"
#include "base/text_tail.h"
#include "formats/row_encoder.h"

namespace millrace {
namespace {

class JsonRows final : public RowEncoder {
 public:
  explicit JsonRows(bool is_array) : is_array_(is_array) {}

  void Begin(const Schema& schema, std::string& /*out*/) override {
    for (const Column& column : schema) {
      std::string& opening = openings_.emplace_back(openings_.empty() ? "{" : ",");
      AppendJsonString(column.name, opening);
      opening += ':';
    }
  }

  void Append(const Batch& batch, std::string& out) override {
    TextTail tail(out);
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      if (is_array_) tail.Put(has_rows_ ? ",\n" : "[\n");
      has_rows_ = true;
      for (std::size_t i = 0; i < openings_.size(); ++i) {
        tail.Put(openings_[i]);
        AppendJson(batch.columns[i], row, tail);
      }
      tail.Put('}');
      if (!is_array_) tail.Put('\n');
    }
  }

  void End(std::string& out) override {
    if (is_array_) out += has_rows_ ? "\n]\n" : "[]\n";
  }

 private:
  bool is_array_;
  bool has_rows_ = false;
  std::vector<std::string> openings_;  // What comes before each value.
};

}  // namespace

std::unique_ptr<RowEncoder> JsonLinesEncoder() { return std::make_unique<JsonRows>(false); }

std::unique_ptr<RowEncoder> JsonArrayEncoder() { return std::make_unique<JsonRows>(true); }

}  // namespace millrace
