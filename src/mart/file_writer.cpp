#include "mart/file_writer.h"

#include <mutex>
#include <unordered_map>

#include "base/clock.h"
#include "base/text.h"
#include "mart/delta_log.h"
#include "mart/file_rows.h"
#include "mart/keys.h"
#include "mart/statistics.h"
#include "sql/row_order.h"

namespace millrace::mart {
namespace {

constexpr std::string_view kStagingStart = "_staging-";
constexpr const char* kMarkName = "lock";
constexpr std::size_t kMostGroups = 10'000;
// The engine keeps only so many files open, and would start a second one for a part that it has closed.
constexpr std::int64_t kMostUnsortedParts = 256;
constexpr std::int64_t kNoPeriod = INT32_MAX;

// Numbers the groups as their rows go by. Safe from any thread.
class GroupNumbers {
 public:
  explicit GroupNumbers(Schema columns) : columns_(std::move(columns)) {}

  void Number(const Batch& batch, Vector& numbers) {
    std::vector<std::string> keys(batch.row_count);
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        // No text holds either byte.
        keys[row] += KeyText(columns_[i].type.kind, batch.columns[i], row).value_or("\xFE");
        keys[row] += '\xFF';
      }
    }
    const std::scoped_lock lock(mutex_);
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      const auto [entry, is_new] = numbers_.try_emplace(std::move(keys[row]), std::ssize(labels_));
      if (is_new) Enter(batch, row);
      numbers.Set(row, entry->second);
    }
  }

  const Labels& LabelsOf(std::int64_t number) const { return labels_.at(number); }

 private:
  void Enter(const Batch& batch, std::size_t row) {
    if (labels_.size() == kMostGroups) {
      throw Error::Failed(
          "mart.too_many_groups",
          "The rows fall into more than {most} groups, each of which would be a file. Group by columns with fewer "
          "values, or use 'shard' or 'split' with 'parts'.",
          WithThousands(kMostGroups));
    }
    Labels& labels = labels_.emplace_back();
    for (std::size_t i = 0; i < columns_.size(); ++i)
      labels[columns_[i].name] = KeyText(columns_[i].type.kind, batch.columns[i], row);
  }

  Schema columns_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::int64_t> numbers_;
  std::vector<Labels> labels_;
};

Expr ShardOf(Evaluator& evaluator, const Metadata& table, const Rel& rows) {
  std::vector<std::size_t> places;
  for (const std::string& name : table.properties.shard_key) {
    const auto place = FindColumn(table.schema, name);
    if (!place)
      RefuseSetting("shard", Message("mart.shard_key_lost", "The table has lost its shard key {column}. Name another.",
                                     Excerpt(name)));
    places.push_back(*place);
  }
  const auto place_rows = [key = Pick(table.schema, places), count = table.properties.shard_count](const Batch& batch,
                                                                                                   Vector& shards) {
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      ShardHash hash;
      for (std::size_t i = 0; i < key.size(); ++i) hash.Add(KeyText(key[i].type.kind, batch.columns[i], row));
      shards.Set<std::int64_t>(row, hash.Among(count));
    }
  };
  std::vector<Expr> outline{IntegerLiteral(table.properties.shard_count)};
  for (const std::size_t place : places)
    outline.push_back(Call("as_stored", {Argument(outline.size() - 1)}, table.schema[place].type));
  return WithOutline(evaluator.Apply(ValuesAt(rows, places), {Kind::kInteger}, place_rows), Call("shard", outline, {}));
}

// One of the integers that say which rows share a file.
struct Cut {
  Expr number;
  std::function<void(std::int64_t number, Placement&)> note;
  std::int64_t count = 1;  // As far as is known.
};

Cut CutByPeriod(const Cuts::Dates& dates) {
  const Expr first_day =
      Verbatim({fmt::format("coalesce(CAST(CAST(date_trunc('{}', ", Codec<Level>::Spell(dates.level)),
                fmt::format(") AS DATE) - DATE '1970-01-01' AS BIGINT), {})", kNoPeriod)},
               {dates.date}, {Kind::kInteger});
  const auto note = [dates](std::int64_t number, Placement& placement) {
    const auto day = static_cast<Days>(number);
    placement.period.reset();
    if (number != kNoPeriod) placement.period = {dates.dating, day, StartOfNext(day, dates.level)};
  };
  const Expr start = Call("date_trunc", {Literal(Value::Text(Codec<Level>::Spell(dates.level))), Argument(0)}, {});
  const Expr days = Compare(Cast(start, {Kind::kDate}), "-", Literal(StartOfDay(0, {Kind::kDate}, {})));
  return {WithOutline(first_day, Call("coalesce", {days, IntegerLiteral(kNoPeriod)}, {})), note, dates.period_count};
}

std::vector<Cut> CutsOf(Evaluator& evaluator, const Metadata& table, const Rel& rows, const Placement& placed,
                        const Cuts& cuts) {
  std::vector<Cut> all;
  if (cuts.dates) all.push_back(CutByPeriod(*cuts.dates));
  if (!cuts.groups.empty()) {
    const auto groups = std::make_shared<GroupNumbers>(Pick(table.schema, cuts.groups));
    const Expr group =
        evaluator.Apply(ValuesAt(rows, cuts.groups), {Kind::kInteger},
                        [groups](const Batch& batch, Vector& numbers) { groups->Number(batch, numbers); });
    all.push_back({WithOutline(group, Call("by_value", {}, {})), [groups](std::int64_t number, Placement& placement) {
                     placement.groups = groups->LabelsOf(number);
                   }});
  }
  if (cuts.range) {
    all.push_back(
        {*cuts.range, [](std::int64_t number, Placement& placement) { placement.range = number; }, cuts.range_count});
  }
  if (table.properties.shard_count > 0 && !placed.shard) {
    all.push_back({ShardOf(evaluator, table, rows),
                   [](std::int64_t number, Placement& placement) { placement.shard = number; },
                   table.properties.shard_count});
  }
  return all;
}

std::int64_t CountParts(const std::vector<Cut>& cuts) {
  std::int64_t count = 1;
  for (const Cut& cut : cuts) count *= cut.count;
  return count;
}

Rel WithParts(const Rel& rows, const std::vector<Cut>& cuts) {
  std::vector<NamedExpr> columns = rows.Columns();
  for (const Cut& cut : cuts) columns.push_back({fmt::format("_millrace_part{}", columns.size()), cut.number});
  Rel numbered = rows.Select(columns);
  if (CountParts(cuts) <= kMostUnsortedParts) return numbered;
  std::vector<SortKey> order;
  for (std::size_t i = rows.schema().size(); i < columns.size(); ++i) order.push_back({numbered.At(i)});
  return numbered.Sorted(order);
}

void RefuseInfinities(const WrittenFile& file, const Schema& schema) {
  for (std::size_t i = 0; i < schema.size(); ++i) {
    const ColumnStatistics& column = file.columns.at(i);
    if (schema[i].type.HasDate() && (column.least == "-infinity" || column.greatest == "infinity"))
      throw InfiniteDate(
          ErrorKind::kBadValue,
          Message("mart.infinite_date_in_column", "Column {column} has an infinite date.", Excerpt(schema[i].name)));
  }
}

// Those of `shares` that have rows in the file.
std::vector<Share> Recount(Evaluator& evaluator, const std::string& file, std::vector<Share> shares) {
  const Rel rows({.op = Rel::Op::kFiles, .schema = {{kBatchColumn, {Kind::kInteger}}}, .names = {file}});
  std::map<std::int64_t, std::int64_t> counts;
  for (const auto& row : FetchIntegers(evaluator, rows.Aggregate(rows.Columns(), {{"rows", CountAll()}})))
    counts[row[0]] = row[1];
  for (Share& share : shares) share.row_count = counts[share.batch.number];
  std::erase_if(shares, [](const Share& share) { return share.row_count == 0; });
  return shares;
}

}  // namespace

Staging::~Staging() {
  if (own_) own_->Discard(true);
}

bool Staging::Marks(std::string_view path) { return path.starts_with(kStagingStart); }

bool Staging::IsInUse(const Location& folder) {
  const auto mounted = folder.MountedPath();
  if (!mounted) return folder.FolderTime().value_or(0) > Now() - kMicrosPerDay;
  return (folder / kMarkName).ModifiedTime() && !File::TryLock(*mounted / kMarkName);
}

Location Staging::NewFolder() {
  const Location& own = own_ ? *own_ : own_.emplace(table_folder_ / (std::string(kStagingStart) + RandomName()));
  if (const auto mounted = own.MountedPath(); mounted && !mark_) {
    mark_.emplace(*mounted / kMarkName);
    if (auto lock = File::TryLock(mark_->path())) lock_.emplace(std::move(*lock));
  }
  return own / std::to_string(++folder_count_);
}

std::vector<DataFile> Staging::Write(Evaluator& evaluator, const Metadata& table, const Rel& rows, const Contents& like,
                                     const Cuts& cuts) {
  const std::vector<Cut> all = CutsOf(evaluator, table, rows, like.placement, cuts);
  ParquetFiles wanted{NewFolder(), all.size(), !table.properties.dictionary.empty()};
  if (CountParts(all) <= kMostUnsortedParts) wanted.open_part_count = std::max<std::int64_t>(CountParts(all), 1);
  // Otherwise the engine keeps the order by itself.
  const bool may_lose_order = IsSorted(rows) && (!all.empty() || evaluator.IsCluster());
  std::vector<DataFile> files;
  for (const WrittenFile& written :
       evaluator.WriteParquetFiles(WithParts(may_lose_order ? InOrder(rows) : rows, all), wanted)) {
    RefuseInfinities(written, table.schema);
    Contents contents = like;
    for (std::size_t i = 0; i < all.size(); ++i) all[i].note(written.part[i], contents.placement);
    if (like.has_batch_column) contents.shares = Recount(evaluator, written.file.Url(), like.shares);
    written.file.Sync();
    files.push_back({.path = UriOf(written.file.path().lexically_relative(table_folder_.path())),
                     .size = written.bytes,
                     .modified_millis = Now() / 1000,
                     .statistics = StatisticsJson(written, table.schema),
                     .tags = FileTags(contents.Tags())});
  }
  return files;
}

}  // namespace millrace::mart
