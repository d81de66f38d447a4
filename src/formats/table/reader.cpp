#include "formats/table/reader.h"

#include <utility>

#include "base/text.h"
#include "formats/table/text_column.h"

namespace millrace {
namespace {

constexpr std::size_t kAbsent = SIZE_MAX;

class TableReader final : public Reader {
 public:
  TableReader(const TableSet& set, TablePass& pass, const std::vector<std::size_t>& places, const TimeZone& zone,
              ScanNotes& notes)
      : set_(set), cursor_(pass), places_(places), notes_(notes) {
    for (const std::size_t place : places) {
      columns_.emplace_back(place < set.verdicts.size() ? set.verdicts[place] : Verdict(), set.is_settled, set.notation,
                            zone);
    }
  }

  std::size_t Read(Batch& batch, std::size_t capacity) override {
    // A batch points into its run, so it ends where that does.
    std::size_t count = 0;
    while (count < capacity) {
      if (cursor_.NextRow()) {
        SetRow(batch, count++);
      } else if (count > 0 || !NextRun()) {
        break;
      }
    }
    counts_.empty_rows = cursor_.empty_row_count() - std::exchange(noted_empty_rows_, cursor_.empty_row_count());
    notes_.Add(std::exchange(counts_, {}));
    return count;
  }

  std::size_t piece() const override { return cursor_.piece(); }

 private:
  bool NextRun() {
    const bool has_run = cursor_.NextRun();
    if (has_run && &cursor_.table() == table_) return true;
    if (!totals_.empty()) counts_.totals = std::exchange(totals_, "");
    if (!has_run) return false;
    table_ = &cursor_.table();
    std::vector<std::size_t> cell_of(set_.schema.size(), kAbsent);
    for (std::size_t i = 0; i < table_->columns.size(); ++i)
      cell_of[table_->columns[i]] = table_->layout.first_cell + i;
    cells_ = Pick(cell_of, places_);
    width_ = table_->layout.first_cell + table_->columns.size();
    return true;
  }

  void SetRow(Batch& batch, std::size_t row) {
    const Row& source = cursor_.row();
    if ((source.cells.size() != width_ || !source.flaw.empty()) && !Fits(batch, row)) return;
    if (cursor_.progress() >= 1) totals_ = LooksLikeTotals(source) ? cursor_.Where() : "";
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      Vector& out = batch.columns[i];
      if (cells_[i] >= source.cells.size()) {
        const std::size_t own_count = set_.verdicts.size();
        places_[i] >= own_count ? set_.paths.Set(table_->index, places_[i] - own_count, out, row) : out.SetNull(row);
        continue;
      }
      const Cell& cell = source.cells[cells_[i]];
      if (set_.IsNull(cell)) {
        out.SetNull(row);
        if (cell.kind == CellKind::kError) NoteError(cell, i);
      } else if (!columns_[i].Set(cell, out, row)) {
        out.SetNull(row);
        batch.faults.push_back({row, i, std::string(cell.text),
                                fmt::format("{}: Column {}: {}", cursor_.Where(), Excerpt(set_.schema[places_[i]].name),
                                            columns_[i].Explain(cell))});
      }
    }
  }

  bool Fits(Batch& batch, std::size_t row) {
    const std::string flaw = cursor_.Flaw();
    if (flaw.empty()) {
      counts_.short_rows += cursor_.row().cells.size() < width_ && !table_->grid->facts().width ? 1 : 0;
      return true;
    }
    for (Vector& column : batch.columns) column.SetNull(row);
    batch.faults.push_back({row, std::nullopt, RowText(cursor_.row()), fmt::format("{}: {}", cursor_.Where(), flaw)});
    return false;
  }

  void NoteError(const Cell& cell, std::size_t column) {
    const bool is_formula = cell.text.starts_with('=');
    if (IsAmong(set_.null_values, cell.text) || (is_formula ? counts_.bare_formulas : counts_.error_cells)++ > 0)
      return;
    (is_formula ? counts_.first_formula : counts_.first_error) = fmt::format(
        "{} in column {} of {}", Excerpt(cell.text), Excerpt(set_.schema[places_[column]].name), cursor_.Where());
  }

  const TableSet& set_;
  TableCursor cursor_;
  std::vector<std::size_t> places_;
  ScanNotes& notes_;
  std::vector<TextColumn> columns_;
  const FileTable* table_ = nullptr;
  std::vector<std::size_t> cells_;  // For each column wanted, its place in the table's rows.
  std::size_t width_ = 0;
  ScanNotes::Counts counts_;
  std::int64_t noted_empty_rows_ = 0;
  std::string totals_;
};

}  // namespace

void ScanNotes::Add(const Counts& more) {
  const std::scoped_lock lock(mutex_);
  counts_.short_rows += more.short_rows;
  counts_.empty_rows += more.empty_rows;
  counts_.error_cells += more.error_cells;
  if (counts_.first_error.empty()) counts_.first_error = more.first_error;
  counts_.bare_formulas += more.bare_formulas;
  if (counts_.first_formula.empty()) counts_.first_formula = more.first_formula;
  if (counts_.totals.empty()) counts_.totals = more.totals;
}

void ScanNotes::Clear() {
  const std::scoped_lock lock(mutex_);
  counts_ = {};
}

std::vector<std::string> ScanNotes::Warnings() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> warnings;
  if (counts_.short_rows > 0) {
    warnings.push_back(
        fmt::format("{} had too few fields; the missing ones are NULL.", Counted(counts_.short_rows, "row")));
  }
  if (counts_.empty_rows > 0) {
    warnings.push_back(
        fmt::format("Skipped {} of delimiters alone. With 'keep_empty_rows: true' each is a row of NULLs.",
                    Counted(counts_.empty_rows, "line")));
  }
  if (counts_.error_cells > 0) {
    warnings.push_back(
        fmt::format("{} became NULL, such as {}.", Counted(counts_.error_cells, "error cell"), counts_.first_error));
  }
  if (counts_.bare_formulas > 0) {
    warnings.push_back(
        fmt::format("{} with no stored result became NULL, such as {}. Open the workbook in a spreadsheet and save it.",
                    Counted(counts_.bare_formulas, "formula"), counts_.first_formula));
  }
  if (!counts_.totals.empty()) {
    warnings.push_back(fmt::format(
        "{}: The last row looks like a total, and was read as data. 'skip_footer: 1' leaves it out.", counts_.totals));
  }
  return warnings;
}

std::unique_ptr<Reader> NewTableReader(const TableSet& set, TablePass& pass, const std::vector<std::size_t>& columns,
                                       const TimeZone& zone, ScanNotes& notes) {
  return std::make_unique<TableReader>(set, pass, columns, zone, notes);
}

}  // namespace millrace
