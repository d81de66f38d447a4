#include "connectors/postgres/range_scan.h"

#include <algorithm>
#include <mutex>

#include "base/text.h"

namespace millrace::postgres {
namespace {

// A range is small enough to wait in memory for those before it, and takes far longer to read than to ask for.
constexpr std::int64_t kRangeBlocks = 512;
constexpr std::int64_t kLeastRangeBlocks = 8;
constexpr std::int64_t kRangesPerReader = 2;
// A server has other clients.
constexpr std::size_t kMostConnections = 8;

struct Ranges {
  std::string from;  // The SQL between FROM and the test of a row's ctid.
  std::int64_t blocks = 0;
  std::int64_t count = 0;

  // The last range has no end, so no row depends on the table's size.
  std::string Rows(std::int64_t index) const {
    const std::string end = index + 1 < count ? fmt::format(" AND ctid < '({},0)'", (index + 1) * blocks) : "";
    return fmt::format("SELECT * FROM {} ctid >= '({},0)'{}", from, index * blocks, end);
  }
};

// A range covers the same blocks of every partition. An heir or partition that arrives between two ranges is left out.
std::optional<Ranges> CutTable(Session& session, const Table& table) {
  const bool has_partitions = table.kind == 'p';
  const std::string parts =
      has_partitions ? "SELECT relid::oid FROM pg_partition_tree($1::oid) WHERE isleaf" : "SELECT $1::oid";
  std::vector<std::string> oids;
  std::int64_t total = 0;
  std::int64_t longest = 0;
  for (const auto& row : session.Query(
           fmt::format("SELECT id, pg_relation_size(id) / current_setting('block_size')::int FROM ({}) AS p(id)",
                       parts),
           {table.oid})) {
    oids.push_back(row[0]);
    const std::int64_t blocks = row[1].empty() ? 0 : std::stoll(row[1]);
    total += blocks;
    longest = std::max(longest, blocks);
  }
  if (!IsWorthCutting(total)) return std::nullopt;
  const std::int64_t blocks = std::max(kRangeBlocks * longest / total, kLeastRangeBlocks);
  return Ranges{has_partitions ? fmt::format("{} WHERE tableoid IN ({}) AND", table.name.Sql(), Join(oids))
                               : fmt::format("ONLY {} WHERE", table.name.Sql()),
                blocks, (longest + blocks - 1) / blocks};
}

// Lists the kinds of scan in the query's plan, such as "Seq Scan".
std::vector<std::string> ScansOf(Session& session, const std::string& query) {
  constexpr std::string_view kKey = R"("Node Type": ")";
  const std::string plan = session.Column("EXPLAIN (FORMAT json) " + query).at(0);
  std::vector<std::string> scans;
  for (std::size_t at = plan.find(kKey); at != std::string::npos; at = plan.find(kKey, at)) {
    at += kKey.size();
    if (std::string node = plan.substr(at, plan.find('"', at) - at); node.ends_with("Scan"))
      scans.push_back(std::move(node));
  }
  return scans;
}

// Ranges pay if the server would read the whole table anyway, and can go straight to a range.
bool RangesPay(Session& session, const TableRead& read, const Ranges& ranges) {
  const auto whole = ScansOf(session, read.select("SELECT * FROM " + read.table.name.Sql()));
  if (whole.empty() || std::ranges::count(whole, "Seq Scan") != std::ssize(whole)) return false;
  return std::ranges::count(ScansOf(session, read.select(ranges.Rows(0))), "Tid Range Scan") > 0;
}

class RangeScan final : public Scan {
 public:
  RangeScan(TableRead read, Ranges ranges, std::string snapshot, std::unique_ptr<Session> first)
      : read_(std::move(read)), ranges_(std::move(ranges)), snapshot_(std::move(snapshot)), first_(std::move(first)) {}

  std::size_t MostReaders() const override {
    const auto worthwhile = static_cast<std::size_t>(std::max<std::int64_t>(ranges_.count / kRangesPerReader, 1));
    return std::min({read_.config.environment.threads, kMostConnections, worthwhile});
  }

  std::unique_ptr<Reader> NewReader() override {
    std::unique_lock lock(mutex_);
    std::unique_ptr<Session> session = std::move(first_);
    lock.unlock();
    if (!session && next_ < ranges_.count) session = JoinSnapshot();
    return read_.new_reader(std::move(session), [this](Session& own) { return NextRange(own); });
  }

 private:
  // Returns null if the server refuses another session, which leaves the ranges to the other readers.
  std::unique_ptr<Session> JoinSnapshot() const {
    try {
      auto session = std::make_unique<Session>(read_.config, Session::Access::kRead, read_.stop, snapshot_);
      // This reader must not queue behind a session that itself waits for the first reader.
      session->Execute(fmt::format("LOCK TABLE {} IN ACCESS SHARE MODE NOWAIT", read_.table.name.Sql()));
      return session;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
      return nullptr;
    }
  }

  std::optional<CopyQuery> NextRange(Session& session) {
    if (const std::int64_t index = next_++; index < ranges_.count) {
      return CopyQuery{read_.select(ranges_.Rows(index)), static_cast<std::size_t>(index), index * ranges_.blocks};
    }
    // No lock on a table keeps its schema from being renamed, and another from taking the name.
    if (session.Column("SELECT to_regclass($1)::oid", {read_.table.name.Sql()}).at(0) == read_.table.oid)
      return std::nullopt;
    throw Error::Unavailable("postgres.table_replaced",
                             "Another table took the name {table} during the read. Run the flow again.",
                             Excerpt(read_.table.name.Text()));
  }

  TableRead read_;
  Ranges ranges_;
  std::string snapshot_;
  std::mutex mutex_;
  std::unique_ptr<Session> first_;
  std::atomic<std::int64_t> next_ = 0;
};

}  // namespace

bool IsWorthCutting(std::int64_t blocks) { return blocks >= 2 * kRangesPerReader * kRangeBlocks; }

std::unique_ptr<Scan> ScanInRanges(const TableRead& read, std::unique_ptr<Session>& session) {
  if (read.config.environment.threads < 2 || (read.table.kind != 'r' && read.table.kind != 'p')) return nullptr;
  try {
    auto ranges = CutTable(*session, read.table);
    if (!ranges) return nullptr;
    // The table may have been replaced, or got heirs, since the flow was checked.
    const auto now = FindTable(*session, read.table.name);
    if (!now || now->oid != read.table.oid || (now->kind == 'r' && HasHeirs(*session, *now))) return nullptr;
    if (!RangesPay(*session, read, *ranges)) return nullptr;
    std::string snapshot = session->Column("SELECT pg_export_snapshot()").at(0);
    return std::make_unique<RangeScan>(read, std::move(*ranges), std::move(snapshot), std::move(session));
  } catch (const Error& error) {
    // The user may lack a privilege, or the server only speak PostgreSQL's protocol.
    if (error.kind() == ErrorKind::kCancelled || error.kind() == ErrorKind::kUnavailable) throw;
    session.reset();
    return nullptr;
  }
}

}  // namespace millrace::postgres
