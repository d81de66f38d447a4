#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sdk/bad_rows.h"
#include "sdk/evaluator.h"
#include "sqldb/staged_table.h"

namespace millrace::sqldb {

// Finds the staged rows that their table would refuse, by one query for each constraint, and takes them out of the
// stage.
class Screening {
 public:
  explicit Screening(const StagedTable& staged) : staged_(staged) {}

  // Numbers `rows`, and puts their columns at `ordinals` into the stage's first ones. Returns their count.
  std::int64_t Fill(SqlTable& stage, const Rel& rows, Evaluator& evaluator, std::vector<std::size_t> ordinals);

  // Refuses the rows whose value for a generated column is not the one that the table computes.
  void CompareGenerated();
  // Refuses the rows that break a check.
  void TryChecks();
  // Refuses the rows that break a foreign or a unique key, as if they were inserted in their order. `others` are all
  // the tables that have rows staged. Returns whether it has refused any, after which more may break a key.
  // With an `evaluator`, the database looks for repeated values only among the rows that look alike to the engine,
  // which is faster but misses what only a collation takes for equal, such as letters with and without accents.
  bool TryKeys(std::span<const StagedTable* const> others, Evaluator* evaluator = nullptr);
  // Finds by bisection the rows for which `write` throws a bad value, and leaves the others written. It is for what no
  // query can foresee, such as an exclusion constraint. `write` gets a part of the stage, in SQL. Returns whether
  // there are such rows, which stay in the stage until RemoveRefused.
  bool Bisect(const std::function<void(const std::string& rows)>& write);
  void RemoveRefused();

  std::int64_t refused_count() const { return std::ssize(refused_); }
  // Hands each refused row to `bad_rows`, whose columns are `schema`.
  void Report(const Schema& schema, BadRows& bad_rows, Evaluator& evaluator) const;
  // The rows that were not refused.
  Rel Taken(Evaluator& evaluator) const;

 private:
  using Numbers = std::vector<std::int64_t>;
  using SharedValue = std::pair<std::size_t, std::int64_t>;  // A key's index, and the first row with that value of it.
  using SharedValues = std::map<std::int64_t, std::vector<SharedValue>>;  // By the number of each row that has any.

  Numbers Select(const std::string& from, const std::string& alias = "s") const;
  std::unique_ptr<SqlTable> StageNumbers(const Numbers& numbers) const;
  void Refuse(const Numbers& numbers, const Message& reason);
  void TryForeignKey(const ForeignKey& key, const StagedTable* parent);
  void TryAgainstTable(const UniqueKey& key);
  std::optional<Numbers> FindSuspects(const UniqueKey& key, Evaluator& evaluator) const;
  SharedValues FindSharedValues(const std::vector<UniqueKey>& keys, Evaluator* evaluator) const;
  void TryAmongRows(const std::vector<UniqueKey>& keys, Evaluator* evaluator);

  const StagedTable& staged_;
  std::optional<Rel> numbered_;
  std::int64_t row_count_ = 0;
  std::vector<Message> reasons_;
  std::map<std::int64_t, std::size_t> refused_;  // The index of each refused row's reason, by the row's number.
  Numbers unremoved_;
};

}  // namespace millrace::sqldb
