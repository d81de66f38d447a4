#include "formats/table/source.h"

#include <algorithm>
#include <future>

#include "base/error.h"
#include "base/text.h"
#include "formats/table/reader.h"
#include "formats/table/transpose.h"
#include "sdk/columns.h"

namespace millrace {
namespace {

constexpr Setting<std::int64_t> kSkipFooter{.key = "skip_footer",
                                            .help = "CSV, Excel: rows at the end that are not data, such as totals."};

// The types are guessed from the start of this many files.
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

FileTable FindTable(std::unique_ptr<Grid> grid, const Settings& settings, Spool& spool) {
  const bool has_header = settings.Get(kHeader);
  std::int64_t first_line = 0;
  if (has_header && (!settings.Has(kSkipRows) || settings.Get(kSkipRows) > 0))
    first_line = SkipTitles(*grid, grid->facts().warnings);
  if (settings.Get(kTranspose)) grid = Transpose(*grid, std::exchange(first_line, 0), spool);
  FileTable table{.layout = FindLayout(*grid, first_line, has_header),
                  .keeps_empty_rows = settings.Get(kKeepEmptyRows)};
  table.grid = std::move(grid);
  if (!settings.Has(kHeader) && !table.layout.doubt.empty()) table.layout.warnings.push_back(table.layout.doubt);
  RowRange range = RowRange::Of(settings);
  if (const std::int64_t footer = settings.Get(kSkipFooter); footer > 0)
    range.last = std::min(range.last, CountRows(table) - footer);
  table.range = range;
  return table;
}

class TableSource final : public ScannedSource {
 public:
  TableSource(const NodeContext& node, const InputFiles& files, const OpenGrid& open)
      : environment_(node.environment()),
        description_(files.Describe()),
        skips_rows_(node.Get(kSkipRows) > 0),
        spool_(environment_) {
    set_.null_values = NullValuesOf(node);
    set_.notation = Notation::Of(node);
    set_.paths = PathColumns(node, files);
    for (const FileLocation& file : files.files) {
      ThrowIfStopped(environment_.stop);
      set_.tables.push_back(FindTable(open(InputFile(file), spool_), node, spool_));
      set_.tables.back().index = set_.tables.size() - 1;
    }
    UniteColumns(node);
    GuessFromStart();
  }

  std::string Describe() const override { return description_; }
  const Schema& schema() const override { return set_.schema; }
  std::int64_t EstimateRowCount() const override { return estimated_rows_; }
  bool IsSettled() const override { return set_.is_settled; }

  std::unique_ptr<Scan> StartScan(const ScanRequest& request) override {
    notes_.Clear();
    return ScanTables(set_.tables, thread_count(), [this, columns = request.columns](TablePass& pass) {
      return NewTableReader(set_, pass, columns, environment_.zone, notes_);
    });
  }

  bool Settle() override {
    if (set_.is_settled) return false;
    TablePass pass(set_.tables);
    const auto guess_some = [&] {
      Guesses guesses = no_guesses_;
      for (TableCursor cursor(pass); cursor.NextRun();) Guess(cursor, guesses);
      return guesses;
    };
    std::vector<std::future<Guesses>> parts(MostCursors(set_.tables, thread_count()));
    for (auto& part : parts) part = std::async(std::launch::async, guess_some);
    Guesses all = no_guesses_;
    for (auto& part : parts) {
      const Guesses more = part.get();
      for (std::size_t i = 0; i < all.size(); ++i) all[i].Merge(more[i]);
    }
    Judge(all);
    set_.is_settled = true;
    return true;  // The types may stand while the reading of a column does not.
  }

  std::vector<std::string> Warnings() const override {
    std::vector<std::string> warnings;
    for (const FileTable& table : set_.tables) AddWarnings(table, warnings);
    for (std::size_t i = 0; i < set_.verdicts.size(); ++i) {
      if (!is_picked_[i] || set_.verdicts[i].advice.empty()) continue;
      warnings.push_back(
          fmt::format("Column {} is read as text. {}", Excerpt(set_.schema[i].name), set_.verdicts[i].advice));
    }
    std::ranges::move(notes_.Warnings(), std::back_inserter(warnings));
    return warnings;
  }

 private:
  std::size_t thread_count() const { return is_small_ ? 1 : environment_.threads; }

  void UniteColumns(const Settings& settings) {
    std::map<std::string, std::size_t> places;
    for (FileTable& table : set_.tables) {
      for (const std::string& name : table.layout.names) {
        const auto [place, is_new] = places.emplace(FoldCase(name), set_.schema.size());
        if (is_new) set_.schema.push_back({name});
        table.columns.push_back(place->second);
      }
      if (set_.schema.size() > kMostColumns)
        throw Error(ErrorKind::kBadValue, "{}: {}", description_, TooManyColumns());
    }
    if (set_.schema.empty()) set_.schema = ColumnsOfEmptyInput(settings);
    const auto types = set_.paths.AppendTo(set_.schema);
    for (const FileTable& table : set_.tables) set_.paths.RequireNoneLost(table.index, table.layout.names);
    for (std::size_t i = 0; i < types.size(); ++i) {
      set_.schema[i].inferred = !types[i];
      no_guesses_.emplace_back(set_.notation, types[i]);
    }
    is_picked_.resize(types.size(), !settings.Has(kPickedColumns));
    for (const ColumnName& name : settings.Get(kPickedColumns)) {
      if (const auto place = FindColumn(set_.schema, name.text); place && *place < types.size())
        is_picked_[*place] = true;
    }
  }

  // Returns the count of rows in the cursor's run.
  std::int64_t Guess(TableCursor& cursor, Guesses& guesses) const {
    ThrowIfStopped(environment_.stop);
    const FileTable& table = cursor.table();
    std::int64_t count = 0;
    for (; cursor.NextRow(); ++count) {
      if (!cursor.Flaw().empty()) continue;
      const std::vector<Cell>& cells = cursor.row().cells;
      for (std::size_t i = 0; i < table.columns.size() && table.layout.first_cell + i < cells.size(); ++i) {
        const Cell& cell = cells[table.layout.first_cell + i];
        if (!set_.IsNull(cell)) guesses[table.columns[i]].Add(cell);
      }
    }
    return count;
  }

  void GuessFromStart() {
    Guesses guesses = no_guesses_;
    const std::span sampled = std::span(set_.tables).first(std::min(set_.tables.size(), kFilesSampled));
    is_small_ = sampled.size() == set_.tables.size();
    double row_count = 0;
    for (const FileTable& table : sampled) {
      TablePass pass({&table, 1});
      TableCursor cursor(pass);
      if (!cursor.NextRun()) continue;
      row_count += static_cast<double>(Guess(cursor, guesses)) / cursor.progress();
      is_small_ = !cursor.NextRun() && is_small_;
    }
    estimated_rows_ = static_cast<std::int64_t>(row_count) * std::ssize(set_.tables) / std::ssize(sampled);
    Judge(guesses);
    set_.is_settled = is_small_ || std::ranges::all_of(guesses, &ColumnGuess::IsFixed);
    // Stored cells are quick to look through.
    bool must_settle =
        std::ranges::any_of(set_.tables, [](const FileTable& table) { return table.grid->facts().width.has_value(); });
    for (std::size_t i = 0; i < guesses.size(); ++i)
      must_settle = must_settle || (is_picked_[i] && set_.verdicts[i].is_open);
    if (must_settle) Settle();
  }

  void Judge(const Guesses& guesses) {
    const auto is_proven = [&](char mark) { return std::ranges::count(guesses, mark, &ColumnGuess::ProvenMark) > 0; };
    const bool is_suspect = std::ranges::any_of(guesses, &ColumnGuess::HasDottedDates) ||
                            std::ranges::any_of(set_.tables, [](const FileTable& table) {
                              return table.grid->facts().suggests_decimal_comma;
                            });
    const bool trusts_point = !is_proven(',') && (!is_suspect || is_proven('.'));
    set_.verdicts.clear();
    for (std::size_t i = 0; i < guesses.size(); ++i)
      set_.schema[i].type = set_.verdicts.emplace_back(guesses[i].Judge(trusts_point)).type;
  }

  void AddWarnings(const FileTable& table, std::vector<std::string>& warnings) const {
    std::vector<std::string> own = table.grid->facts().warnings;
    std::ranges::copy(table.layout.warnings, std::back_inserter(own));
    if (table.layout.names.empty()) {
      warnings.push_back(fmt::format("{} has no header and no rows{}.", table.grid->facts().shown,
                                     skips_rows_ ? " below the lines of 'skip_rows'" : ""));
    } else if (table.columns.size() < set_.verdicts.size()) {
      std::vector<bool> is_missing = is_picked_;
      for (const std::size_t place : table.columns) is_missing[place] = false;
      const std::size_t first = std::ranges::find(is_missing, true) - is_missing.begin();
      if (first < is_missing.size())
        own.push_back(
            fmt::format("Columns that only other files have, such as {}, are NULL.", Excerpt(set_.schema[first].name)));
    }
    for (const std::string& warning : own) {
      if (set_.tables.size() == 1) {
        warnings.push_back(warning);
      } else if (warnings.size() < kMostWarnings) {
        warnings.push_back(fmt::format("{}: {}", table.grid->facts().shown, warning));
      } else if (warnings.size() == kMostWarnings) {
        warnings.emplace_back("Later files have such warnings too.");
      }
    }
  }

  const Environment& environment_;
  std::string description_;
  bool skips_rows_;
  Spool spool_;
  TableSet set_;
  Guesses no_guesses_;
  std::vector<bool> is_picked_;
  bool is_small_ = false;  // The guess from the start has seen every row.
  std::int64_t estimated_rows_ = 0;
  ScanNotes notes_;
};

}  // namespace

std::vector<Field> WithTableSettings(std::vector<Field> own) {
  own.insert(own.end(), {kHeader, kSkipRows, kSkipFooter, kTranspose, kDecimalMark, kThousandsMark, kUnits, kDateFormat,
                         kNullValues});
  return own;
}

std::unique_ptr<Source> OpenTables(const NodeContext& node, const InputFiles& files, const OpenGrid& open) {
  return std::make_unique<TableSource>(node, files, open);
}

}  // namespace millrace
