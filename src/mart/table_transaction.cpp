#include "mart/table_transaction.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "mart/delta_schema.h"
#include "mart/tables.h"

namespace millrace::mart {
namespace {

// Other readers would take an infinity for a date far away.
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
    const std::string reason = fmt::format(
        "'{}' is not a date that a Delta table can hold. Replace it with a select node, as in "
        "CASE WHEN isfinite(x) THEN x END.",
        value->text.value_or(""));
    throw Error(ErrorKind::kBadValue,
                BadValue(dates[value - row.begin()].name, std::stoll(row.back().text.value_or("0")), reason));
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
  removes_rows_ = true;
  if (keeps_columns) return;
  schema_.clear();
  removes_columns_ = true;
}

std::int64_t TableTransaction::Append(const Rel& rows, const TableFit& fit, Evaluator& evaluator) {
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
  std::vector<Type> types;
  types.reserve(targets.size());
  for (const Column& target : targets) types.push_back(target.type);
  const Rel converted = ConvertColumns(rows, types);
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

void TableTransaction::Rebase(Snapshot latest) {
  RequireWritable(latest, folder_);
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
    try {
      if (TryCommit(folder_, base_, Describe(), Now())) break;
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
