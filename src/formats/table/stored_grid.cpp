#include "formats/table/stored_grid.h"

#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "formats/input_file.h"

namespace millrace {
namespace {

constexpr std::size_t kRunBytes = 512 << 10;
constexpr std::size_t kMostRowBytes = 64 << 20;

// The tag that stands before a cell's text. The tag of an empty cell ends the row, and its size is the row's line.
struct Tag {
  std::uint32_t size = 0;
  std::uint16_t column = 0;
  CellKind kind = CellKind::kEmpty;
  bool is_copy = false;
};

void Put(const Tag& tag, std::string& out) { out.append(reinterpret_cast<const char*>(&tag), sizeof tag); }

class StoredRun final : public RowRun {
 public:
  StoredRun(std::string bytes, const StoredGrid::Run& run)
      : bytes_(std::move(bytes)), run_(run), line_(run.line_before) {}

  bool Next(Row& row) override {
    row.cells.clear();
    while (position_ < bytes_.size()) {
      Tag tag;
      std::memcpy(&tag, &bytes_[position_], sizeof tag);
      position_ += sizeof tag;
      if (tag.kind == CellKind::kEmpty) {
        row.line = tag.size;
        row.blank_lines = row.line - std::exchange(line_, row.line) - 1;
        return true;
      }
      if (tag.column >= row.cells.size()) row.cells.resize(tag.column + 1);
      row.cells[tag.column] = {{&bytes_[position_], tag.size}, tag.kind, tag.is_copy};
      position_ += tag.size;
    }
    return false;
  }

  std::unique_ptr<RowRun> Again() const override { return std::make_unique<StoredRun>(bytes_, run_); }
  bool IsLast() const override { return run_.is_last; }

 private:
  std::string bytes_;
  StoredGrid::Run run_;
  std::int64_t line_;
  std::size_t position_ = 0;
};

class NumberedPass final : public GridPass {
 public:
  NumberedPass(std::size_t count, OpenRun open) : count_(count), open_(std::move(open)) {}

  std::unique_ptr<RowRun> Next() override { return next_ == count_ ? nullptr : open_(next_++); }
  double progress() const override {
    return next_ == count_ ? 1 : static_cast<double>(next_) / static_cast<double>(count_);
  }

 private:
  std::size_t count_;
  OpenRun open_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<GridPass> PassOverRuns(std::size_t count, OpenRun open) {
  return std::make_unique<NumberedPass>(count, std::move(open));
}

StoredGrid::StoredGrid(Spool& spool, Facts facts) : spool_(spool) { this->facts() = std::move(facts); }

void StoredGrid::Add(std::size_t column, const Cell& cell) {
  if (cell.kind == CellKind::kEmpty) return;
  if (column >= kMostColumns) throw Error(ErrorKind::kBadValue, Located(facts().shown, TooManyColumns()));
  if (bytes_.size() - row_start_ + cell.text.size() > kMostRowBytes) {
    throw Error::BadValue("table_file.row_too_long", "{file}: A row is longer than the limit of {limit} MB.",
                          facts().shown, kMostRowBytes >> 20);
  }
  width_ = std::max(width_, column + 1);
  Put({static_cast<std::uint32_t>(cell.text.size()), static_cast<std::uint16_t>(column), cell.kind, cell.is_copy},
      bytes_);
  bytes_ += cell.text;
}

void StoredGrid::EndRow(std::int64_t line) {
  if (bytes_.size() == row_start_) return;
  Put({static_cast<std::uint32_t>(line)}, bytes_);
  if (run_end_ == 0 && bytes_.size() >= kRunBytes) {
    run_end_ = bytes_.size();
    run_end_line_ = line;
  }
  // A full run waits until enough rows have followed it to make a last one.
  if (run_end_ > 0 && bytes_.size() >= run_end_ + RowRun::kEndingBytes) {
    stored_bytes_ += run_end_;
    if (stored_bytes_ > kMostBytes) {
      throw Error::BadValue("table_file.too_large",
                            "{file}: The cells hold more than the limit of {limit} GB. Split the sheet, or use CSV.",
                            facts().shown, kMostBytes >> 30);
    }
    runs_.push_back({spool_.Append({bytes_.data(), run_end_}), std::exchange(line_before_, run_end_line_)});
    bytes_.erase(0, std::exchange(run_end_, 0));
  }
  row_start_ = bytes_.size();
  if (--rows_left_ == 0) throw Full();
}

void StoredGrid::Finish() {
  if (row_start_ > 0) runs_.push_back({spool_.Append({bytes_.data(), row_start_}), line_before_, true});
  std::string().swap(bytes_);
  facts().width = width_;
}

std::unique_ptr<GridPass> StoredGrid::Start() const {
  return PassOverRuns(runs_.size(), [this](std::size_t i) {
    return std::make_unique<StoredRun>(spool_.Read(runs_[i].extent), runs_[i]);
  });
}

}  // namespace millrace
