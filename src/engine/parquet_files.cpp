#include "engine/parquet_files.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "engine/write_behind.h"
#include "sql/duckdb_dialect.h"
#include "sql/statements.h"
#include "sql/stored_table.h"

namespace millrace::duck {
namespace {

constexpr int kRowGroupsPerFile = 16;
constexpr std::int64_t kMostRowsInOneFile = 4'000'000;

// The engine holds up to half a row group for each part, so all of them share this many rows.
constexpr std::int64_t kRowsInOpenGroups = 1'000'000;
constexpr std::int64_t kLeastGroupRows = 8192;
constexpr std::int64_t kUsualGroupRows = 61'440;

// A map is laid out as a list of pairs.
Type MapOf(const Type& value) {
  return Type::List({.kind = Kind::kStruct, .children = {{}, value}, .names = {"", ""}});
}

// The index of each of the row's entries among the map's keys and values.
std::map<std::string_view, std::size_t> EntriesOf(const Vector& maps, std::size_t row) {
  std::map<std::string_view, std::size_t> entries;
  const Elements elements = maps.IsNull(row) ? Elements() : maps.Get<Elements>(row);
  for (std::size_t i = elements.first; i < elements.first + elements.count; ++i)
    entries[maps.child().child(0).Text(i)] = i;
  return entries;
}

ColumnStatistics ReadStatistics(const Vector& maps, std::size_t row) {
  const auto entries = EntriesOf(maps, row);
  const auto text = [&](std::string_view key) -> std::optional<std::string> {
    const auto found = entries.find(key);
    if (found == entries.end()) return std::nullopt;
    return std::string(maps.child().child(1).Text(found->second));
  };
  ColumnStatistics statistics;
  if (const auto count = text("null_count")) statistics.null_count = std::stoll(*count);
  if (text("has_nan") == "true") return statistics;
  statistics.least = text("min");
  statistics.greatest = text("max");
  return statistics;
}

void ReadFiles(const Chunk& chunk, const std::vector<std::string>& names, std::size_t column_count,
               const Location& folder, std::vector<WrittenFile>& written) {
  const auto view = [&](std::size_t i, const Type& type) {
    return ViewOf(duckdb_data_chunk_get_vector(chunk.get(), i), type);
  };
  const Vector statistics = view(4, MapOf(MapOf({})));
  const Vector parts = view(5, MapOf({}));
  for (std::size_t row = 0; row < duckdb_data_chunk_get_size(chunk.get()); ++row) {
    WrittenFile file{folder.Resolve(view(0, {}).Text(row)), view(1, {Kind::kInteger}).Get<std::int64_t>(row)};
    if (file.row_count == 0) continue;
    file.bytes = view(2, {Kind::kInteger}).Get<std::int64_t>(row);
    const auto columns = EntriesOf(statistics, row);
    for (std::size_t i = 0; i < column_count; ++i) {
      const auto found = columns.find(QuoteName(names[i]));
      file.columns.push_back(found == columns.end() ? ColumnStatistics()
                                                    : ReadStatistics(statistics.child().child(1), found->second));
    }
    const auto keys = EntriesOf(parts, row);
    for (std::size_t i = column_count; i < names.size(); ++i)
      file.part.push_back(std::stoll(std::string(parts.child().child(1).Text(keys.at(names[i])))));
    written.push_back(std::move(file));
  }
}

// Runs a COPY, and returns the files that it wrote. The last `part_count` of `names` are not written.
std::vector<WrittenFile> CopyWithStatistics(Session& session, const std::string& select, const Location& target,
                                            const std::string& options, const std::vector<std::string>& names,
                                            std::size_t part_count) {
  Result result = session.Start(
      fmt::format("COPY ({}) TO {} (FORMAT parquet, RETURN_STATS, {})", select, QuoteText(target.Url()), options));
  std::vector<WrittenFile> written;
  for (Chunk chunk = session.Fetch(result); chunk.get() != nullptr; chunk = session.Fetch(result))
    ReadFiles(chunk, names, names.size() - part_count, target, written);
  return written;
}

constexpr const char* kWithoutDictionaries = "USE_TMP_FILE false, DICTIONARY_SIZE_LIMIT 0";

// Adds a rough count of the rows in the tables and Parquet files that the tree reads.
void AddStoredRows(const Rel& rows, std::set<const Rel::Node*>& seen, std::int64_t& count) {
  constexpr std::int64_t kBytesPerRow = 50;
  if (!seen.insert(rows.identity()).second) return;
  if (rows->op == Rel::Op::kStored) count += rows->table->RowCount().value_or(kMostRowsInOneFile);
  if (rows->op == Rel::Op::kQuery && rows->inputs.empty()) count += kMostRowsInOneFile;  // It makes its own rows.
  if (rows->op == Rel::Op::kFiles) count += rows->count;
  for (std::size_t i = 0; rows->op == Rel::Op::kParquet && i < rows->names.size(); ++i) {
    std::error_code error;
    const auto bytes = static_cast<std::int64_t>(std::filesystem::file_size(rows->names[i], error));
    count += error ? kMostRowsInOneFile : bytes / kBytesPerRow;
  }
  for (const Rel& input : rows->inputs) AddStoredRows(input, seen, count);
}

}  // namespace

bool FitsOneFile(const Rel& rows, std::int64_t scanned_rows) {
  std::set<const Rel::Node*> seen;
  AddStoredRows(rows, seen, scanned_rows);
  return scanned_rows < kMostRowsInOneFile;
}

std::int64_t CopyToFile(Session& session, const std::string& select, const Schema& schema, const std::string& url,
                        SignedZeros& zeros) {
  const auto copy = [&](const std::string& query, const std::string& target, std::string_view options) {
    const WriteBehind flusher(target);
    return session.Execute(fmt::format("COPY ({}) TO {} (FORMAT parquet, {})", query, QuoteText(target), options));
  };
  const std::int64_t row_count = copy(select, url, "USE_TMP_FILE false");
  // Only exports have doubles, and they are written on this machine first.
  if (const auto correction = zeros.CorrectionOf(url, schema)) {
    PendingFile corrected(url + ".exact");
    copy(*correction, corrected.path(), kWithoutDictionaries);
    corrected.Replace(url);
  }
  return row_count;
}

std::vector<WrittenFile> CopyToFiles(Session& session, const std::string& select, const Schema& schema,
                                     const ParquetFiles& files, bool is_one_file, SignedZeros& zeros) {
  const std::vector<std::string> names = duckdb_dialect::DistinctNames(schema);
  std::string options = fmt::format(
      "ROW_GROUP_SIZE {}", std::clamp(2 * kRowsInOpenGroups / files.open_part_count, kLeastGroupRows, kUsualGroupRows));
  if (files.part_columns > 0) {
    options += fmt::format(", PARTITION_BY ({})", QuoteNames(std::span(names).last(files.part_columns)));
  } else {
    options += is_one_file ? ", USE_TMP_FILE false" : fmt::format(", ROW_GROUPS_PER_FILE {}", kRowGroupsPerFile);
  }
  // The first two lie past what a row group can hold. Otherwise each column's table of values is to fit the CPU's
  // cache.
  options += files.forces_dictionaries ? ", DICTIONARY_SIZE_LIMIT 250000, STRING_DICTIONARY_PAGE_SIZE_LIMIT 1000000000"
                                       : ", DICTIONARY_SIZE_LIMIT 4096";
  const auto mounted = files.folder.MountedPath();
  // An object store has no folders, and the engine would not believe that this one is new.
  if (!mounted) options += ", OVERWRITE_OR_IGNORE";
  if (mounted && is_one_file) std::filesystem::create_directories(*mounted);
  std::optional<WriteBehind> flusher;
  if (files.part_columns == 0 && mounted) flusher.emplace(*mounted);
  std::vector<WrittenFile> written =
      CopyWithStatistics(session, select, is_one_file ? files.folder / "data_0.parquet" : files.folder, options, names,
                         files.part_columns);
  const auto order = [](const WrittenFile& file) {
    return std::tuple(file.part, file.file.path().native().size(), file.file.path());
  };
  std::ranges::sort(written, {}, order);
  const Schema stored(schema.begin(), schema.end() - static_cast<std::ptrdiff_t>(files.part_columns));
  for (WrittenFile& file : written) {
    const auto correction = zeros.CorrectionOf(file.file.Url(), stored);
    if (!correction) continue;
    const Location target = file.file.Parent() / ("exact_" + file.file.name());
    WrittenFile corrected =
        CopyWithStatistics(session, *correction, target, kWithoutDictionaries, duckdb_dialect::DistinctNames(stored), 0)
            .at(0);
    corrected.part = file.part;
    file.file.Discard(false);
    file = std::move(corrected);
  }
  return written;
}

}  // namespace millrace::duck
