#include "connectors/sqlite/insert.h"

#include <algorithm>
#include <future>
#include <optional>
#include <utility>

#include "base/spelling.h"
#include "base/text.h"
#include "connectors/sqlite/dialect.h"
#include "connectors/sqlite/stored_values.h"
#include "connectors/sqlite/type_map.h"
#include "load/table_fit.h"

namespace millrace::sqlite {
namespace {

Message Reason(const std::string& declared) {
  return Message("sqlite.value_changes",
                 "would not be kept as it is by a SQLite column of type {type}. Convert it to text, for a TEXT column",
                 Excerpt(declared));
}

// Inserts rows in parts, each on another thread while the next is being encoded.
class Inserter {
 public:
  Inserter(Database& database, std::string start, std::size_t width, bool is_plain)
      : database_(database),
        start_(std::move(start)),
        width_(width),
        group_size_(is_plain ? std::clamp<std::size_t>(kGroupValues / width, 1, kMostGroupRows) : 1),
        single_(Prepare(1)) {}

  StoredValues& part() { return part_; }

  // Call this after each whole row.
  void FlushIfFull() {
    constexpr std::size_t kPartBytes = 1 << 20;
    if (part_.bytes() < kPartBytes) return;
    Await();
    std::swap(part_, leaving_);
    part_.Clear();
    under_way_ = std::async(std::launch::async, [this] { Write(leaving_); });
  }

  // Inserts the rest, and returns the count of rows that the table has taken.
  std::int64_t Finish() {
    Await();
    Write(part_);
    return taken_;
  }

 private:
  // SQLite starts and ends a statement more slowly than it inserts a row.
  static constexpr std::size_t kGroupValues = 768;
  static constexpr std::size_t kMostGroupRows = 64;

  Statement Prepare(std::size_t row_count) const {
    const std::string row = fmt::format("({})", Join(std::vector<std::string>(width_, "?")));
    return database_.Prepare(fmt::format("{} VALUES {}", start_, Join(std::vector(row_count, row))));
  }

  void Await() {
    if (under_way_.valid()) under_way_.get();
  }

  void Write(const StoredValues& values) {
    const std::size_t row_count = values.size() / width_;
    std::size_t row = 0;
    while (group_size_ > 1 && row + group_size_ <= row_count && WriteGroup(values, row)) row += group_size_;
    for (; row < row_count; ++row) {
      values.Bind(single_, row * width_, width_);
      try {
        single_.Run();
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kBadValue) throw;
        throw Error(error.kind(), error.message().Then(Message("sqlite.row_number", "That is row {row} of the load.",
                                                               written_ + row + 1)));
      }
      taken_ += database_.Changes();
    }
    written_ += row_count;
  }

  // Returns false if the table refuses a row. SQLite has then taken the group back, and single rows show which it is.
  bool WriteGroup(const StoredValues& values, std::size_t first_row) {
    Statement& group = group_ ? *group_ : group_.emplace(Prepare(group_size_));
    values.Bind(group, first_row * width_, group_size_ * width_);
    try {
      group.Run();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kBadValue || !database_.IsInTransaction()) throw;
      group.Reset();
      return false;
    }
    taken_ += database_.Changes();
    return true;
  }

  Database& database_;
  std::string start_;
  std::size_t width_;
  std::size_t group_size_;
  StoredValues part_;
  StoredValues leaving_;  // The part being inserted.
  Statement single_;
  std::optional<Statement> group_;
  std::size_t written_ = 0;
  std::int64_t taken_ = 0;
  std::future<void> under_way_;  // The last member, so that destruction waits for it first.
};

}  // namespace

Type TypeTaken(const std::string& declared, const Type& input) {
  const Type intended = IntendedType(declared);
  const bool is_open = intended.kind == Kind::kNull || (intended.kind == Kind::kNumeric && input.IsNumber()) ||
                       (declared == kInferredDate && input.kind == Kind::kTimestamp);
  return is_open ? input : intended;
}

Objection ObjectionOf(const std::string& declared) {
  return [declared, affinity = AffinityOf(declared)](const Vector& values, std::size_t row) {
    thread_local StoredValues scratch;
    scratch.Clear();
    return scratch.Add(values, row, affinity) ? Message() : Reason(declared);
  };
}

Load Insert(Database& database, const std::string& table, const std::vector<ColumnDefinition>& columns, bool is_plain,
            const Rel& rows, Evaluator& evaluator) {
  std::vector<std::string> names;
  std::vector<Affinity> affinities;
  for (const ColumnDefinition& column : columns) {
    names.push_back(column.name);
    affinities.push_back(AffinityOf(column.type));
  }
  Inserter inserter(database, Dialect().InsertSql(table, names), names.size(), is_plain);
  std::int64_t sent = 0;
  const auto stream = evaluator.Stream(rows);
  while (const Batch* batch = stream->Next()) {
    for (std::size_t row = 0; row < batch->row_count; ++row) {
      ++sent;
      for (std::size_t i = 0; i < names.size(); ++i) {
        if (inserter.part().Add(batch->columns[i], row, affinities[i])) continue;
        throw Error(ErrorKind::kBadValue,
                    Refusal(names[i], sent, TextOf(batch->columns[i], row), Reason(columns[i].type)));
      }
      inserter.FlushIfFull();
    }
  }
  Load load{.row_count = inserter.Finish()};
  WarnOfRowsNotTaken(sent, load);
  return load;
}

}  // namespace millrace::sqlite
