#include "formats/json/file_grid.h"

#include <algorithm>

#include "base/text.h"
#include "formats/json/splitter.h"

namespace millrace::json {
namespace {

struct GridSource {
  InputFile file;
  Hints hints;
  char newline = '\n';
  std::size_t block_bytes = 0;
};

class RecordRun final : public RowRun {
 public:
  RecordRun(Block block, std::vector<ByteRange> records, char newline, bool has_lines)
      : block_(std::move(block)),
        records_(std::move(records)),
        newline_(newline),
        has_lines_(has_lines),
        line_(block_.line) {}

  bool Next(Row& row) override {
    if (next_ == records_.size()) return false;
    const ByteRange record = records_[next_++];
    line_ += CountLines(block_.text().substr(counted_, record.start - counted_), newline_);
    counted_ = record.start + (has_lines_ ? record.size : 0);
    row.line = line_;
    row.raw = block_.text().substr(record.start, record.size);
    return true;
  }

  std::unique_ptr<RowRun> Again() const override {
    return std::make_unique<RecordRun>(block_, records_, newline_, has_lines_);
  }

 private:
  Block block_;
  std::vector<ByteRange> records_;
  char newline_;
  bool has_lines_;  // No record has a line end within it.
  std::int64_t line_;
  std::size_t next_ = 0;
  std::size_t counted_ = 0;
};

std::size_t CutLines(std::string_view text, bool is_last, char newline, std::vector<ByteRange>& records) {
  if (!is_last) text = text.substr(0, text.rfind(newline) + 1);
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(newline, start), text.size());
    const std::string_view line = Trim(text.substr(start, end - start));
    if (!line.empty()) records.push_back({static_cast<std::size_t>(line.data() - text.data()), line.size()});
    start = end + 1;
  }
  return text.size();
}

class RecordPass final : public GridPass {
 public:
  explicit RecordPass(const GridSource& source)
      : source_(source), text_(source.file, source.hints.encoding, source.block_bytes), splitter_(source.hints.path) {
    text_.set_newline(source.newline);
  }

  std::unique_ptr<RowRun> Next() override {
    std::vector<ByteRange> records;
    std::size_t done = 0;
    const auto cut = [&](std::string_view text, bool is_last) {
      if (source_.hints.has_lines) return CutLines(text, is_last, source_.newline, records);
      done = splitter_.Cut(text, is_last, records);
      if (splitter_.flaw().empty()) return done;
      // The block takes in the flaw, since a wrong encoding would be the likelier cause.
      return is_last ? text.size() : std::max(done, text.find_last_of("\n,") + 1);
    };
    for (Block block; splitter_.flaw().empty();) {
      const bool has_block = text_.Next(
          cut, Message("json_file.try_records", "If it holds a list of the rows, name that in 'records'."), block);
      if (!splitter_.flaw().empty())
        source_.file.Fail(block.line + CountLines(block.text().substr(0, done), source_.newline), splitter_.flaw());
      if (!has_block) break;
      if (!records.empty())
        return std::make_unique<RecordRun>(std::move(block), std::move(records), source_.newline,
                                           source_.hints.has_lines);
    }
    if (!splitter_.IsBetweenValues())
      source_.file.Fail(Message("json_file.ends_early",
                                "This is not valid JSON: it ends before its last bracket. The file may be cut short."));
    return nullptr;
  }

  double progress() const override { return text_.progress(); }

 private:
  const GridSource& source_;
  TextBlocks text_;
  Splitter splitter_;
};

class RecordGrid final : public Grid {
 public:
  explicit RecordGrid(GridSource source) : source_(std::move(source)) {
    facts().shown = Message::Verbatim(Printable(source_.file.shown()));
  }

  std::unique_ptr<GridPass> Start() const override { return std::make_unique<RecordPass>(source_); }

 private:
  GridSource source_;
};

// Whether a file that is said to have a record on each line plainly starts as an indented document, or an array of
// them.
bool StartsAsDocument(std::string_view start, char newline) {
  const std::string_view first_line = Trim(start.substr(0, start.find(newline)));
  if (first_line == "{" || first_line == "[" || start == "[]") return true;
  return start.starts_with('[') && Trim(start.substr(1)).starts_with('{');
}

}  // namespace

std::unique_ptr<Grid> OpenGrid(const InputFile& file, Hints hints, std::size_t block_bytes) {
  TextBlocks text(file, hints.encoding);
  const std::string_view start = Trim(text.Peek());
  const char newline = NewlineOf(start);
  hints.has_lines = hints.has_lines && hints.path.empty() && !StartsAsDocument(start, newline);
  return std::make_unique<RecordGrid>(GridSource{file, std::move(hints), newline, block_bytes});
}

}  // namespace millrace::json
