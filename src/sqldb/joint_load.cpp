// Rows go straight to their tables where the order of the tables is enough. Otherwise they are staged, and first
// written in the plain way: parents first, and then the deletes, children first. If the database refuses that, or
// cannot be trusted to check it, they are written in a way in which the foreign keys hold only at the end.

#include "sqldb/joint_load.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "sqldb/moved_keys.h"
#include "sqldb/suspended_keys.h"
#include "sqldb/table_order.h"
#include "sqldb/unique_values.h"

namespace millrace::sqldb {
namespace {

TableOrder OrderOf(const std::vector<TableRows*>& tables) {
  std::vector<TableOrder::Entry> entries;
  entries.reserve(tables.size());
  for (const TableRows* table : tables)
    entries.push_back({table->staged().name, table->staged().constraints.foreign_keys});
  return TableOrder(entries);
}

// The FROM clause for the table's rows, as `t`, that have a key of `keys`.
std::string RowsWithKeysSql(const StagedTable& staged, const SqlTable& keys) {
  return fmt::format("FROM {} AS s JOIN {} AS t ON {}", keys.Sql(), staged.table.OwnRowsSql(),
                     staged.dialect().SameKey(staged.keys));
}

// The foreign keys whose actions would follow a value that one of the source's rows has taken over from another, as
// when a row gets a new key and keeps its other unique values. The rows that refer to it have not changed in the
// source.
std::vector<ForeignKey> HandedOverKeys(TableRows& table) {
  const StagedTable& staged = table.staged();
  if (table.plan().write().captured == Captured::kNothing || table.merge() == nullptr || table.empties()) return {};
  std::vector<ForeignKey> keys;
  for (const UniqueKey& unique : staged.OtherUniqueKeys()) {
    if (staged.database.Query("SELECT 1 " + staged.ConflictsSql(unique) + " LIMIT 1").empty()) continue;
    std::ranges::copy_if(table.referrers().keys, std::back_inserter(keys), [&](const ForeignKey& key) {
      return key.HasAction() && std::ranges::is_permutation(staged.UniqueKeyOf(key.parent_columns).parts, unique.parts);
    });
  }
  return keys;
}

class JointLoad {
 public:
  JointLoad(SqlDatabase& database, const std::vector<TableRows*>& tables, Evaluator& evaluator)
      : database_(database),
        tables_(tables),
        evaluator_(evaluator),
        order_(OrderOf(tables)),
        can_suspend_(database.key_checks() != KeyChecks::kAfterStatement) {
    for (const TableRows* table : tables) indexes_.emplace(table, indexes_.size());
  }

  void Run() {
    for (TableRows* table : tables_) table->Within([&] { table->Admit(evaluator_); });
    can_suspend_ ? DeleteOldRowsUnchecked() : DeleteOldRows();
    ChooseStaged();
    Append(false);
    if (!staged_.empty()) LoadStaged();
    Append(true);
    tables_[0]->Within([&] { emptied_values_.Verify(database_); });
  }

 private:
  using Names = std::vector<std::string>;

  bool Descends(const TableRows* child, const TableRows* parent) const {
    return order_.Descends(indexes_.at(child), indexes_.at(parent));
  }

  TableRows* Find(const TableName& name) const {
    const auto is_it = [&](const TableRows* table) {
      return table->staged().name.name == name.name && table->staged().name.schema == name.schema;
    };
    const auto found = std::ranges::find_if(tables_, is_it);
    return found == tables_.end() ? nullptr : *found;
  }

  bool IsEmptied(const TableName& name) const {
    const TableRows* table = Find(name);
    return table != nullptr && table->empties();
  }

  bool IsInCycleWithOthers(const TableRows* table) const {
    return Descends(table, table) && std::ranges::any_of(tables_, [&](const TableRows* other) {
             return other != table && Descends(table, other) && Descends(other, table);
           });
  }

  void RefuseCascades(TableRows& table) const {
    for (const ForeignKey& key : table.referrers().keys) {
      if (key.follows_deletes && !IsEmptied(key.table))
        RefuseCascade(table.config(), table.plan().request(), key.table.name);
    }
  }

  // Where rows that stay refer to the old rows, those are deleted only in the statement that inserts the new ones.
  void DeleteOldRows() {
    std::vector<SqlTable*> emptied;
    bool has_outside_referrers = false;
    bool cascades = false;
    for (TableRows* table : tables_ | std::views::filter(&TableRows::empties)) {
      table->Within([&] { RefuseCascades(*table); });
      emptied.push_back(&table->staged().table);
      for (const ForeignKey& key : table->referrers().keys) {
        has_outside_referrers = has_outside_referrers || !IsEmptied(key.table);
        cascades = cascades || key.follows_deletes;
      }
    }
    bool are_truncated = false;
    if (emptied.size() > 1 && !has_outside_referrers)
      tables_[0]->Within([&] { are_truncated = database_.TruncateTogether(emptied); });
    if (has_outside_referrers && !cascades) {
      empties_late_ = database_.Attempt([&] { DeleteChildrenFirst(true); }).has_value();
      if (empties_late_) DeleteChildrenFirst(false);
    } else {
      DeleteChildrenFirst(!are_truncated);
    }
  }

  void DeleteChildrenFirst(bool empties) const {
    Names together;
    for (TableRows* table : std::views::reverse(tables_)) {
      table->Within([&] {
        if (table->DeletesSomeFirst()) table->DeleteSome(evaluator_);
        if (!empties || !table->empties()) return;
        if (together.empty() && !IsInCycleWithOthers(table)) return table->staged().table.Empty();
        together.push_back("DELETE FROM " + table->staged().table.OwnRowsSql());
      });
    }
    if (!together.empty()) tables_[0]->Within([&] { database_.ExecuteAsOne(together); });
  }

  // Only the database can check the foreign keys of tables that the user cannot see.
  void DeleteOldRowsUnchecked() {
    const auto deletes = [](const TableRows* table) { return table->empties() || table->DeletesSomeFirst(); };
    for (TableRows* table : tables_ | std::views::filter(&TableRows::empties)) {
      table->Within([&] {
        if (!table->referrers().is_complete) Detach(*table, "1 = 1");
      });
    }
    for (TableRows* table : std::views::reverse(tables_) | std::views::filter(deletes))
      table->Within([&] { DeleteOldRowsOf(*table); });
  }

  void DeleteOldRowsOf(TableRows& table) {
    const auto delete_rows = [&] {
      if (table.empties()) table.staged().table.Empty();
      if (table.DeletesSomeFirst()) table.DeleteSome(evaluator_);
    };
    const Referrers& referrers = table.referrers();
    if (!referrers.is_complete) RefuseCascades(table);
    if (!referrers.is_complete || referrers.keys.empty()) return delete_rows();
    const std::string all = "FROM " + table.staged().table.OwnRowsSql() + " AS t";
    for (const ForeignKey& key : referrers.keys) {
      if (!IsEmptied(key.table)) emptied_values_.Remember(table.staged(), table.Describe(), key, all);
    }
    WithoutKeyChecks(database_, delete_rows);
  }

  // Makes rows that are about to be deleted refer to no row of their cycle, so that they can go in any order.
  void Detach(const TableRows& table, const std::string& condition) const {
    const StagedTable& staged = table.staged();
    for (const ForeignKey& key : staged.constraints.foreign_keys) {
      const TableRows* parent = Find(key.parent);
      if (parent == nullptr || !Descends(parent, &table)) continue;
      Names columns = key.columns;
      std::erase_if(columns, [&](const std::string& column) { return FindName(staged.keys, column).has_value(); });
      WithoutKeyChecks(database_, [&] { SetSpareValues(staged, columns, condition, [] { return true; }); });
    }
  }

  // Whether the plain way would fail for the table's new rows, or go unchecked.
  bool NeedsLateChecks(TableRows& table) const {
    const bool has_keys = table.plan().request().MatchesByKey();
    if (empties_late_ && table.empties()) return true;
    switch (database_.key_checks()) {
      case KeyChecks::kAfterStatement: return !has_keys && IsInCycleWithOthers(&table);
      case KeyChecks::kAfterRow: return !has_keys && Descends(&table, &table);
      case KeyChecks::kOnRequest: break;
    }
    return !table.staged().constraints.foreign_keys.empty() || (has_keys && !table.referrers().keys.empty());
  }

  // A table that must be written between two staged ones is staged too.
  void ChooseStaged() {
    for (TableRows* table : tables_) {
      bool checks_late = false;
      table->Within([&] { checks_late = NeedsLateChecks(*table); });
      checks_late_ = checks_late_ || checks_late;
      if (checks_late || table->NeedsStage()) staged_.push_back(table);
    }
    std::vector<TableRows*> all;
    for (TableRows* table : tables_) {
      const auto is_child = [&](const TableRows* other) { return Descends(other, table); };
      if (IsStaged(table) || (HasStagedAncestor(table) && std::ranges::any_of(staged_, is_child))) all.push_back(table);
    }
    staged_ = all;
  }

  bool IsStaged(const TableRows* table) const { return std::ranges::count(staged_, table) > 0; }
  bool HasStagedAncestor(const TableRows* table) const {
    return std::ranges::any_of(staged_, [&](const TableRows* other) { return Descends(table, other); });
  }

  void Append(bool after_staged) const {
    for (TableRows* table : tables_) {
      if (!IsStaged(table) && HasStagedAncestor(table) == after_staged)
        table->Within([&] { table->Append(evaluator_); });
    }
  }

  void LoadStaged() {
    for (TableRows* table : staged_) table->Within([&] { table->Stage(evaluator_); });
    for (const TableRows* table : staged_) {
      if (table->merge() != nullptr && (checks_late_ || HasChildren(table))) table->merge()->SpareStagedKeys();
    }
    for (;;) {
      Screen(&evaluator_);
      FindMovedKeys();
      std::optional<Error> refusal;
      checks_late_ = checks_late_ ||
                     std::ranges::any_of(staged_, [](TableRows* table) { return !HandedOverKeys(*table).empty(); });
      if (!checks_late_) refusal = database_.Attempt([&] { WritePlainly(); });
      if (checks_late_ || (refusal && MayLateChecksHelp())) refusal = WriteWithLateChecks();
      if (!refusal) return;
      if (!Screen(nullptr) && !FindRefusedRows()) throw Error(*refusal);
    }
  }

  void FindMovedKeys() {
    const auto find_staged = [&](const TableName& name) { return IsStaged(Find(name)) ? Find(name) : nullptr; };
    moved_.clear();
    for (TableRows* table : staged_) {
      table->Within([&] {
        MovedKeys moved(*table, find_staged, evaluator_);
        if (moved.statements().empty()) return;
        table->merge()->SpareStagedKeys();
        moved_.emplace(table, std::move(moved));
      });
    }
  }

  // Whether the table's deletes must wait for its new rows.
  bool DeletesLast(const TableRows* table) const { return HasChildren(table) || moved_.contains(table); }

  bool HasChildren(const TableRows* table) const {
    return std::ranges::any_of(tables_, [&](const TableRows* other) { return Descends(other, table); });
  }

  bool MayLateChecksHelp() const {
    return std::ranges::any_of(staged_, [&](const TableRows* table) {
      return DeletesLast(table) || (table->merge() != nullptr && !table->staged().OtherUniqueKeys().empty());
    });
  }

  // A refused row leaves the table's older one in place, and is missed by the rows of its cycle that refer to it.
  // Returns whether any row has been refused. `evaluator` is as for Screening::TryKeys.
  bool Screen(Evaluator* evaluator) const {
    bool has_found = false;
    std::vector<const StagedTable*> all;
    all.reserve(staged_.size());
    for (const TableRows* table : staged_) all.push_back(&table->staged());
    for (bool goes_on = true; std::exchange(goes_on, false);) {
      for (TableRows* table : staged_ | std::views::filter(&TableRows::Screens)) {
        const bool may_spread = table->merge() != nullptr || Descends(table, table);
        table->Within([&] {
          if (!table->screening().TryKeys(all, table->is_new() ? nullptr : evaluator)) return;
          has_found = true;
          goes_on = goes_on || may_spread;
        });
      }
    }
    return has_found;
  }

  void Delete(TableRows& table) const {
    if (table.merge() == nullptr) return;
    table.Within([&] {
      if (const auto moved = moved_.find(&table); moved != moved_.end()) {
        for (const std::string& sql : moved->second.statements()) database_.DeleteChecked(sql);
      }
      std::int64_t count = 0;
      for (const std::string& sql : table.DeleteSql()) count += database_.DeleteChecked(sql);
      table.NoteDeleted(count);
    });
  }

  // A table without children has its deletes first, which frees their unique values.
  void WritePlainly(const std::function<void(TableRows&)>& write = nullptr) const {
    for (TableRows* table : staged_) {
      if (!DeletesLast(table)) Delete(*table);
      table->Within([&] { write ? write(*table) : table->Write(evaluator_); });
    }
    for (TableRows* table : std::views::reverse(staged_)) {
      if (!write && DeletesLast(table)) Delete(*table);
    }
  }

  // Finds the rows that the screening has missed, and leaves the tables as they were. Returns whether there are any.
  bool FindRefusedRows() const {
    const auto is_beyond_reach = [&](const TableRows* table) { return !can_suspend_ && IsInCycleWithOthers(table); };
    if (empties_late_ || std::ranges::none_of(staged_, &TableRows::Screens) ||
        std::ranges::any_of(staged_, is_beyond_reach))
      return false;
    bool has_found = false;
    const auto write = [&](TableRows& table) {
      WithoutKeyChecks(database_, [&] {
        if (!table.Screens() || table.staged().takes_steps) return table.Write(evaluator_);
        has_found = table.screening().Bisect([&](const std::string& rows) { table.WritePart(rows); }) || has_found;
      });
    };
    database_.Attempt([&] {
      WritePlainly(write);
      throw Error(ErrorKind::kBadValue, Message());
    });
    for (TableRows* table : staged_) table->screening().RemoveRefused();
    return has_found;
  }

  std::optional<Error> WriteWithLateChecks() {
    for (const TableRows* table : staged_) {
      if (table->merge() != nullptr) table->merge()->SpareStagedKeys();
    }
    return database_.Attempt([&] { can_suspend_ ? WriteUnchecked() : WriteInOneStatement(); });
  }

  // The statements that write one table's rows, of which the last inserts the new ones.
  struct Steps {
    Names statements;
    std::optional<std::int64_t> new_count;  // Set if a trigger may keep some of the new rows out.
  };

  // The rows in the way are deleted and inserted again, with all of their columns. No cascade may follow from that.
  void AddMove(TableRows& table, const SqlTable& keys, ReferencedValues& values, Names& before, Names& after) const {
    const StagedTable& staged = table.staged();
    if (!can_suspend_ && std::ranges::any_of(table.referrers().keys, &ForeignKey::follows_deletes)) return;
    for (const ForeignKey& key : table.referrers().keys) {
      if (can_suspend_) values.Remember(staged, table.Describe(), key, RowsWithKeysSql(staged, keys));
    }
    const Dialect& dialect = staged.dialect();
    const Names all = ColumnNames(staged.table.Columns({}));
    std::vector<std::size_t> ordinals = OrdinalsFrom(0, all.size());
    const auto saved = staged.table.NewStage(ordinals, staged.keys);
    staged.Collect(*saved, all, "t", RowsWithKeysSql(staged, *staged.stage) + " WHERE " + staged.HasKeySql(keys, "s"));
    database_.Execute(table.merge()->UpdateSql(saved->Sql(), staged.stage->Sql(), ""));
    std::erase_if(ordinals, [&](std::size_t ordinal) { return staged.table.IsGenerated(ordinal); });
    const Names written = Pick(all, ordinals);
    before.push_back(dialect.DeleteKeysSql(staged.table.OwnRowsSql(), keys.Sql(), staged.keys));
    after.push_back(fmt::format("{} SELECT {} FROM {}", dialect.InsertSql(staged.table.Sql(), written),
                                dialect.Names(written), saved->Sql()));
  }

  Steps StepsOf(TableRows& table, bool deletes_last, ReferencedValues& values) const {
    const StagedTable& staged = table.staged();
    const std::string stage = staged.stage->Sql();
    const KeyedMerge* merge = table.merge();
    if (merge == nullptr || table.empties()) return {{table.AppendSql(stage)}, table.CountStaged()};
    Steps steps{.new_count = staged.table.MayDropRows() ? std::optional(merge->CountNew()) : std::nullopt};
    const UpdateOrder order = FreeUniqueValues(staged, deletes_last);
    Names inserts;
    if (order.in_the_way) AddMove(table, *order.in_the_way, values, steps.statements, inserts);
    const std::string waits = order.waiting ? staged.HasKeySql(*order.waiting, "s") : "";
    for (const std::string& condition : order.waiting ? Names{"NOT " + waits, waits} : Names{""}) {
      const std::string update = merge->UpdateSql(staged.table.OwnRowsSql(), stage, condition);
      if (!update.empty()) steps.statements.push_back(update);
    }
    inserts.push_back(merge->InsertSql(stage));
    std::ranges::copy(inserts, std::back_inserter(steps.statements));
    return steps;
  }

  static void NoteTaken(TableRows& table, const Steps& steps, std::int64_t count) {
    table.NoteDropped(std::max<std::int64_t>(steps.new_count.value_or(count) - count, 0));
  }

  // A table that takes steps comes after the others, since its statements must see each other's changes.
  void WriteInOneStatement() const {
    ReferringRows referring;
    // Their deletes would cascade along values that are handed over, or to rows that are to follow a new key.
    std::set<const TableRows*> deleting_last;
    for (TableRows* table : staged_) {
      bool waits = moved_.contains(table);
      for (const ForeignKey& key : HandedOverKeys(*table)) {
        table->Within([&] { referring.Save(table->staged(), key); });
        waits = waits || key.follows_deletes;
      }
      for (const TableRows* other : staged_) {
        if (waits && (other == table || Descends(table, other))) deleting_last.insert(other);
      }
    }
    RunInOneStatement(deleting_last);
    staged_[0]->Within([&] { referring.Restore(database_); });
    // The actions of foreign keys come last, and may have reached rows that had their final values.
    const auto acts = [&](const ForeignKey& key) { return key.HasAction() && Find(key.parent) != nullptr; };
    for (TableRows* table : staged_) {
      table->Within([&] {
        if (table->staged().takes_steps) return table->Write(evaluator_);
        if (table->merge() != nullptr && std::ranges::any_of(table->staged().constraints.foreign_keys, acts))
          table->WritePart(table->staged().stage->Sql());
      });
    }
    for (TableRows* table : std::views::reverse(staged_)) {
      if (deleting_last.contains(table)) Delete(*table);
    }
  }

  void RunInOneStatement(const std::set<const TableRows*>& deleting_last) const {
    struct Part {
      TableRows* table = nullptr;
      std::ptrdiff_t start = 0;  // The index of its first statement. The deletes come first.
      std::ptrdiff_t delete_count = 0;
      Steps steps;
    };
    ReferencedValues unused;
    Names statements;
    std::vector<Part> parts;
    for (TableRows* table : staged_) {
      table->Within([&] {
        const bool deletes_last = deleting_last.contains(table);
        Names deletes = deletes_last ? Names() : table->DeleteSql();
        if (empties_late_ && table->empties()) deletes = {"DELETE FROM " + table->staged().table.OwnRowsSql()};
        parts.push_back({table, std::ssize(statements), std::ssize(deletes),
                         table->staged().takes_steps ? Steps() : StepsOf(*table, deletes_last, unused)});
        std::ranges::copy(deletes, std::back_inserter(statements));
        std::ranges::copy(parts.back().steps.statements, std::back_inserter(statements));
      });
    }
    std::vector<std::int64_t> counts;
    staged_[0]->Within([&] { counts = database_.ExecuteAsOne(statements); });
    for (const auto& [table, start, delete_count, steps] : parts) {
      const auto written = counts.begin() + start + delete_count;
      if (table->merge() != nullptr)
        table->NoteDeleted(std::accumulate(counts.begin() + start, written, std::int64_t{0}));
      if (!steps.statements.empty()) NoteTaken(*table, steps, written[std::ssize(steps.statements) - 1]);
    }
  }

  // No update changes a row's key, so only what refers to other columns can be left without its row.
  static void RememberChangingValues(TableRows& table, ReferencedValues& values) {
    const StagedTable& staged = table.staged();
    if (table.merge() == nullptr) return;
    for (const ForeignKey& key : table.referrers().keys) {
      if (std::ranges::is_permutation(key.parent_columns, staged.keys)) continue;
      const std::string all = "FROM " + staged.table.OwnRowsSql() + " AS t";
      values.Remember(staged, table.Describe(), key,
                      staged.keeps_old_rows ? RowsWithKeysSql(staged, *staged.stage) : all);
      if (staged.deleted != nullptr)
        values.Remember(staged, table.Describe(), key, RowsWithKeysSql(staged, *staged.deleted));
    }
  }

  // The deletes stay checked, so that the actions of foreign keys reach tables that the load does not write.
  void WriteUnchecked() const {
    std::unordered_map<const TableRows*, std::vector<std::int64_t>> old_orphans;
    ReferencedValues values;
    for (TableRows* table : staged_) {
      table->Within([&] {
        old_orphans[table] = CountOldOrphans(table->staged());
        RememberChangingValues(*table, values);
        WithoutKeyChecks(database_, [&] {
          if (table->staged().takes_steps) {
            Delete(*table);
            return table->Write(evaluator_);
          }
          const Steps steps = StepsOf(*table, true, values);
          NoteTaken(*table, steps, database_.ExecuteAsOne(steps.statements).back());
        });
      });
    }
    for (const TableRows* table : staged_) table->Within([&] { DetachDeleted(*table); });
    for (TableRows* table : std::views::reverse(staged_)) {
      if (!table->staged().takes_steps) Delete(*table);
    }
    for (const TableRows* table : staged_) table->Within([&] { VerifyParents(table->staged(), old_orphans[table]); });
    staged_[0]->Within([&] { values.Verify(database_); });
  }

  void DetachDeleted(const TableRows& table) const {
    const StagedTable& staged = table.staged();
    if (table.DeleteSql().empty() || staged.takes_steps) return;
    const bool by_keys = staged.keeps_old_rows || staged.deleted != nullptr;
    Detach(table, fmt::format("({0}) {1} (SELECT {0} FROM {2})", staged.dialect().Names(staged.keys),
                              by_keys ? "IN" : "NOT IN", (by_keys ? staged.deleted : staged.stage)->Sql()));
  }

  SqlDatabase& database_;
  const std::vector<TableRows*>& tables_;
  Evaluator& evaluator_;
  TableOrder order_;
  std::unordered_map<const TableRows*, std::size_t> indexes_;
  bool can_suspend_;
  bool empties_late_ = false;  // True if the tables that the load empties still have their old rows.
  bool checks_late_ = false;   // True if the plain way is not worth trying.
  std::vector<TableRows*> staged_;
  ReferencedValues emptied_values_;
  std::unordered_map<const TableRows*, MovedKeys> moved_;  // For the tables whose referring rows must follow new keys.
};

}  // namespace

void LoadTogether(SqlDatabase& database, const std::vector<TableRows*>& tables, Evaluator& evaluator) {
  JointLoad(database, tables, evaluator).Run();
}

}  // namespace millrace::sqldb
