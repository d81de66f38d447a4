#include "formats/excel/merges.h"

#include <algorithm>

namespace millrace::excel {
namespace {

// Goes down a sheet, and knows the merge over each column.
class Sweep {
 public:
  Sweep(std::vector<Merge> merges, std::size_t width) : merges_(std::move(merges)), covers_(width) {
    std::ranges::sort(merges_, {}, &Merge::first);
  }

  void MoveTo(const Row& row) {
    row_ = static_cast<std::uint32_t>(row.line - 1);
    for (; next_ < merges_.size() && merges_[next_].first.row <= row_; ++next_) {
      const Merge& merge = merges_[next_];
      if (merge.last.row < row_) continue;
      const bool has_value = merge.first.row == row_ && merge.first.column < row.cells.size();
      const Cell value = has_value ? row.cells[merge.first.column] : Cell();
      const auto cover = std::make_shared<const Cover>(merge, std::string(value.text), value.kind);
      for (std::size_t i = merge.first.column; i <= merge.last.column && i < covers_.size() && !IsCovered(i); ++i) {
        covers_[i] = cover;
        end_ = std::max(end_, i + 1);
      }
    }
    while (end_ > 0 && !IsCovered(end_ - 1)) --end_;
  }

  // Past the last column that a merge covers in this row.
  std::size_t end() const { return end_; }

  // The first cell of the merge that hides this column's own.
  std::optional<Cell> Over(std::size_t column) const {
    if (!IsCovered(column)) return std::nullopt;
    const Cover& cover = *covers_[column];
    if (cover.merge.first == Address{row_, static_cast<std::uint32_t>(column)}) return std::nullopt;
    return Cell{cover.text, cover.kind, column != cover.merge.first.column};
  }

 private:
  struct Cover {
    Merge merge;
    std::string text;
    CellKind kind;
  };

  bool IsCovered(std::size_t column) const { return covers_[column] && covers_[column]->merge.last.row >= row_; }

  std::vector<Merge> merges_;
  std::size_t next_ = 0;
  std::vector<std::shared_ptr<const Cover>> covers_;
  std::size_t end_ = 0;
  std::uint32_t row_ = 0;
};

}  // namespace

std::unique_ptr<Grid> ApplyMerges(const Grid& sheet, std::vector<Merge> merges, bool fills, std::int64_t first_line,
                                  Spool& spool) {
  auto grid = std::make_unique<StoredGrid>(spool, sheet.facts());
  Sweep sweep(std::move(merges), sheet.facts().width.value_or(0));
  VisitRows(sheet, [&](const Row& row) {
    sweep.MoveTo(row);
    if (row.line < first_line) return true;
    for (std::size_t i = 0; i < std::max(row.cells.size(), fills ? sweep.end() : 0); ++i) {
      if (const auto over = sweep.Over(i)) {
        if (fills) grid->Add(i, *over);
      } else if (i < row.cells.size()) {
        grid->Add(i, row.cells[i]);
      }
    }
    grid->EndRow(row.line);
    return true;
  });
  grid->Finish();
  return grid;
}

}  // namespace millrace::excel
