#include "sqldb/moved_keys.h"

#include <algorithm>
#include <cstdint>

#include "base/error.h"
#include "base/text.h"
#include "load/deletes.h"

namespace millrace::sqldb {
namespace {

// A WHERE clause for the rows `t` of a table that the load neither replaces nor deletes. It is empty if those are all.
// The keys go into a stage of their own, which `keys` keeps, since MySQL lets a statement name a stage only once.
std::string UntouchedSql(const TableRows* table, std::unique_ptr<SqlTable>& keys) {
  if (table == nullptr || table->merge() == nullptr) return "";
  const StagedTable& staged = table->staged();
  keys = staged.NewStage(staged.keys);
  for (const SqlTable* touched : {staged.stage, staged.deleted}) {
    if (touched != nullptr) staged.Collect(*keys, staged.keys, "s", "FROM " + touched->Sql() + " AS s");
  }
  return " WHERE NOT " + staged.HasKeySql(*keys, "t");
}

}  // namespace

MovedKeys::MovedKeys(TableRows& table, const FindStaged& find_staged, Evaluator& evaluator) {
  const std::optional<Rel>& moved = table.plan().write().deletes.moved;
  if (!moved || table.merge() == nullptr || table.staged().takes_steps) return;
  for (const ForeignKey& key : table.referrers().keys) {
    if (!key.HasAction()) continue;
    if (!old_keys_) StageKeys(table, *moved, evaluator);
    Follow(table, key, find_staged(key.table));
  }
}

void MovedKeys::StageKeys(TableRows& table, const Rel& moved, Evaluator& evaluator) {
  const StagedTable& staged = table.staged();
  const TableWrite& write = table.plan().write();
  const std::size_t size = staged.keys.size();
  std::vector<std::size_t> both = write.columns.keys;
  both.insert(both.end(), write.columns.keys.begin(), write.columns.keys.end());
  const std::vector<std::size_t> ordinals = staged.OrdinalsOf(staged.columns);
  const Rel numbered =
      With(KeysToHold(moved, both, AsReady(staged.table, ordinals, false), write, evaluator), {RowNumber()});
  evaluator.Stage(numbered);
  const auto stage_from = [&](std::size_t first) {
    auto stage = staged.table.NewStage(staged.OrdinalsOf(staged.keys), {kNumberColumn});
    std::vector<std::size_t> columns = OrdinalsFrom(first, size);
    std::vector<std::size_t> places = OrdinalsFrom(0, size);
    columns.push_back(2 * size);
    places.push_back(stage->Columns({}).size() - 1);
    stage->Append(numbered.Select(Pick(numbered.Columns(), columns)), places, evaluator);
    return stage;
  };
  old_keys_ = stage_from(0);
  new_keys_ = stage_from(size);
}

// A row that is rejected under its new key is still deleted under its old one, which `values` has.
void MovedKeys::RequireNoneStranded(const TableRows& table, const ForeignKey& key, const TableRows* child,
                                    const std::string& values) const {
  const StagedTable& staged = table.staged();
  const Dialect& dialect = staged.dialect();
  std::unique_ptr<SqlTable> touched;
  const std::string untouched = UntouchedSql(child, touched);
  const std::string stranded =
      fmt::format("FROM {0} AS v JOIN {1} AS n ON n.{2} = v.{2} JOIN {3} AS t ON {4}{5} NOT {6}", values,
                  new_keys_->Sql(), dialect.Name(kNumberColumn), dialect.Table(key.table),
                  EqualColumnsSql(dialect, "v", key.parent_columns, "t", key.columns),
                  untouched.empty() ? " WHERE" : untouched + " AND", staged.HasKeySql(*staged.stage, "n"));
  if (CountFrom(staged.database, stranded) == 0) return;
  throw Error::Failed(
      "constraints.key_change_rejected",
      "A row of {table} has a new key and cannot be loaded, and deleting its old key would reach rows of "
      "table {child}. Correct the row in the source.",
      table.Describe(), Excerpt(key.table.name));
}

// Where another staged row takes a value over, the load's own rows may mean that row by it. Only the rows of a table
// that the load does not write are known to mean the one that had the value as its key.
void MovedKeys::Follow(const TableRows& table, const ForeignKey& key, const TableRows* child) {
  const StagedTable& staged = table.staged();
  const Dialect& dialect = staged.dialect();
  const std::vector<std::string>& columns = key.parent_columns;
  const bool has_values = staged.Has(columns);
  const bool follows = has_values && (key.on_update == OnUpdate::kCascade || key.on_update == OnUpdate::kSetNull);
  if (!follows && !key.follows_deletes) return;
  const std::string number = dialect.Name(kNumberColumn);
  const std::string values = old_values_.emplace_back(staged.NewStage(columns))->Sql();
  staged.database.Execute(fmt::format("INSERT INTO {0} ({1}, {3}) SELECT {2}, s.{3} FROM {4} AS s JOIN {5} AS t ON {6}",
                                      values, dialect.Names(columns), dialect.Names(columns, "t."), number,
                                      old_keys_->Sql(), staged.table.OwnRowsSql(), dialect.SameKey(staged.keys)));
  if (has_values && (!follows || child != nullptr || !std::ranges::is_permutation(columns, staged.keys)))
    staged.database.Execute(dialect.DeleteSql(values, staged.stage->Sql(), dialect.SameKey(columns)));
  if (key.follows_deletes && table.rejects()) RequireNoneStranded(table, key, child, values);

  std::vector<std::string> items;
  std::vector<std::string> olds;
  std::vector<std::string> news;
  for (const std::string& column : columns) {
    const std::string name = dialect.Name(column);
    items.push_back(
        fmt::format("v.{} AS {}", name, dialect.Name(olds.emplace_back(fmt::format("#old_{}", olds.size())))));
    if (!follows) continue;
    items.push_back(fmt::format("CASE WHEN 1 = {} THEN r.{} END AS {}", key.on_update == OnUpdate::kCascade ? 1 : 0,
                                name, dialect.Name(news.emplace_back(fmt::format("#new_{}", news.size())))));
  }
  const std::string pairs = fmt::format(
      "(SELECT {0} FROM {1} AS v JOIN {2} AS n ON n.{3} = v.{3} JOIN {4} AS r ON {5})", Join(items), values,
      new_keys_->Sql(), number, staged.stage->Sql(), EqualColumnsSql(dialect, "r", staged.keys, "n", staged.keys));
  const std::string refers = EqualColumnsSql(dialect, "s", olds, "t", key.columns);
  const std::string referring = fmt::format("FROM {} AS s JOIN {} AS t ON {}", pairs, dialect.Table(key.table), refers);
  std::unique_ptr<SqlTable> touched;
  const std::int64_t count = CountFrom(staged.database, referring + UntouchedSql(child, touched));
  if (count == 0) return;
  if (follows)
    return statements_.push_back(dialect.UpdateSql(dialect.Table(key.table), pairs, key.columns, news, refers));
  throw Error::Failed("constraints.key_change_deletes",
                      "The source has given rows of {table} new keys, and {count, plural, one {# row of table {child} "
                      "refers} other {# rows of table {child} refer}} to them by a foreign key that would take that "
                      "for a delete. Give it ON UPDATE CASCADE, or change those rows first.",
                      table.Describe(), count, Excerpt(key.table.name));
}

}  // namespace millrace::sqldb
