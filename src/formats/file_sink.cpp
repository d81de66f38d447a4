#include "formats/file_sink.h"

#include "base/error.h"
#include "base/text.h"

namespace millrace {
namespace {

class Replacement final : public Transaction {
 public:
  explicit Replacement(const Path& target)
      : target_(target), pending_(target.parent_path() / (".millrace-" + RandomName() + ".tmp")) {}

  const Path& path() const { return pending_.path(); }
  void Commit() override { pending_.Replace(target_); }

 private:
  Path target_;
  PendingFile pending_;
};

class TextSink final : public FileSink {
 public:
  TextSink(FileLocation file, std::function<std::unique_ptr<RowEncoder>()> new_encoder)
      : FileSink(std::move(file)), new_encoder_(std::move(new_encoder)) {}

 protected:
  Load WriteFile(const Rel& rows, Evaluator& evaluator, const Path& path) override {
    Load load;
    File file = File::Create(path);
    const auto encoder = new_encoder_();
    std::string bytes;
    encoder->Begin(rows.schema(), bytes);
    const auto stream = evaluator.Stream(rows);
    while (const Batch* batch = stream->Next()) {
      encoder->Append(*batch, bytes);
      load.row_count += static_cast<std::int64_t>(batch->row_count);
      file.Write(bytes);
      bytes.clear();
    }
    encoder->End(bytes);
    file.Write(bytes);
    load.warnings = encoder->Warnings();
    return load;
  }

 private:
  std::function<std::unique_ptr<RowEncoder>()> new_encoder_;
};

}  // namespace

std::string FileSink::Describe() const { return fmt::format("the file '{}'", Printable(file_.shown)); }

void FileSink::Check(const Schema& /*schema*/) {
  std::error_code error;
  const bool is_taken =
      std::filesystem::exists(file_.path, error) && !std::filesystem::is_regular_file(file_.path, error);
  if (is_taken || !file_.path.has_filename())
    throw Error(ErrorKind::kInvalid, "{} is a folder or a device. Name a file.", Excerpt(file_.shown));
}

Load FileSink::Write(const Rel& rows, Evaluator& evaluator) {
  // A link keeps pointing at the file.
  std::error_code error;
  const Path linked = std::filesystem::canonical(file_.path, error);
  auto replacement = std::make_shared<Replacement>(error ? file_.path : linked);
  Load load = WriteFile(rows, evaluator, replacement->path());
  SyncPath(replacement->path());
  load.transaction = std::move(replacement);
  return load;
}

std::unique_ptr<Sink> TextFileSink(FileLocation file, std::function<std::unique_ptr<RowEncoder>()> new_encoder) {
  return std::make_unique<TextSink>(std::move(file), std::move(new_encoder));
}

}  // namespace millrace
