#include "mart/table_transaction.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "mart/cursor_file.h"
#include "mart/delta_schema.h"
#include "mart/tables.h"
#include "sdk/intake.h"

namespace millrace::mart {
namespace {

// Other readers would take an infinity for a date far away.
constexpr const char* kInfinite =
    "is not a date that a Delta table can hold. Replace it with a select node, as in CASE WHEN isfinite(x) THEN x END";

std::string InfinityObjection(const Vector& values, std::size_t row) {
  const bool is_finite = values.type().kind == Kind::kDate ? IsFiniteDate(values.Get<Days>(row))
                                                           : IsFiniteTimestamp(values.Get<Micros>(row));
  return is_finite ? "" : kInfinite;
}

void RefuseInfinities(const Rel& stored, Evaluator& evaluator) {
  std::vector<NamedExpr> dates = stored.Columns();
  std::erase_if(dates, [](const NamedExpr& column) { return !column.value.type().HasDate(); });
  if (dates.empty()) return;
  dates.push_back({"#row", RowNumber()});
  const Rel numbered = stored.Select(dates);
  std::vector<Expr> infinite;
  for (std::size_t i = 0; i + 1 < dates.size(); ++i)
    infinite.push_back(Call("isinf", {numbered.At(i)}, {Kind::kBoolean}));
  for (const std::vector<Value>& row : FetchAll(evaluator, numbered.Where(AnyOf(infinite)).First(1))) {
    const auto value =
        std::ranges::find_if(row, [](const Value& cell) { return cell.text.value_or("").ends_with("infinity"); });
    throw Error(ErrorKind::kBadValue,
                Refusal(dates[value - row.begin()].name, std::stoll(row.back().text.value_or("0")),
                        value->text.value_or(""), kInfinite));
  }
}

std::vector<DataFile> Without(std::vector<DataFile> files, const std::vector<DataFile>& others) {
  std::set<std::string> paths;
  for (const DataFile& file : others) paths.insert(file.path);
  std::erase_if(files, [&](const DataFile& file) { return paths.contains(file.path); });
  return files;
}

}  // namespace

void RequireWritable(const Snapshot& snapshot, const Path& folder) {
  if (snapshot.why_read_only.empty()) return;
  throw Error(ErrorKind::kInvalid, "Table {} of the mart can only be read: {}.", Excerpt(folder.filename().string()),
              snapshot.why_read_only);
}

TableTransaction::TableTransaction(Path folder, const Environment& environment)
    : folder_(std::move(folder)),
      environment_(environment),
      base_(ReadSnapshot(folder_)),
      schema_(base_.schema),
      kept_(base_.files) {
  RequireWritable(base_, folder_);
}

void TableTransaction::RemoveRows(bool keeps_columns) {
  kept_.clear();
  new_.clear();
  cursors_.clear();
  removes_rows_ = true;
  if (keeps_columns) return;
  schema_.clear();
  removes_columns_ = true;
}

std::int64_t TableTransaction::Append(const Rel& rows, const TableFit& fit, const std::shared_ptr<BadRows>& bad_rows,
                                      Evaluator& evaluator) {
  schema_ = fit.table;
  widens_ = widens_ || !fit.widened.empty();
  for (const auto* places : {&fit.added, &fit.widened}) {
    for (const std::size_t place : *places) schema_[place] = ColumnToCreate(schema_[place]);
  }
  // Delta readers want one type for a column in all files. Each is written again by itself, and keeps its batch.
  for (auto* files : {&kept_, &new_}) {
    for (std::size_t i = 0; i < files->size() && !fit.widened.empty(); ++i) {
      DataFile& file = (*files)[i];
      DataFile wider = WriteFile(ReadFiles(evaluator, folder_, {file}, schema_), evaluator);
      wider.tags = file.tags;
      file = std::move(wider);
    }
  }

  const Schema targets = Pick(schema_, fit.places);
  std::vector<Intake> intakes;
  intakes.reserve(targets.size());
  for (const Column& target : targets)
    intakes.push_back({target.type, target.type.HasDate() ? InfinityObjection : nullptr});
  const Rel converted = Admit(rows, intakes, bad_rows, evaluator);
  std::vector<NamedExpr> columns = converted.Columns();
  for (std::size_t i = 0; i < columns.size(); ++i) columns[i].name = targets[i].name;
  const DataFile file = WriteFile(Retype(converted.Select(columns), schema_), evaluator);
  if (file.row_count == 0) {
    pending_.pop_back();
    return 0;
  }
  RefuseInfinities(evaluator.ReadParquet({file.In(folder_)}, nullptr), evaluator);
  new_.push_back(file);
  return file.row_count.value_or(0);
}

DataFile TableTransaction::WriteFile(const Rel& rows, Evaluator& evaluator) {
  Schema stored = rows.schema();
  for (Column& column : stored) column.type = StoredType(column.type);
  DataFile file{.path = fmt::format("part-{}.parquet", RandomName())};
  const Path& path = pending_.emplace_back(file.In(folder_)).path();
  file.row_count = evaluator.WriteParquet(Retype(rows, stored), path);
  file.size = static_cast<std::int64_t>(std::filesystem::file_size(path));
  SyncPath(path);
  SyncPath(folder_);
  return file;
}

Change TableTransaction::Describe() const {
  Change change{schema_, Without(kept_, base_.files), Without(base_.files, kept_), removes_rows_};
  for (DataFile file : new_) {
    file.tags = {{"millrace.batch", std::to_string(base_.version + 1)},
                 {"millrace.run", std::to_string(environment_.run)},
                 {"millrace.label.batch", InstantText(environment_.now) + "_" + environment_.flow}};
    change.added.push_back(std::move(file));
  }
  return change;
}

void TableTransaction::Follow(const CursorUpdate& cursors) {
  cursors.Verify(ReadCursors(folder_, base_).cursors);
  if (cursors.refreshes && cursors_.empty()) RemoveRows(true);
  cursors_.push_back(cursors);
}

std::optional<std::int64_t> TableTransaction::StoreCursors() const {
  // Rows that go take their cursors with them.
  const bool starts_afresh = removes_rows_ || !HasRows(base_.files);
  if (cursors_.empty() && !(starts_afresh && base_.cursor_file)) return std::nullopt;
  std::vector<StoredCursor> all = removes_rows_ ? std::vector<StoredCursor>() : ReadCursors(folder_, base_).cursors;
  for (const CursorUpdate& update : cursors_) {
    for (const StoredCursor& cursor : update.after) {
      std::erase_if(all, [&](const StoredCursor& other) { return other.id == cursor.id; });
      all.push_back(cursor);
    }
  }
  return WriteCursors(folder_, std::max(base_.version, base_.cursor_file.value_or(-1)) + 1, all,
                      HasRows(kept_) || HasRows(new_));
}

void TableTransaction::Rebase(Snapshot latest) {
  RequireWritable(latest, folder_);
  for (const CursorUpdate& update : cursors_) update.Verify(ReadCursors(folder_, latest).cursors);
  // Widening conflicts with any load, since its files have the narrow type.
  bool conflicts = widens_ && !removes_rows_;
  if (!removes_columns_ && (latest.schema != base_.schema || !removes_rows_)) {
    Schema merged = latest.schema;
    for (const Column& column : schema_) {
      const auto found = FindColumn(merged, column.name);
      if (!found) merged.push_back(column);
      conflicts = conflicts || (found && (merged[*found].type != column.type || merged[*found].name != column.name));
    }
    schema_ = std::move(merged);
  }
  if (conflicts) {
    throw Error(
        ErrorKind::kUnavailable,
        "Another run changed table {} of the mart during this one, and their columns conflict. Run the flow again.",
        Excerpt(folder_.filename().string()));
  }
  if (!removes_rows_) kept_ = latest.files;
  base_ = std::move(latest);
}

void TableTransaction::Commit() {
  const auto keep_files = [&] {
    for (PendingFile& file : pending_) file.Release();
  };
  while (true) {
    Change change = Describe();
    change.cursor_file = StoreCursors();
    try {
      if (TryCommit(folder_, base_, change, Now())) break;
    } catch (...) {
      keep_files();  // The log may name them.
      throw;
    }
    Rebase(ReadSnapshot(folder_));
  }
  keep_files();
  if (base_.Exists()) return;
  SyncPath(folder_.parent_path());
  SyncPath(folder_.parent_path().parent_path());
}

}  // namespace millrace::mart
