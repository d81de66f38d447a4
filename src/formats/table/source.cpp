#include "formats/table/source.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/text.h"
#include "formats/decoded_texts.h"
#include "formats/table/cell_class.h"
#include "formats/table/header_checks.h"
#include "formats/table/long_fractions.h"
#include "formats/table/reader.h"
#include "formats/table/threads.h"
#include "formats/table/titles.h"
#include "formats/table/transpose.h"
#include "node_support/columns.h"

namespace millrace {
namespace {

constexpr Setting<std::int64_t> kHeaderRows{
    .key = "header_rows",
    .help = "CSV, Excel: how many rows the header has. A column's names in them are joined with a space.",
    .least = 1,
    .ui = {.when = {"header", "true"}}};

// The types are guessed from the start of this many files, and of the first one of each dialect.
constexpr std::size_t kFilesSampled = 8;
constexpr std::size_t kMostWarnings = 20;

using Guesses = std::vector<ColumnGuess>;

std::int64_t CountRows(const FileTable& table) {
  TablePass pass({&table, 1});
  std::int64_t count = 0;
  for (TableCursor cursor(pass); cursor.NextRun();) {
    while (cursor.NextRow()) ++count;
  }
  return count;
}

TableOptions OptionsOf(const NodeContext& node) {
  TableOptions options{.has_header = node.Get(kHeader),
                       .states_header = node.Has(kHeader) || node.Has(kHeaderRows),
                       .states_skip_rows = node.Has(kSkipRows),
                       .transposes = node.Get(kTranspose),
                       .pads_short_rows = node.Get(kShortRows) == ShortRows::kPad,
                       .has_trailing_delimiter =
                           node.Has(kTrailingDelimiter) ? std::optional(node.Get(kTrailingDelimiter)) : std::nullopt,
                       .notation = Notation::Of(node),
                       .null_values = NullValuesOf(node),
                       .stop = node.environment().stop};
  if (!node.Has(kHeaderRows)) return options;
  constexpr std::int64_t kMostHeaderRows = 50;
  if (!options.has_header)
    RefuseSetting(std::string(kHeaderRows.key),
                  Message("header.turned_off", "There is no header, since 'header' is false."));
  if (node.Get(kHeaderRows) > kMostHeaderRows)
    RefuseSetting(std::string(kHeaderRows.key),
                  Message("header.too_many_rows", "A header has at most {limit} rows.", kMostHeaderRows));
  options.header_rows = node.Get(kHeaderRows);
  return options;
}

FileTable FindTable(std::unique_ptr<Grid> grid, const Settings& settings, const TableOptions& options, Spool& spool) {
  std::int64_t first_line = 0;
  if (options.has_header && (!settings.Has(kSkipRows) || settings.Get(kSkipRows) > 0))
    first_line = SkipTitles(*grid, options, grid->facts().warnings);
  if (options.transposes) grid = Transpose(*grid, std::exchange(first_line, 0), options.pads_short_rows, spool);
  FileTable table{
      .layout = FindLayout(*grid, first_line, options),
      .keeps_empty_rows = settings.Has(kKeepEmptyRows) ? settings.Get(kKeepEmptyRows) : grid->facts().marks_null_rows};
  if (table.layout.infers_trailing_delimiter) {
    grid->facts().warnings.push_back(Message("csv.trailing_delimiter",
                                             "The rows end in a delimiter that the header lacks, which was left out. "
                                             "Set 'trailing_delimiter: true' to do so without this warning."));
  }
  table.grid = std::move(grid);
  if (!settings.Has(kSkipFooter)) table.footer = std::make_unique<LazyFooter>(options);
  RowRange range = RowRange::Of(settings);
  if (const std::int64_t footer = settings.Get(kSkipFooter); footer > 0)
    range.last = std::min(range.last, CountRows(table) - footer);
  table.range = range;
  return table;
}

class TableSource final : public ScannedSource {
 public:
  TableSource(const NodeContext& node, const InputFiles& files, const OpenGrid& open,
              const std::vector<std::string>& names)
      : environment_(node.environment()),
        description_(DescribeFiles(files)),
        skips_rows_(node.Get(kSkipRows) > 0),
        spool_(environment_),
        texts_(environment_) {
    set_.options = OptionsOf(node);
    set_.options.names = names;
    if (!names.empty()) set_.options.has_header = false;
    set_.paths = PathColumns(node, files);
    for (const FileLocation& file : files.files) {
      ThrowIfStopped(environment_.stop);
      set_.tables.push_back(FindTable(open(InputFile(file, &texts_), spool_), node, set_.options, spool_));
      set_.tables.back().index = set_.tables.size() - 1;
    }
    UniteColumns(node);
    GuessFromStart();
  }

  Message Describe() const override { return description_; }
  const Schema& schema() const override { return set_.schema; }
  std::int64_t EstimateRowCount() const override { return estimated_rows_; }
  bool IsSettled() const override { return set_.is_settled; }

  std::vector<std::string> PartialColumns() const override {
    std::vector<std::size_t> file_counts(set_.own_count());
    std::size_t file_count = 0;
    for (const FileTable& table : set_.tables) {
      if (!table.columns.empty()) ++file_count;
      for (const std::size_t ordinal : table.columns) ++file_counts.at(ordinal);
    }
    std::vector<std::string> names;
    for (std::size_t i = 0; i < file_counts.size(); ++i) {
      if (file_counts[i] < file_count) names.push_back(set_.schema[i].name);
    }
    return names;
  }

  std::unique_ptr<Scan> StartScan(const ScanRequest& request) override {
    if (!request.limit && !is_measured_ && HasLongFractions(set_, request.columns)) {
      throw GuessDoubted([this] {
        texts_.KeepWholeFiles();
        MeasureLongFractions(set_, thread_count());
        is_measured_ = true;
      });
    }
    notes_.Clear();
    return ScanTables(set_.tables, thread_count(), [this, columns = request.columns](TablePass& pass) {
      return NewTableReader(set_, pass, columns, environment_.zone, notes_);
    });
  }

  bool Settle() override {
    if (set_.is_settled) return false;
    texts_.KeepWholeFiles();
    FileGuesses guesses(set_.tables.size(), no_guesses_.size());
    // The threads share each of a few files, which may be large, or else take whole files.
    const std::size_t file_threads = set_.tables.size() > 4 * thread_count() ? thread_count() : 1;
    std::atomic<std::size_t> next = 0;
    OnThreads(file_threads, [&] {
      for (std::size_t i = next++; i < set_.tables.size(); i = next++)
        guesses.Add(i, set_.tables[i].grid->facts(), GuessWhole(set_.tables[i], thread_count() / file_threads));
    });
    Judge(guesses);
    set_.is_settled = true;
    return true;  // The types may stand while the reading of a column does not.
  }

  std::vector<Message> Warnings() const override {
    std::vector<Message> warnings;
    for (const FileTable& table : set_.tables) AddWarnings(table, warnings);
    for (std::size_t i = 0; i < set_.own_count(); ++i) {
      const Message& advice = set_.verdicts.united[i].advice;
      if (!is_picked_[i] || advice.empty()) continue;
      warnings.push_back(ReadAsText(set_.schema[i].name, advice));
    }
    std::ranges::move(notes_.Warnings(), std::back_inserter(warnings));
    return warnings;
  }

 private:
  std::size_t thread_count() const { return is_small_ ? 1 : environment_.threads; }

  void UniteColumns(const Settings& settings) {
    std::map<std::string, std::size_t> ordinals;
    for (FileTable& table : set_.tables) {
      for (const std::string& name : table.layout.names) {
        const auto [ordinal, is_new] = ordinals.emplace(FoldCase(name), set_.schema.size());
        if (is_new) set_.schema.push_back({name});
        table.columns.push_back(ordinal->second);
      }
      if (set_.schema.size() > kMostColumns) throw Error(ErrorKind::kBadValue, Located(description_, TooManyColumns()));
    }
    if (set_.schema.empty()) set_.schema = ColumnsOfEmptyInput(settings);
    const auto types = set_.paths.AppendTo(set_.schema);
    for (const FileTable& table : set_.tables) set_.paths.RequireNoneLost(table.index, table.layout.names);
    for (std::size_t i = 0; i < types.size(); ++i) {
      set_.schema[i].inferred = !types[i];
      no_guesses_.emplace_back(set_.options.notation, types[i]);
    }
    is_picked_.resize(types.size(), !settings.Has(kPickedColumns));
    for (const ColumnName& name : settings.Get(kPickedColumns)) {
      if (const auto ordinal = FindColumn(set_.schema, name.text); ordinal && *ordinal < types.size())
        is_picked_[*ordinal] = true;
    }
  }

  // Returns the count of rows in the cursor's run. A second table's header is looked for here and not in a scan,
  // since it would change the guessed types.
  std::int64_t Guess(TableCursor& cursor, Guesses& guesses) const {
    ThrowIfStopped(environment_.stop);
    const FileTable& table = cursor.table();
    const bool may_have_second_table = set_.options.has_header && !set_.options.header_rows;
    SecondTableCheck second_table(table.layout, set_.options);
    std::int64_t count = 0;
    for (; cursor.NextRow(); ++count) {
      const Row& row = cursor.row();
      if (!table.layout.FlawOf(row).empty()) continue;
      if (may_have_second_table && second_table.IsHeader(row)) {
        throw Error(
            ErrorKind::kBadValue,
            Located(cursor.Where(), Message("header.second_table",
                                            "The row {row} looks like the header of a second table. Choose one table "
                                            "with 'rows' or 'skip_rows'. If the row is data, set 'header_rows: 1'.",
                                            Excerpt(RowText(row)))));
      }
      for (std::size_t i = 0; i < table.columns.size() && table.layout.first_cell + i < row.cells.size(); ++i) {
        const Cell& cell = row.cells[table.layout.first_cell + i];
        if (!set_.IsNull(cell)) guesses[table.columns[i]].Add(cell);
      }
    }
    return count;
  }

  Guesses GuessWhole(const FileTable& table, std::size_t thread_count) const {
    TablePass pass({&table, 1});
    Guesses all = no_guesses_;
    std::mutex mutex;
    OnThreads(MostCursors({&table, 1}, thread_count), [&] {
      Guesses guesses = no_guesses_;
      for (TableCursor cursor(pass); cursor.NextRun();) Guess(cursor, guesses);
      const std::scoped_lock lock(mutex);
      for (std::size_t i = 0; i < all.size(); ++i) all[i].Merge(guesses[i]);
    });
    return all;
  }

  void GuessFromStart() {
    FileGuesses guesses(set_.tables.size(), no_guesses_.size());
    std::map<std::string, std::size_t> models;  // The first file of each dialect.
    double row_count = 0;
    std::int64_t sampled_count = 0;
    is_small_ = true;
    for (const FileTable& table : set_.tables) {
      const auto [model, is_new] = models.emplace(table.grid->facts().dialect, table.index);
      if (table.index >= kFilesSampled && !is_new) {
        guesses.AddLike(table.index, model->second);
        is_small_ = false;
        continue;
      }
      Guesses own = no_guesses_;
      TablePass pass({&table, 1});
      if (TableCursor cursor(pass); cursor.NextRun()) {
        row_count += static_cast<double>(Guess(cursor, own)) / cursor.progress();
        is_small_ = is_small_ && !pass.Next().rows;
      }
      guesses.Add(table.index, table.grid->facts(), own);
      ++sampled_count;
    }
    estimated_rows_ =
        static_cast<std::int64_t>(row_count) * std::ssize(set_.tables) / std::max<std::int64_t>(sampled_count, 1);
    Judge(guesses);
    set_.is_settled = is_small_ || std::ranges::all_of(no_guesses_, &ColumnGuess::IsFixed);
    // Stored cells are quick to look through. Where a dialect's files disagree, none is a model for the rest.
    bool must_settle = set_.verdicts.dialects_disagree || std::ranges::any_of(set_.tables, [](const FileTable& table) {
                         return table.grid->facts().width.has_value();
                       });
    for (std::size_t i = 0; i < set_.own_count(); ++i)
      must_settle = must_settle || (is_picked_[i] && set_.verdicts.united[i].is_open);
    if (must_settle) Settle();
  }

  void Judge(const FileGuesses& guesses) {
    set_.verdicts = guesses.Judge();
    for (std::size_t i = 0; i < set_.own_count(); ++i) set_.schema[i].type = set_.verdicts.united[i].type;
  }

  void AddWarnings(const FileTable& table, std::vector<Message>& warnings) const {
    std::vector<Message> own = table.grid->facts().warnings;
    if (Message footer = table.footer ? table.footer->Warning() : Message(); !footer.empty())
      own.push_back(std::move(footer));
    if (table.layout.names.empty()) {
      warnings.push_back(Message(
          "table_file.empty",
          "{file} has no header and no rows{skips_rows, select, yes { below the lines of 'skip_rows'} other {}}.",
          table.grid->facts().shown, skips_rows_));
    } else if (table.columns.size() < set_.own_count()) {
      std::vector<bool> is_missing = is_picked_;
      for (const std::size_t ordinal : table.columns) is_missing[ordinal] = false;
      const std::size_t first = std::ranges::find(is_missing, true) - is_missing.begin();
      if (first < is_missing.size())
        own.push_back(Message("table_file.missing_columns",
                              "Columns that only other files have, such as {column}, are NULL.",
                              Excerpt(set_.schema[first].name)));
    }
    for (const Message& warning : own) {
      if (set_.tables.size() == 1) {
        warnings.push_back(warning);
      } else if (warnings.size() < kMostWarnings) {
        warnings.push_back(Located(table.grid->facts().shown, warning));
      } else if (warnings.size() == kMostWarnings) {
        warnings.push_back(Message("table_file.more_warnings", "Later files have such warnings too."));
      }
    }
  }

  const Environment& environment_;
  Message description_;
  bool skips_rows_;
  Spool spool_;
  DecodedTexts texts_;
  TableSet set_;
  Guesses no_guesses_;
  std::vector<bool> is_picked_;
  bool is_small_ = false;  // The guess from the start has seen every row.
  bool is_measured_ = false;
  std::int64_t estimated_rows_ = 0;
  ScanNotes notes_;
};

}  // namespace

std::vector<Field> WithTableSettings(std::vector<Field> own) {
  own.insert(own.end(), {kHeader, kHeaderRows, kSkipRows, kSkipFooter, kTranspose, kDecimalMark, kThousandsMark, kUnits,
                         kDateFormat, kNullValues});
  return own;
}

std::unique_ptr<Source> OpenTables(const NodeContext& node, const InputFiles& files, const OpenGrid& open,
                                   const std::vector<std::string>& names) {
  return std::make_unique<TableSource>(node, files, open, names);
}

}  // namespace millrace
