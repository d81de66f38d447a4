#include "sqldb/merge.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "load/engine_merge.h"
#include "load/one_per_key.h"
#include "sqldb/row_edits.h"

namespace millrace::sqldb {
namespace {

using Names = std::vector<std::string>;
using StepAction = MergeRules::Step::Action;

// For keys that the table finds equal: whether `t` and `s` spell a text among them otherwise. Empty if they have no
// text.
std::string KeyIsSpelledOtherwise(const Dialect& dialect, const Schema& key) {
  Names tests;
  for (const Column& column : key) {
    const std::string name = dialect.Name(column.name);
    if (column.type.kind == Kind::kText) tests.push_back(dialect.Differs("t." + name, "s." + name, column.type));
  }
  return tests.empty() ? "" : "(" + Join(tests, " OR ") + ")";
}

// A load's rows in a stage, one for each key.
class StagedRows final : public KeyedMerge {
 public:
  StagedRows(const LoadTarget& target, const Mutation& mutation, const FillStage& fill, Evaluator& evaluator)
      : target_(target),
        mutation_(mutation),
        dialect_(target.database.dialect()),
        columns_(target.Columns()),
        names_(ColumnNames(columns_)),
        key_(mutation.keys),
        keys_(Pick(names_, key_)),
        stage_(target.table.NewStage(target.ordinals, IndexedColumns(mutation))) {
    // A row that only ends a version has no values.
    if (mutation.merge && target.plan.write().deletes.ended) stage_->AcceptNulls();
    if (mutation.delete_keys) StageDeletedKeys(*mutation.delete_keys, evaluator);
    row_count_ =
        fill(*stage_, mutation.merge ? Sequenced(evaluator, *mutation.merge, key_, mutation.rows) : mutation.rows);
    if (mutation.is_ranked) KeepLatest();
    if (mutation.has_exact_keys) return;
    const auto& rules = mutation.merge;
    RefuseRepeatedKeys(rules && rules->has_several_per_key ? fmt::format(" WHERE {} IS NULL", NameOf(rules->valid_to))
                                                           : "");
    if (mutation.spares_twin_keys) RefuseTwinKeys();
  }

  SqlTable& stage() const override { return *stage_; }
  SqlTable* deleted_keys() const override { return deleted_.get(); }
  std::int64_t row_count() const override { return mutation_.row_count.value_or(row_count_); }

  void SpareStagedKeys() override {
    if (deleted_) target_.database.Execute(dialect_.DeleteSql(deleted_->Sql(), stage_->Sql(), Matching("")));
  }

  Names DeleteSql() const override {
    Names statements;
    if (deleted_) {
      const std::string table = target_.table.OwnRowsSql();
      const bool is_plain = !mutation_.has_exact_keys && mutation_.null_keys.empty();
      statements.push_back(is_plain ? dialect_.DeleteKeysSql(table, deleted_->Sql(), keys_)
                                    : dialect_.DeleteSql(table, deleted_->Sql(), Matching("")));
    }
    if (mutation_.delete_unmatched) statements.push_back(DeleteUnmatchedSql());
    return statements;
  }

  std::int64_t Apply(Evaluator& evaluator) const override {
    ApplyPatches(target_, mutation_, evaluator);
    return mutation_.merge ? Merge(*mutation_.merge, evaluator) : Upsert();
  }

  std::string UpdateSql(const std::string& table, const std::string& rows,
                        const std::string& condition) const override {
    const std::vector<std::size_t> ordinals = ThoseThatMayDiffer(OrdinalsFrom(0, names_.size()));
    const Names names = Pick(names_, ordinals);
    if (names.empty()) return "";
    return dialect_.UpdateSql(table, rows, names, names,
                              Matching(AnyDiffers(ordinals) + (condition.empty() ? "" : " AND " + condition)));
  }

  std::string InsertSql(const std::string& rows) const override { return InsertSql(UnmatchedSql(rows, ""), nullptr); }
  std::int64_t CountNew() const override { return Count(UnmatchedSql(stage_->Sql(), "")); }

 private:
  void StageDeletedKeys(const Rel& keys, Evaluator& evaluator) {
    deleted_ = StageKeys(target_, key_, keys, evaluator);
    const std::string differs = KeyIsSpelledOtherwise(dialect_, Pick(columns_, key_));
    // Such a key never reached the table, and must not delete the row that it resembles.
    if (mutation_.spares_twin_keys && !mutation_.has_exact_keys && !differs.empty())
      target_.database.Execute(dialect_.DeleteSql(deleted_->Sql(), target_.table.OwnRowsSql(), Matching(differs)));
  }

  // Both of these return how many new rows the table's triggers have kept out.
  std::int64_t Upsert() const {
    const std::vector<std::size_t> ordinals = ThoseThatMayDiffer(OrdinalsFrom(0, names_.size()));
    if (UpsertOnConflict(ordinals)) return 0;
    if (!ordinals.empty()) target_.database.Defer(UpdateSql(target_.table.OwnRowsSql(), stage_->Sql(), ""));
    return InsertUnmatched("", nullptr);
  }

  std::int64_t Merge(const MergeRules& rules, Evaluator& evaluator) const {
    bool is_late = false;
    for (const MergeRules::Step& step : rules.steps) {
      if (step.only_if_late && !is_late) continue;
      if (step.action == StepAction::kFindLate) is_late = IsLate(rules);
      if (step.action == StepAction::kCutHeld || step.action == StepAction::kCutGiven) Cut(rules, step);
      if (step.action == StepAction::kAdopt) {
        const Names adopted = Pick(names_, step.adopted);
        target_.database.Execute(dialect_.UpdateSql(stage_->Sql(), target_.table.OwnRowsSql(), adopted, adopted,
                                                    Matching(TestSql(step.match, "s.", "t."))));
      }
      for (const MergeRules::Clause& clause : step.clauses) Run(clause, TestSql(step.match, "t.", "s."));
      if (step.action == StepAction::kSkip)
        target_.database.Execute(
            dialect_.DeleteSql(stage_->Sql(), target_.table.OwnRowsSql(), Matching(TestSql(step.match, "s.", "t."))));
      if (const std::optional<Expr>& time = step.time; time.has_value()) SetTime(rules, step, *time, evaluator);
    }
    return InsertUnmatched(TestSql(rules.is_held, "t.", "s."), &rules);
  }

  std::string DeleteUnmatchedSql() const {
    return fmt::format("DELETE FROM {} WHERE NOT EXISTS (SELECT 1 FROM {} AS s WHERE {})", target_.table.OwnRowsSql(),
                       stage_->Sql(), SameKeySql(target_, mutation_, target_.table.Sql()));
  }

  // A row whose key was spelled anew is among the deleted keys, so any other such match is another row of the source.
  void RefuseTwinKeys() const {
    std::string differs = KeyIsSpelledOtherwise(dialect_, Pick(columns_, key_));
    if (differs.empty()) return;
    if (deleted_) differs += " AND NOT " + ExistsSql(deleted_->Sql());
    const std::string query =
        fmt::format("SELECT {}, {} FROM {} AS s JOIN {} AS t ON {} LIMIT 1", dialect_.Names(keys_, "s."),
                    dialect_.Names(keys_, "t."), stage_->Sql(), target_.table.OwnRowsSql(), Matching(differs));
    const TextRows twins = target_.database.Query(query);
    if (!twins.empty()) RefuseTwinKey(DescribeKey(twins[0]), DescribeKey(std::span(twins[0]).subspan(keys_.size())));
  }

  std::string NameOf(std::size_t ordinal) const { return dialect_.Name(names_[ordinal]); }

  Names IndexedColumns(const Mutation& mutation) const {
    Names columns = keys_;
    if (mutation.merge && mutation.merge->has_several_per_key) columns.push_back(names_[mutation.merge->valid_to]);
    return columns;
  }

  // Whether matching rows can differ in the column. A text key may be spelled anew and still be equal.
  bool MayDiffer(std::size_t ordinal) const {
    if (target_.table.IsGenerated(target_.ordinals[ordinal])) return false;
    return std::ranges::count(key_, ordinal) == 0 || columns_[ordinal].type.kind == Kind::kText;
  }

  std::vector<std::size_t> ThoseThatMayDiffer(std::vector<std::size_t> ordinals) const {
    std::erase_if(ordinals, [&](std::size_t ordinal) { return !MayDiffer(ordinal); });
    return ordinals;
  }

  // Does a plain upsert by ON CONFLICT, if the table would rather. In the order of the keys, it goes through its index
  // once.
  bool UpsertOnConflict(const std::vector<std::size_t>& ordinals) const {
    if (mutation_.has_exact_keys || !target_.table.UpsertsOnConflict(target_.ordinals, keys_, row_count_)) return false;
    const Names names = Pick(names_, ordinals);
    const std::string action = ordinals.empty()
                                   ? "NOTHING"
                                   : fmt::format("UPDATE SET ({}) = ROW({}) WHERE {}", dialect_.Names(names),
                                                 dialect_.Names(names, "excluded."), AnyDiffers(ordinals, "excluded."));
    const Names written = Pick(names_, target_.Written());
    target_.database.Execute(fmt::format("{0} SELECT {1} FROM {2} ORDER BY {3} ON CONFLICT ({3}) DO {4}",
                                         dialect_.InsertSql(target_.table.Sql() + " AS t", written),
                                         dialect_.Names(written), stage_->Sql(), dialect_.Names(keys_), action));
    return true;
  }

  void Update(const Names& columns, const Names& from, const std::string& condition) const {
    target_.database.Execute(
        dialect_.UpdateSql(target_.table.OwnRowsSql(), stage_->Sql(), columns, from, Matching(condition)));
  }

  // `held` and `given` come before the names of the table's and the stage's columns.
  std::string TestSql(const PairTest& test, const std::string& held, const std::string& given) const {
    Names parts;
    for (const PairTest& part : test.parts) parts.push_back(TestSql(part, held, given));
    switch (test.op) {
      case PairTest::Op::kAll: return parts.empty() ? "1 = 1" : Join(parts, " AND ");
      case PairTest::Op::kAny: return parts.empty() ? "1 = 0" : "(" + Join(parts, " OR ") + ")";
      case PairTest::Op::kNot: return "NOT (" + parts.at(0) + ")";
      case PairTest::Op::kCompare:
        return fmt::format("{}{} {} {}{}", held, NameOf(test.columns[0]), test.comparison, given,
                           NameOf(test.columns[1]));
      case PairTest::Op::kHeldIsNull: return held + NameOf(test.columns[0]) + " IS NULL";
      case PairTest::Op::kGivenIsNull: return given + NameOf(test.columns[0]) + " IS NULL";
      case PairTest::Op::kGivenAreEqual:
        return fmt::format("{0}{1} = {0}{2}", given, NameOf(test.columns[0]), NameOf(test.columns[1]));
      case PairTest::Op::kIsFirst: return given + dialect_.Name(kRankColumn) + " = 1";
      case PairTest::Op::kDiffers: break;
    }
    const std::vector<std::size_t> ordinals = ThoseThatMayDiffer(test.columns);
    return ordinals.empty() ? "1 = 0" : AnyDiffers(ordinals);
  }

  void Run(const MergeRules::Clause& clause, const std::string& match) const {
    const std::string condition = match + " AND " + TestSql(clause.when, "t.", "s.");
    if (clause.refuse != nullptr) return clause.refuse(FindKey(condition));
    Names columns;
    Names from;
    for (const MergeRules::Assignment& assignment : clause.assignments) {
      if (!MayDiffer(assignment.column)) continue;
      columns.push_back(names_[assignment.column]);
      from.push_back(names_[assignment.from]);
    }
    Update(columns, from, condition);
  }

  bool IsLate(const MergeRules& rules) const {
    const std::string start = NameOf(rules.valid_from);
    const std::string is_later = fmt::format("(t.{0} > s.{0} OR t.{1} > s.{0})", start, NameOf(rules.valid_to));
    return !target_.database
                .Query(fmt::format(
                    "SELECT 1 FROM (SELECT {0}, min({1}) AS {1} FROM {2} GROUP BY {0}) AS s JOIN {3} AS t "
                    "ON {4} LIMIT 1",
                    dialect_.Names(keys_), start, stage_->Sql(), target_.table.OwnRowsSql(), Matching(is_later)))
                .empty();
  }

  // The new ends go through a second stage, since MySQL lets a statement name a temporary table only once.
  void Cut(const MergeRules& rules, const MergeRules::Step& step) const {
    const bool cuts_held = step.action == StepAction::kCutHeld;
    std::vector<std::size_t> ordinals = rules.Identity(key_);
    const Names identity = Pick(names_, ordinals);
    ordinals.push_back(rules.valid_to);
    const auto ends = target_.table.NewStage(Pick(target_.ordinals, ordinals), identity);
    const std::string table = target_.table.OwnRowsSql();
    const std::int64_t count = target_.database.Execute(
        fmt::format("INSERT INTO {0} ({1}) SELECT {2}, min({3}{4}) FROM {5} AS s JOIN {6} AS t ON {7} GROUP BY {2}",
                    ends->Sql(), dialect_.Names(Pick(names_, ordinals)),
                    dialect_.Names(identity, cuts_held ? "t." : "s."), cuts_held ? "s." : "t.",
                    NameOf(rules.valid_from), stage_->Sql(), table, Matching(TestSql(step.match, "t.", "s."))));
    if (count == 0) return;
    const Names end{names_[rules.valid_to]};
    target_.database.Execute(dialect_.UpdateSql(cuts_held ? table : stage_->Sql(), ends->Sql(), end, end,
                                                Matching(dialect_.SameKey(std::span(identity).last(1)))));
  }

  // Whether `rows`, as `o`, have one with the key of `t` that meets `condition`.
  std::string ExistsSql(const std::string& rows, const std::string& condition = "1 = 1") const {
    return fmt::format("EXISTS (SELECT 1 FROM {} AS o WHERE {} AND {})", rows, condition,
                       SameKeySql(target_, mutation_, "o", "t"));
  }

  // Takes a step that has a time. That goes through a stage of its own, so that it is spelled as the rows' times are.
  void SetTime(const MergeRules& rules, const MergeRules::Step& step, const Expr& time, Evaluator& evaluator) const {
    const bool closes = step.action == StepAction::kCloseMissing;
    const std::size_t column = closes ? rules.valid_to : rules.valid_from;
    const Rel one_row = Rel({.schema = {columns_[column]}}).Aggregate({}, {{"rows", CountAll()}});
    const auto constant = StageKeys(target_, {column}, one_row.Select({{names_[column], time}}), evaluator);
    const auto starts = [&](const char* comparison) {
      return fmt::format(" AND t.{} {} s.{}", NameOf(rules.valid_from), comparison, NameOf(column));
    };
    const std::string table = target_.table.OwnRowsSql();
    std::string condition;
    if (closes) {
      condition = fmt::format("t.{} IS NULL AND NOT {}", NameOf(column), ExistsSql(stage_->Sql()));
      step.refuse(FirstKey(fmt::format("SELECT {} FROM {} AS t, {} AS s WHERE {}", dialect_.Names(keys_, "t."), table,
                                       constant->Sql(), condition + starts(">"))));
    } else if (step.action == StepAction::kPostpone) {
      condition = ExistsSql(table, TestSql(step.match, "o.", "t.")) + starts("<");
    } else {
      condition = "NOT " + ExistsSql(table) + starts(">");
      if (rules.has_several_per_key) condition += " AND " + TestSql({PairTest::Op::kIsFirst}, "o.", "t.");
    }
    const Names name{names_[column]};
    target_.database.Execute(
        dialect_.UpdateSql(closes ? table : stage_->Sql(), constant->Sql(), name, name, condition));
  }

  // An expression that counts on from the greatest value of the table's column, in the `order` of the staged rows.
  std::string NextNumberSql(std::size_t ordinal, const std::vector<std::size_t>& order) const {
    const std::string sql = fmt::format("SELECT coalesce(max({}), 0) FROM {}", NameOf(ordinal), target_.table.Sql());
    const auto greatest = Value::Parse(target_.database.Query(sql).at(0).at(0), {Kind::kInteger}, {});
    if (!greatest) RefuseNumberedColumn();
    return dialect_.Literal(*greatest) + " + " +
           target_.database.RowNumberSql(dialect_.Names(Pick(names_, order), "s."));
  }

  std::string AnyDiffers(const std::vector<std::size_t>& ordinals, const std::string& staged = "s.") const {
    Names tests;
    for (const Column& column : Pick(columns_, ordinals)) {
      const std::string name = dialect_.Name(column.name);
      tests.push_back(dialect_.Differs("t." + name, staged + name, column.type));
    }
    // In pairs, since SQLite limits an expression's depth to less than a table's width.
    for (std::size_t i = 0; i + 1 < tests.size(); i += 2)
      tests.push_back(fmt::format("({} OR {})", tests[i], tests[i + 1]));
    return tests.back();
  }

  // The FROM clause for those of `rows` that have no match which meets `condition`.
  std::string UnmatchedSql(const std::string& rows, const std::string& condition) const {
    if (!mutation_.null_keys.empty()) {
      return fmt::format("FROM {} AS s WHERE NOT EXISTS (SELECT 1 FROM {} AS t WHERE {})", rows,
                         target_.table.OwnRowsSql(), Matching(condition));
    }
    return fmt::format("FROM {} AS s LEFT JOIN {} AS t ON {} WHERE t.{} IS NULL", rows, target_.table.OwnRowsSql(),
                       Matching(condition), dialect_.Name(keys_[0]));
  }

  std::int64_t Count(const std::string& from) const {
    return std::stoll(target_.database.Query("SELECT count(*) " + from).at(0).at(0));
  }

  // The rows are numbered as `rules` say, if there are any.
  std::string InsertSql(const std::string& from, const MergeRules* rules) const {
    const std::vector<std::size_t> written = target_.Written();
    Names items;
    for (const std::size_t i : written)
      items.push_back(rules != nullptr && rules->numbered == i ? NextNumberSql(i, rules->Identity(key_))
                                                               : "s." + NameOf(i));
    return fmt::format("{} SELECT {} {}", dialect_.InsertSql(target_.table.Sql(), Pick(names_, written)), Join(items),
                       from);
  }

  // Inserts the staged rows that have no match which meets `condition`. Returns how many of them the table dropped.
  std::int64_t InsertUnmatched(const std::string& condition, const MergeRules* rules) const {
    const std::string unmatched = UnmatchedSql(stage_->Sql(), condition);
    const std::int64_t sent = target_.table.MayDropRows() ? Count(unmatched) : 0;
    return std::max<std::int64_t>(sent - target_.database.Execute(InsertSql(unmatched, rules)), 0);
  }

  // The key of a staged row whose match in the table meets `condition`. Empty if there is none.
  std::string FindKey(const std::string& condition) const {
    return FirstKey(fmt::format("SELECT {} FROM {} AS s JOIN {} AS t ON {}", dialect_.Names(keys_, "s."), stage_->Sql(),
                                target_.table.OwnRowsSql(), Matching(condition)));
  }

  std::string Matching(const std::string& condition) const {
    return SameKeySql(target_, mutation_) + (condition.empty() ? "" : " AND " + condition);
  }

  std::string FirstKey(const std::string& query) const {
    const TextRows rows = target_.database.Query(query + " LIMIT 1");
    return rows.empty() ? "" : DescribeKey(rows[0]);
  }

  std::string DescribeKey(std::span<const std::string> values) const {
    Names parts;
    for (std::size_t i = 0; i < keys_.size(); ++i) parts.push_back(Printable(keys_[i]) + " = " + Excerpt(values[i]));
    return Join(parts);
  }

  // MySQL lets a statement name a temporary table only once, hence the second.
  void KeepLatest() {
    const auto latest = target_.table.NewStage(Pick(target_.ordinals, key_), keys_);
    const std::string rank = dialect_.Name(kRankColumn);
    target_.database.Execute(
        fmt::format("INSERT INTO {0} ({1}, {2}) SELECT {1}, max({2}) FROM {3} GROUP BY {1} HAVING count(*) > 1",
                    latest->Sql(), dialect_.Names(keys_), rank, stage_->Sql()));
    row_count_ -= target_.database.Execute(
        dialect_.DeleteSql(stage_->Sql(), latest->Sql(), Matching(fmt::format("t.{0} < s.{0}", rank))));
  }

  void RefuseRepeatedKeys(const std::string& where) const {
    const std::string key = FirstKey(fmt::format("SELECT {0} FROM {1} GROUP BY {0} HAVING count(*) > 1",
                                                 dialect_.Names(keys_), stage_->Sql() + where));
    RefuseRepeatedKey(key, target_.plan.write(), true);
  }

  const LoadTarget& target_;
  const Mutation& mutation_;
  const Dialect& dialect_;
  Schema columns_;
  Names names_;
  std::vector<std::size_t> key_;
  Names keys_;
  std::unique_ptr<SqlTable> stage_;
  std::unique_ptr<SqlTable> deleted_;
  std::int64_t row_count_ = 0;
};

}  // namespace

std::vector<std::size_t> LoadTarget::Written() const {
  std::vector<std::size_t> written = OrdinalsFrom(0, ordinals.size());
  std::erase_if(written, [&](std::size_t i) { return table.IsGenerated(ordinals[i]); });
  return written;
}

std::unique_ptr<KeyedMerge> StageMerge(const LoadTarget& target, const Mutation& mutation, const FillStage& fill,
                                       Evaluator& evaluator) {
  return std::make_unique<StagedRows>(target, mutation, fill, evaluator);
}

std::unique_ptr<SqlTable> StageKeys(const LoadTarget& target, const std::vector<std::size_t>& key, const Rel& values,
                                    Evaluator& evaluator) {
  auto stage = target.table.NewStage(Pick(target.ordinals, key), ColumnNames(Pick(target.Columns(), key)));
  stage->Append(values, OrdinalsFrom(0, key.size()), evaluator);
  return stage;
}

}  // namespace millrace::sqldb
