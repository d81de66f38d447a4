#include "formats/csv_source.h"

#include <algorithm>
#include <atomic>
#include <future>

#include "base/error.h"
#include "base/text.h"
#include "formats/text_column.h"

namespace millrace::csv {
namespace {

// For each column, a guess unless its type is declared.
using Guesses = std::vector<std::optional<TypeGuess>>;

// An open file and what is known of it. It stays open, so that every pass reads the same one.
struct Table {
  Table(const FileLocation& location, std::vector<std::string> nulls)
      : file(File::OpenToRead(location.path)),
        shown(location.shown),
        size(file.Size()),
        modified(file.ModifiedTime()),
        null_values(std::move(nulls)) {}

  bool IsNull(const Field& field) const {
    return field.IsNull() || (!null_values.empty() && std::ranges::count(null_values, field.text) > 0);
  }

  void RequireUnchanged() const {
    if (file.Size() == size && file.ModifiedTime() == modified) return;
    throw Error(ErrorKind::kUnavailable, "{} changed while it was being read. Run the flow again once it is complete.",
                Excerpt(shown));
  }

  [[noreturn]] void Fail(const Malformed& fault) const {
    RequireUnchanged();
    throw Error(ErrorKind::kBadValue, "{}, {}: {}", shown, DescribeOffset(file, layout, fault.offset), fault.reason);
  }

  File file;
  std::string shown;
  std::uint64_t size;
  std::int64_t modified;
  std::vector<std::string> null_values;
  Layout layout;
  Schema schema;
  Guesses guesses;
  std::atomic<std::int64_t> short_row_count = 0;
};

class RowReader final : public Reader {
 public:
  RowReader(Table& table, BlockReader& blocks, const std::vector<std::size_t>& places, const TimeZone& zone)
      : table_(table), blocks_(blocks), places_(places) {
    for (const std::size_t place : places) {
      const auto& guess = table.guesses[place];
      columns_.emplace_back(table.schema[place].type, guess ? &*guess : nullptr, zone);
    }
  }

  std::size_t Read(Batch& batch, std::size_t capacity) override {
    try {
      // A batch points into its block, so it ends where that does.
      std::size_t count = 0;
      while (count < capacity) {
        if (records_ && records_->Next(fields_)) {
          SetRow(*records_, batch, count++);
        } else if (count > 0 || !NextBlock()) {
          break;
        }
      }
      return count;
    } catch (const Malformed& fault) {
      table_.Fail(fault);
    }
  }

 private:
  bool NextBlock() {
    records_.reset();
    if (blocks_.Next(block_)) records_.emplace(block_, table_.layout.dialect);
    if (!records_) table_.RequireUnchanged();
    return records_.has_value();
  }

  void SetRow(const RecordCursor& record, Batch& batch, std::size_t row) {
    if (fields_.size() != table_.schema.size()) FitToHeader(record);
    for (std::size_t i = 0; i < places_.size(); ++i) {
      const Field& field = fields_[places_[i]];
      Vector& out = batch.columns[i];
      if (table_.IsNull(field)) {
        out.SetNull(row);
      } else if (!columns_[i].Set(field.text, out, row)) {
        if (table_.guesses[places_[i]]) throw GuessFailed();
        throw Malformed(record.start(), fmt::format("Column {}: {}", Excerpt(table_.schema[places_[i]].name),
                                                    DoesNotConvert(field.text, out.type())));
      }
    }
  }

  void FitToHeader(const RecordCursor& record) {
    const std::size_t width = table_.schema.size();
    if (fields_.size() > width) {
      throw Malformed(
          record.start(),
          fmt::format("The row has {} fields, and the file has {}; the first extra one is {}. Put quotes around "
                      "a value that holds the delimiter, or check 'delimiter' and 'skip_rows'.",
                      fields_.size(), Counted(std::ssize(table_.schema), "column"), Excerpt(fields_[width].text)));
    }
    ++table_.short_row_count;
    fields_.resize(width);
  }

  Table& table_;
  BlockReader& blocks_;
  const std::vector<std::size_t>& places_;
  std::vector<TextColumn> columns_;
  Block block_;
  std::optional<RecordCursor> records_;
  std::vector<Field> fields_;
};

class FileScan final : public Scan {
 public:
  FileScan(Table& table, std::vector<std::size_t> places, const TimeZone& zone)
      : table_(table),
        blocks_(table.file, table.layout.dialect, table.layout.first_row),
        places_(std::move(places)),
        zone_(zone) {}

  std::size_t MostReaders() const override { return (table_.size / BlockReader::kBlockBytes) + 1; }
  std::unique_ptr<Reader> NewReader() override { return std::make_unique<RowReader>(table_, blocks_, places_, zone_); }

 private:
  Table& table_;
  BlockReader blocks_;
  std::vector<std::size_t> places_;
  const TimeZone& zone_;
};

class CsvSource final : public ScannedSource {
 public:
  CsvSource(const FileLocation& location, const ReadOptions& options, const Settings& settings,
            const Environment& environment)
      : table_(location, options.null_values), environment_(environment) {
    try {
      FindLayout(table_.file, options.hints, table_.layout);
      DeclareColumns(settings);
      GuessFromStart();
    } catch (const Malformed& fault) {
      table_.Fail(fault);
    }
  }

  std::string Describe() const override { return "the file " + Excerpt(table_.shown); }
  const Schema& schema() const override { return table_.schema; }
  std::int64_t EstimateRowCount() const override { return estimated_rows_; }
  bool IsSettled() const override { return is_settled_; }

  std::unique_ptr<Scan> StartScan(const ScanRequest& request) override {
    table_.short_row_count = 0;
    return std::make_unique<FileScan>(table_, request.columns, environment_.zone);
  }

  bool Settle() override {
    if (is_settled_) return false;
    BlockReader blocks(table_.file, table_.layout.dialect, table_.layout.first_row);
    std::vector<std::future<Guesses>> parts(environment_.threads);
    for (auto& part : parts)
      part = std::async(std::launch::async, [&, guesses = table_.guesses] { return GuessFromAll(blocks, guesses); });
    try {
      for (auto& part : parts) Merge(part.get());
    } catch (const Malformed& fault) {
      table_.Fail(fault);
    }
    is_settled_ = true;
    return ApplyGuesses();
  }

  std::vector<std::string> Warnings() const override {
    std::vector<std::string> warnings = table_.layout.warnings;
    if (table_.layout.names.empty())
      warnings.push_back(fmt::format("{} is empty, with no header.", Excerpt(table_.shown)));
    if (const std::int64_t count = table_.short_row_count; count > 0) {
      warnings.push_back(fmt::format("{} had too few fields; the missing ones are NULL.", Counted(count, "row")));
    }
    return warnings;
  }

 private:
  void DeclareColumns(const Settings& settings) {
    for (const std::string& name : table_.layout.names) table_.schema.push_back({name});
    if (table_.schema.empty()) {
      for (const Entry<Type>& declared : settings.Get(kTypes)) table_.schema.push_back({declared.key});
    }
    if (table_.schema.empty()) table_.schema.push_back({"column_1"});
    const auto types = DeclaredTypes(settings, table_.schema);
    for (std::size_t i = 0; i < types.size(); ++i) {
      table_.schema[i].type = types[i].value_or(Type{});
      table_.schema[i].inferred = !types[i];
      table_.guesses.push_back(types[i] ? std::nullopt : std::optional(TypeGuess()));
    }
  }

  // Returns the count of rows.
  std::int64_t Guess(Block& block, Guesses& guesses) const {
    std::int64_t count = 0;
    std::vector<Field> fields;
    for (RecordCursor records(block, table_.layout.dialect); records.Next(fields); ++count) {
      for (std::size_t i = 0; i < std::min(fields.size(), guesses.size()); ++i) {
        if (auto& guess = guesses[i]; guess && !table_.IsNull(fields[i])) guess->Add(fields[i].text);
      }
    }
    return count;
  }

  void GuessFromStart() {
    Block block;
    const bool has_rows = BlockReader(table_.file, table_.layout.dialect, table_.layout.first_row).Next(block);
    if (has_rows)
      estimated_rows_ =
          static_cast<std::int64_t>(Guess(block, table_.guesses) * (table_.size - block.offset + 1) / block.size);
    ApplyGuesses();
    const auto any_guess = [&](const auto& holds) {
      return std::ranges::any_of(table_.guesses, [&](const auto& guess) { return guess && holds(*guess); });
    };
    is_settled_ = !has_rows || block.offset + block.size >= table_.size ||
                  !any_guess([](const TypeGuess& /*any*/) { return true; });
    // A column with no type yet is not read, so the run itself could not correct it.
    if (any_guess([](const TypeGuess& guess) { return guess.IsOpen(); })) Settle();
  }

  Guesses GuessFromAll(BlockReader& blocks, Guesses guesses) const {
    for (Block block; blocks.Next(block);) {
      ThrowIfStopped(environment_.stop);
      Guess(block, guesses);
    }
    return guesses;
  }

  void Merge(const Guesses& more) {
    for (std::size_t i = 0; i < more.size(); ++i) {
      if (auto& guess = table_.guesses[i]) guess->Merge(more[i].value_or(TypeGuess()));
    }
  }

  // Returns whether any type changed.
  bool ApplyGuesses() {
    const Schema before = table_.schema;
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (const auto& guess = table_.guesses[i]) table_.schema[i].type = guess->type();
    }
    return table_.schema != before;
  }

  Table table_;
  const Environment& environment_;
  std::int64_t estimated_rows_ = 0;
  bool is_settled_ = false;
};

}  // namespace

std::unique_ptr<Source> OpenSource(const FileLocation& file, const ReadOptions& options, const Settings& settings,
                                   const Environment& environment) {
  return std::make_unique<CsvSource>(file, options, settings, environment);
}

}  // namespace millrace::csv
