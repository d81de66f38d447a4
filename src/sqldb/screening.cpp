#include "sqldb/screening.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "load/keyed_rows.h"
#include "sqldb/definition_text.h"
#include "sqldb/lookalikes.h"

namespace millrace::sqldb {
namespace {

// For fewer rows, a query of the engine costs more than it saves.
constexpr std::int64_t kLeastRowsForEngine = 5'000;

Message RepeatsKey(const UniqueKey& key) {
  std::vector<std::string> parts;
  for (const std::string& part : key.parts)
    parts.push_back(part.find_first_of("( ") == std::string::npos ? UnquotedName(part) : part);
  return Message("constraints.repeats_key", "Another row has the same {columns}, which the table keeps unique.",
                 Excerpt(Join(parts)));
}

}  // namespace

std::int64_t Screening::Fill(SqlTable& stage, const Rel& rows, Evaluator& evaluator,
                             std::vector<std::size_t> ordinals) {
  const Rel numbered = With(rows, {RowNumber()});
  evaluator.Stage(numbered);
  numbered_ = numbered;
  std::vector<std::size_t> places = OrdinalsFrom(0, ordinals.size());
  places.push_back(stage.Columns({}).size() - 1);
  ordinals.push_back(rows.schema().size());
  return row_count_ = stage.Append(numbered.Select(Pick(numbered.Columns(), ordinals)), places, evaluator).row_count;
}

Screening::Numbers Screening::Select(const std::string& from, const std::string& alias) const {
  Numbers numbers;
  for (const auto& row :
       staged_.database.Query(fmt::format("SELECT {}.{} {}", alias, staged_.dialect().Name(kNumberColumn), from)))
    numbers.push_back(std::stoll(row[0]));
  return numbers;
}

std::unique_ptr<SqlTable> Screening::StageNumbers(const Numbers& numbers) const {
  constexpr std::size_t kNumbersPerStatement = 20'000;
  auto stage = staged_.NewStage({});
  for (std::span<const std::int64_t> rest = numbers; !rest.empty();) {
    const auto part = rest.first(std::min(rest.size(), kNumbersPerStatement));
    staged_.database.Execute(fmt::format("INSERT INTO {} ({}) VALUES ({})", stage->Sql(),
                                         staged_.dialect().Name(kNumberColumn), fmt::join(part, "),(")));
    rest = rest.subspan(part.size());
  }
  return stage;
}

void Screening::Refuse(const Numbers& numbers, const Message& reason) {
  if (numbers.empty()) return;
  for (const std::int64_t number : numbers) {
    if (refused_.emplace(number, reasons_.size()).second) unremoved_.push_back(number);
  }
  reasons_.push_back(reason);
}

void Screening::RemoveRefused() {
  if (unremoved_.empty()) return;
  const std::vector<std::string> number{kNumberColumn};
  staged_.database.Execute(staged_.dialect().DeleteKeysSql(staged_.stage->Sql(),
                                                           StageNumbers(std::exchange(unremoved_, {}))->Sql(), number));
}

// A second stage has the column's type, so the result is rounded as the table will round it.
void Screening::CompareGenerated() {
  const Dialect& dialect = staged_.dialect();
  const std::string number = dialect.Name(kNumberColumn);
  for (const auto& [column, sql, is_of_type] : staged_.constraints.generated) {
    if (!staged_.Has({column})) continue;
    if (!staged_.CanCompute(sql)) {
      throw Error::Failed("constraints.generated_unknown",
                          "Column {column} is generated: the table computes it from a column that the input lacks, "
                          "and would discard the input's value. Leave the column out with a select node.",
                          Excerpt(column));
    }
    const std::vector<std::size_t> ordinal = staged_.OrdinalsOf({column});
    const auto computed = staged_.table.NewStage(ordinal, {kNumberColumn});
    const std::string name = dialect.Name(column);
    staged_.database.Execute(fmt::format("INSERT INTO {0} ({1}, {2}) SELECT {3}, {2} FROM {4}", computed->Sql(), name,
                                         number, sql, staged_.stage->Sql()));
    const std::string differs = dialect.Differs("t." + name, "s." + name, staged_.table.Columns({})[ordinal[0]].type);
    for (const auto& row : staged_.database.Query(fmt::format(
             "SELECT s.{0}, t.{1}, CASE WHEN t.{1} IS NULL THEN 1 END, s.{1}, CASE WHEN s.{1} IS NULL THEN 1 END "
             "FROM {2} AS s JOIN {3} AS t ON t.{0} = s.{0} WHERE {4}",
             number, name, staged_.stage->Sql(), computed->Sql(), differs))) {
      const auto value = [&](std::size_t i) { return row[i + 1].empty() ? Excerpt(row[i]) : "NULL"; };
      Refuse({std::stoll(row[0])},
             Message("constraints.generated_differs",
                     "Column {column} is generated: the table computes it as {computed} where the input has {given}.",
                     Excerpt(column), value(1), value(3)));
    }
  }
  RemoveRefused();
}

// A check may name its table.
void Screening::TryChecks() {
  const std::string alias = staged_.dialect().Name(staged_.name.name);
  for (const auto& [name, sql, is_of_type] : staged_.constraints.checks) {
    if (!staged_.CanCompute(sql)) continue;
    Refuse(Select(fmt::format("FROM {} AS {} WHERE NOT ({})", staged_.stage->Sql(), alias, sql), alias),
           Message("constraints.breaks_check", "The row breaks the table's check {check}.",
                   Excerpt(name.empty() ? sql : name)));
  }
  RemoveRefused();
}

// MySQL lets a statement name a temporary table only once, so the rows that the parent's table lacks get their own.
void Screening::TryForeignKey(const ForeignKey& key, const StagedTable* parent) {
  if (!staged_.Has(key.columns) || (parent != nullptr && !parent->Has(key.parent_columns))) return;
  const Dialect& dialect = staged_.dialect();
  const auto orphans_in = [&](const SqlTable& rows, const std::string& parents) {
    return OrphansSql(dialect, rows.Sql(), key.columns, parents, key.parent_columns);
  };
  const Message reason("constraints.no_parent", "No row of table {parent} has the row's {columns}.",
                       Excerpt(key.parent.name), Excerpt(Join(key.columns)));
  const std::string unheld = orphans_in(*staged_.stage, dialect.Table(key.parent));
  if (parent == nullptr) return Refuse(Select(unheld), reason);
  const auto open = staged_.NewStage(key.columns);
  std::vector<std::string> names = key.columns;
  names.emplace_back(kNumberColumn);
  staged_.Collect(*open, names, "s", parent->keeps_old_rows ? unheld : "FROM " + staged_.stage->Sql() + " AS s");
  Refuse(Select(orphans_in(*open, parent->stage->Sql())), reason);
}

// A row that the load replaces or deletes gives its value up.
void Screening::TryAgainstTable(const UniqueKey& key) {
  if (staged_.keys.empty()) return Refuse(Select(staged_.ConflictsSql(key)), RepeatsKey(key));
  const Dialect& dialect = staged_.dialect();
  const auto holders = staged_.NewStage(staged_.keys);
  if (staged_.database.Execute(fmt::format("INSERT INTO {0} ({1}, {3}) SELECT {2}, s.{3} {4}", holders->Sql(),
                                           dialect.Names(staged_.keys), dialect.Names(staged_.keys, "t."),
                                           dialect.Name(kNumberColumn), staged_.ConflictsSql(key))) == 0)
    return;
  std::string stays = "NOT " + staged_.HasKeySql(*staged_.stage, "s");
  if (staged_.deleted != nullptr) stays += " AND NOT " + staged_.HasKeySql(*staged_.deleted, "s");
  Refuse(Select(fmt::format("FROM {} AS s WHERE {}", holders->Sql(), stays)), RepeatsKey(key));
}

// Gives nothing where the engine cannot tell, or would find too many rows to be of help.
std::optional<Screening::Numbers> Screening::FindSuspects(const UniqueKey& key, Evaluator& evaluator) const {
  if (!numbered_ || row_count_ < kLeastRowsForEngine) return std::nullopt;
  const std::vector<std::string> quoted = staged_.UniqueKeyOf(staged_.columns).parts;
  std::vector<std::size_t> ordinals;
  for (const std::string& part : key.parts) {
    ordinals.push_back(std::ranges::find(quoted, part) - quoted.begin());
    if (ordinals.back() == quoted.size()) return std::nullopt;
  }
  ordinals.push_back(numbered_->schema().size() - 1);
  return FindLookalikes(numbered_->Select(Pick(numbered_->Columns(), ordinals)), row_count_, evaluator);
}

Screening::SharedValues Screening::FindSharedValues(const std::vector<UniqueKey>& keys, Evaluator* evaluator) const {
  const std::string number = staged_.dialect().Name(kNumberColumn);
  SharedValues wanted;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const std::optional<Numbers> alike = evaluator == nullptr ? std::nullopt : FindSuspects(keys[i], *evaluator);
    if (alike && alike->empty()) continue;
    const auto suspects = alike ? StageNumbers(*alike) : nullptr;
    std::vector<std::string> tests;
    if (suspects) tests.push_back(fmt::format("{0} IN (SELECT {0} FROM {1})", number, suspects->Sql()));
    for (const std::string& part : keys[i].parts) tests.push_back(fmt::format("({}) IS NOT NULL", part));
    if (!keys[i].where.empty()) tests.push_back("(" + keys[i].where + ")");
    const std::string rows = fmt::format("FROM {} WHERE {}", staged_.stage->Sql(), Join(tests, " AND "));
    for (const auto& row : staged_.database.Query(fmt::format(
             "SELECT n, f FROM (SELECT {0} AS n, min({0}) OVER (PARTITION BY {1}) AS f {2}) AS s WHERE n <> f", number,
             Join(keys[i].parts), rows))) {
      const SharedValue value{i, std::stoll(row[1])};
      wanted[std::stoll(row[0])].push_back(value);
      if (std::ranges::count(wanted[value.second], value) == 0) wanted[value.second].push_back(value);
    }
  }
  return wanted;
}

// Of the rows that share a value, the one that has it in the table already stays, or else the first that can.
void Screening::TryAmongRows(const std::vector<UniqueKey>& keys, Evaluator* evaluator) {
  const std::string number = staged_.dialect().Name(kNumberColumn);
  SharedValues wanted = FindSharedValues(keys, evaluator);
  Numbers order;
  for (const auto& entry : wanted) order.push_back(entry.first);
  if (!order.empty() && !staged_.keys.empty()) {
    const auto contenders = StageNumbers(order);
    std::set<std::int64_t> holders;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      for (const std::int64_t holder : Select(fmt::format(
               "{0} JOIN {1} AS c ON c.{2} = s.{2}", staged_.ConflictsSql(keys[i], true), contenders->Sql(), number))) {
        if (std::ranges::count(wanted[holder], i, &SharedValue::first) > 0) holders.insert(holder);
      }
    }
    std::ranges::stable_partition(order, [&](std::int64_t row) { return holders.contains(row); });
  }
  std::set<SharedValue> taken;
  std::vector<Numbers> losers(keys.size());
  for (const std::int64_t row : order) {
    const std::vector<SharedValue>& values = wanted[row];
    const auto lost = std::ranges::find_if(values, [&](const SharedValue& value) { return taken.contains(value); });
    lost == values.end() ? taken.insert(values.begin(), values.end()) : losers[lost->first].push_back(row);
  }
  for (std::size_t i = 0; i < keys.size(); ++i) Refuse(losers[i], RepeatsKey(keys[i]));
}

bool Screening::TryKeys(std::span<const StagedTable* const> others, Evaluator* evaluator) {
  const std::int64_t before = refused_count();
  for (const ForeignKey& key : staged_.constraints.foreign_keys) {
    const auto parent =
        std::ranges::find(others, key.parent.Sql(), [](const StagedTable* other) { return other->name.Sql(); });
    TryForeignKey(key, parent == others.end() ? nullptr : *parent);
  }
  const std::vector<UniqueKey> keys = staged_.OtherUniqueKeys();
  for (const UniqueKey& key : keys) {
    if (staged_.keeps_old_rows) TryAgainstTable(key);
  }
  RemoveRefused();
  if (staged_.database.HasWindowFunctions()) TryAmongRows(keys, evaluator);
  RemoveRefused();
  return refused_count() > before;
}

// A row may need one that comes after it, so those that have failed are tried again while that helps.
bool Screening::Bisect(const std::function<void(const std::string&)>& write) {
  const auto rows = staged_.table.NewStage(staged_.OrdinalsOf(staged_.columns), {kNumberColumn});
  std::vector<std::string> names = staged_.columns;
  names.emplace_back(kNumberColumn);
  staged_.Collect(*rows, names, "s", "FROM " + staged_.stage->Sql() + " AS s");
  rows->IndexStage();
  const auto attempt = [&](std::int64_t first, std::int64_t last) {
    return staged_.database.Attempt([&] {
      write(fmt::format("(SELECT * FROM {} WHERE {} BETWEEN {} AND {})", rows->Sql(),
                        staged_.dialect().Name(kNumberColumn), first, last));
    });
  };
  std::map<std::int64_t, Message> failed;
  // Parts grow while they pass and shrink while they fail, so their size follows the distance between bad rows.
  for (std::int64_t first = 1, size = 1; first <= row_count_;) {
    const std::optional<Error> refusal = attempt(first, first + size - 1);
    if (refusal && size == 1) failed[first] = refusal->message();
    if (!refusal || size == 1) first += size;
    size = refusal ? std::max<std::int64_t>(size / 4, 1) : size * 2;
  }
  const auto passes = [&](const auto& entry) { return !attempt(entry.first, entry.first); };
  while (std::erase_if(failed, passes) > 0) continue;
  for (const auto& [number, reason] : failed) Refuse({number}, reason);
  return !failed.empty();
}

void Screening::Report(const Schema& schema, BadRows& bad_rows, Evaluator& evaluator) const {
  if (refused_.empty() || !numbered_) return;
  const auto stream = evaluator.Stream(*numbered_);
  while (const Batch* batch = stream->Next()) {
    for (std::size_t row = 0; row < batch->row_count; ++row) {
      const auto refused = refused_.find(batch->columns.back().Get<std::int64_t>(row));
      if (refused == refused_.end()) continue;
      const Fault fault{.row = row, .message = reasons_[refused->second]};
      bad_rows.Meet(schema, *batch, {&fault, 1});
    }
  }
}

Rel Screening::Taken(Evaluator& evaluator) const {
  const Rel rows = numbered_.value_or(Rel({}));
  const std::size_t width = rows.schema().size() - 1;
  const auto is_taken = [refused = refused_](const Batch& batch, Vector& out) {
    for (std::size_t row = 0; row < batch.row_count; ++row)
      out.Set(row, !refused.contains(batch.columns[0].Get<std::int64_t>(row)));
  };
  return FirstColumns(rows.Where(evaluator.Apply({rows.At(width)}, {Kind::kBoolean}, is_taken)), width);
}

}  // namespace millrace::sqldb
