#include "base/text.h"
#include "formats/file_sink.h"
#include "formats/formats.h"
#include "sdk/intake.h"
#include "sdk/table_fit.h"

namespace millrace {
namespace {

class ParquetSource final : public Source {
 public:
  ParquetSource(FileLocation file, const Settings& settings) : file_(std::move(file)), settings_(settings) {}

  std::string Describe() const override { return "the file " + Excerpt(file_.shown); }
  std::vector<std::string> Warnings() const override { return warnings_; }

  Rel Rows(Evaluator& evaluator, const Reading& reading) override {
    const auto is_declared_text = [&](const std::string& name) {
      for (const Entry<Type>& entry : settings_.Get(kTypes)) {
        if (EqualsIgnoringCase(entry.key, name)) return entry.value.kind == Kind::kText;
      }
      return settings_.Get(kAllText);
    };
    const Rel rows = evaluator.ReadParquet({file_.path}, is_declared_text);
    warnings_ = evaluator.CheckParquet(file_.path, rows.schema());
    const auto declared = DeclaredTypes(settings_, rows.schema());
    std::vector<Intake> intakes;
    intakes.reserve(declared.size());
    for (std::size_t i = 0; i < declared.size(); ++i) intakes.push_back({declared[i].value_or(rows.schema()[i].type)});
    return Admit(rows, intakes, reading.bad_rows, evaluator, std::string(kTypes.key));
  }

 private:
  FileLocation file_;
  Settings settings_;
  std::vector<std::string> warnings_;
};

class ParquetSink final : public FileSink {
 public:
  using FileSink::FileSink;

  void Check(const Schema& schema) override {
    FileSink::Check(schema);
    RefuseFoldedNames(schema, "Readers of Parquet");
  }

 protected:
  Load WriteFile(const Rel& rows, Evaluator& evaluator, const Path& path) override {
    return {.row_count = evaluator.WriteParquet(rows, path)};
  }
};

}  // namespace

Format ParquetFormat() {
  return {
      .name = "parquet",
      .endings = {".parquet"},
      .read = [](NodeContext& node, const FileLocation& file) { return std::make_unique<ParquetSource>(file, node); },
      .write = [](NodeContext& /*node*/, const FileLocation& file) { return std::make_unique<ParquetSink>(file); }};
}

}  // namespace millrace
