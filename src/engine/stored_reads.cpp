#include "engine/stored_reads.h"

#include "base/text.h"
#include "engine/queries_in_turn.h"
#include "sql/statements.h"

namespace millrace::duck {

std::optional<std::string> StoredReads::OwnSelect(const Rel& rows) {
  if (rows->op == Rel::Op::kJoin) return register_scan_ && !shard_ ? ShardByShard(rows) : std::nullopt;
  StoredTable& table = *rows->table;
  if (!register_scan_) return "SELECT * FROM mart." + QuoteName(table.Name());
  const bool is_whole = !shard_ || table.Spread().is_dimension;
  return duckdb_dialect::SelectSql(table.Choose(filters_[&table], is_whole ? std::nullopt : shard_).rows, rest_);
}

std::optional<std::string> StoredReads::ShardByShard(const Rel& join) {
  const JoinMethod method = MethodOf(join, [&](const Rel& part) { return StagedTable(part).has_value(); });
  if (method.shard_count == 0) return std::nullopt;
  std::vector<std::string> queries;
  for (int shard = 0; shard < method.shard_count; ++shard) {
    shard_ = shard;
    queries.push_back(duckdb_dialect::SelectSql(join, *this));
  }
  shard_.reset();
  return fmt::format("SELECT * FROM {}()",
                     register_scan_(RowsOfQueries(session_, Message("engine.join_shards", "the shards of a join"),
                                                  join.schema(), std::move(queries), method.row_count)));
}

}  // namespace millrace::duck
