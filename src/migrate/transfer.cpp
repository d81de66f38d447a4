#include "migrate/transfer.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <thread>

#include "base/text.h"
#include "migrate/comparison.h"
#include "migrate/row_mapper.h"

namespace millrace::migrate {
namespace {

constexpr std::int64_t kLeastPieceBytes = 16 << 20;

// Threads that each have a session of the target, and some of which have one of the source. The first failure stops
// all.
class Crew {
 public:
  struct Hands {
    TableWriter& writer;
    TableReader* reader;  // Null for a task that needs none.
  };
  using Task = std::function<void(const Hands&)>;

  explicit Crew(const Context& context) : context_(context), on_stop_(context.stop, [this] { stop_.request_stop(); }) {}

  std::stop_token stop() const { return stop_.get_token(); }

  // Tasks that read go first, so that the snapshot ends soon. A task may add others, but none that reads.
  void Add(Task task, bool reads) {
    const std::scoped_lock lock(mutex_);
    (reads ? reading_ : others_).push_back(std::move(task));
    changed_.notify_all();
  }

  // The count of the tasks that are at work or waiting.
  std::size_t CountTasks() {
    const std::scoped_lock lock(mutex_);
    return busy_ + reading_.size() + others_.size();
  }

  void Run(Snapshot snapshot, std::size_t count) {
    snapshot_ = std::move(snapshot);
    readers_left_ = snapshot_.readers.size();
    {
      std::vector<std::jthread> threads;
      threads.reserve(count);
      for (std::size_t number = 0; number < count; ++number) threads.emplace_back([this, number] { Guard(number); });
    }
    if (failure_) std::rethrow_exception(failure_);
    ThrowIfStopped(context_.stop);
  }

 private:
  void Guard(std::size_t number) {
    try {
      Work(number);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      stop_.request_stop();
    }
  }

  void Work(std::size_t number) {
    std::unique_ptr<TableReader> reader =
        number < snapshot_.readers.size() ? std::move(snapshot_.readers[number]) : nullptr;
    std::unique_ptr<TableWriter> writer;
    std::unique_lock lock(mutex_);
    for (;;) {
      if (reader && reading_.empty()) {
        reader.reset();
        if (--readers_left_ == 0) snapshot_.holder.reset();
      }
      changed_.wait(lock, stop(), [&] { return reader || !others_.empty() || (busy_ == 0 && reading_.empty()); });
      std::deque<Task>& tasks = reader ? reading_ : others_;
      if (tasks.empty() || stop_.stop_requested()) return;
      const Task task = std::move(tasks.front());
      tasks.pop_front();
      ++busy_;
      lock.unlock();
      if (!writer) writer = context_.target.OpenWriter(number + 1, stop());
      task({*writer, reader.get()});
      lock.lock();
      --busy_;
      changed_.notify_all();
    }
  }

  const Context& context_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> on_stop_;
  Snapshot snapshot_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Task> reading_;
  std::deque<Task> others_;
  std::size_t busy_ = 0;
  std::size_t readers_left_ = 0;
  std::exception_ptr failure_;
};

Message InTable(const TablePlan& table, const Message& message) {
  return Message("migrate.in_table", "Table {table}: {message}", Excerpt(table.source.label), message);
}

std::size_t JobsOf(const Context& context) { return context.target.traits().has_parallel_writes ? context.jobs : 1; }

class Transfer {
 public:
  Transfer(const Context& context, const std::vector<TableCopy>& copies, bool verifies)
      : context_(context), verifies_(verifies), crew_(context) {
    for (const TableCopy& copy : copies) loads_.emplace_back(copy, context.plan.tables[copy.table]);
    for (const TablePlan& table : context.plan.tables) index_steps_[table.source.label] = {};
    for (const Step& step : context.plan.steps) {
      if (step.stage == Stage::kIndex) index_steps_[step.table].push_back(&step);
    }
  }

  void Run(ChangeLog* log) {
    SnapshotRequest request{.log = log, .slot = context_.plan.header.slot, .stop = crew_.stop()};
    std::vector<Load*> by_size;
    std::int64_t bytes = 0;
    for (Load& load : loads_) {
      request.tables.push_back(&load.table.source);
      bytes += load.table.source.byte_estimate;
      by_size.push_back(&load);
    }
    std::ranges::stable_sort(by_size, std::greater(),
                             [](const Load* load) { return load->table.source.byte_estimate; });
    std::size_t pieces = 0;
    for (Load* load : by_size) pieces += load->pieces_left = PieceCount(*load, bytes);
    request.readers = std::min(JobsOf(context_), pieces);
    Snapshot snapshot = loads_.empty() ? Snapshot() : context_.source.TakeSnapshot(request);
    context_.source.EndDescribing();
    position_ = snapshot.position;
    for (Load* load : by_size) AddLoad(*load, *snapshot.readers[0], snapshot.readers.size());
    std::set<std::size_t> copied;
    for (const Load& load : loads_) copied.insert(load.copy.table);
    for (std::size_t table = 0; table < context_.plan.tables.size(); ++table) {
      if (!copied.contains(table)) AddIndexing(table);
    }
    crew_.Run(std::move(snapshot), JobsOf(context_));
  }

 private:
  struct Load {
    const TableCopy& copy;
    const TablePlan& table;
    std::atomic<std::size_t> pieces_left = 1;
    std::atomic<std::int64_t> rows = 0;
  };

  // A table is cut up if the others would leave jobs and cores idle while it is copied. Each piece keeps a reader and
  // a writer busy. A whole table is cheaper, since it can be loaded frozen and keeps the order of its rows.
  std::size_t PieceCount(const Load& load, std::int64_t all_bytes) const {
    const auto jobs = static_cast<std::int64_t>(std::clamp<std::size_t>(context_.cores / 2, 1, JobsOf(context_)));
    const std::int64_t piece_bytes = std::max(kLeastPieceBytes, all_bytes / jobs);
    return load.copy.is_doubted
               ? 1
               : std::clamp<std::int64_t>((load.table.source.byte_estimate + (piece_bytes / 2)) / piece_bytes, 1, jobs);
  }

  void AddLoad(Load& load, TableReader& reader, std::size_t readers) {
    const std::size_t count = std::min<std::size_t>(load.pieces_left, readers);
    std::vector<std::string> pieces = count > 1 ? reader.Split(load.table.source, count) : std::vector<std::string>();
    if (pieces.empty()) pieces.emplace_back();
    load.pieces_left = pieces.size();
    if (pieces.size() > 1 && load.copy.may_have_rows) {
      Empty(context_.writer, load);
      context_.writer.Commit();
    }
    for (const std::string& piece : pieces)
      crew_.Add(
          [this, &load, piece](const Crew::Hands& hands) { ForTable(load.table, [&] { Fill(hands, load, piece); }); },
          true);
  }

  // Another table's foreign key may refer to an adopted table.
  void Empty(TableWriter& writer, const Load& load) const {
    context_.journal.ForgetRows(writer, load.table.source.label);
    if (!load.table.is_adopted) return writer.Truncate(load.table.target);
    writer.Execute(std::array{"DELETE FROM " + context_.target.dialect().Table(load.table.target.name)});
  }

  void Show(std::size_t table, TableState state) const {
    context_.meter.Change([&](Progress& progress) { progress.tables[table].state = state; });
  }

  void Count(Load& load, std::int64_t rows) const {
    ThrowIfStopped(crew_.stop());
    load.rows += rows;
    context_.meter.Change([&](Progress& progress) { progress.tables[load.copy.table].rows = load.rows; });
  }

  void Fill(const Crew::Hands& hands, Load& load, const std::string& piece) {
    constexpr std::int64_t kWorthTruncating = 1 << 20;
    const TablePlan& table = load.table;
    Show(load.copy.table, TableState::kCopying);
    const Comparison earlier = load.copy.is_doubted ? CompareNow(hands, table) : Comparison();
    if (earlier.is_equal) {
      Count(load, earlier.source_rows);
    } else {
      const bool is_large =
          context_.target.traits().has_transactional_ddl && table.source.byte_estimate > kWorthTruncating;
      if (piece.empty() && (load.copy.may_have_rows || is_large)) Empty(hands.writer, load);
      Move(hands, load, piece);
    }
    const bool compares = !earlier.is_equal && (verifies_ || table.needs_comparison);
    if (compares || !piece.empty()) hands.writer.Commit();
    if (--load.pieces_left > 0) return;
    if (compares) RequireEqual(hands, table);
    Journal::Filled filled = load.copy.filled;
    filled.position = position_;
    filled.rows = load.rows;
    context_.journal.Note(hands.writer, table.source.label, filled);
    hands.writer.Commit();
    context_.meter.Change([&](Progress& progress) { progress.tables[load.copy.table].expected_rows = load.rows; });
    AddIndexing(load.copy.table);
  }

  Comparison CompareNow(const Crew::Hands& hands, const TablePlan& table) const {
    return Compare(context_.source, *hands.reader, context_.target, hands.writer, table);
  }

  void RequireEqual(const Crew::Hands& hands, const TablePlan& table) const {
    const Comparison comparison = CompareNow(hands, table);
    if (comparison.is_equal) return;
    const Message advice(
        "migrate.generated_advice",
        "A generated column that is given a type with --cast arrives as an ordinary one, with the source's values.");
    throw Error(ErrorKind::kFailed, comparison.Describe().Then(table.needs_comparison ? advice : Message()));
  }

  void Move(const Crew::Hands& hands, Load& load, const std::string& piece) const {
    constexpr std::int64_t kRowsPerCount = 4096;
    const std::vector<std::size_t> columns = load.table.LoadedColumns();
    Selection from = load.table.From(columns);
    from.piece = piece;
    const Selection into = load.table.Into(columns);
    if (hands.reader->PassOn(from, hands.writer, into, [&](std::int64_t rows) { Count(load, rows); })) return;
    RowMapper mapper(context_.source, load.table, columns);
    const std::unique_ptr<RowSink> sink = hands.writer.Load(into);
    std::int64_t sent = 0;
    hands.reader->Read(from, [&](std::span<Cell> row) {
      mapper.Map(row);
      sink->Add(row);
      if (++sent % kRowsPerCount == 0) Count(load, kRowsPerCount);
    });
    RequireAllTaken(load.table.target, sent, sink->Finish());
    Count(load, sent % kRowsPerCount);
  }

  // A large table's indexes are built side by side, once the steps that lock it have been taken.
  void AddIndexing(std::size_t table) {
    const TableDef& source = context_.plan.tables[table].source;
    const bool is_small = source.byte_estimate <= kLeastPieceBytes;
    std::vector<const Step*> alone;
    std::vector<const Step*> together;
    for (const Step* step : index_steps_.at(source.label))
      (step->is_concurrent && !is_small ? together : alone).push_back(step);
    Show(table, TableState::kIndexing);
    const auto left = std::make_shared<std::atomic<std::size_t>>(together.size() + 1);
    const auto take = [this, table, left, is_small](const Crew::Hands& hands, const std::vector<const Step*>& steps) {
      if (is_small) {
        context_.steps.TakeInBatches(hands.writer, context_.plan, steps);
      } else {
        // A build on several cores does more work in all, which pays only while cores are idle.
        hands.writer.AllowParallelBuilds(crew_.CountTasks() < context_.cores);
        context_.steps.Take(hands.writer, context_.plan, steps);
      }
      if (--*left == 0) Show(table, TableState::kDone);
    };
    const Crew::Task first = [this, take, alone, together](const Crew::Hands& hands) {
      take(hands, alone);
      for (const Step* step : together) crew_.Add([take, step](const Crew::Hands& own) { take(own, {step}); }, false);
    };
    crew_.Add(first, false);
  }

  const Context& context_;
  bool verifies_;
  std::deque<Load> loads_;
  std::map<std::string, std::vector<const Step*>> index_steps_;  // By their tables' labels.
  std::string position_;
  Crew crew_;
};

}  // namespace

void ForTable(const TablePlan& table, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    const Message message = InTable(table, error.message());
    throw Error(error.kind(), error.kind() == ErrorKind::kBadValue ? message.Then(CastAdvice()) : message);
  }
}

void CopyTables(const Context& context, const std::vector<TableCopy>& copies, ChangeLog* log, bool verifies) {
  context.meter.Enter(Phase::kCopying);
  Transfer(context, copies, verifies).Run(log);
}

std::vector<Mismatch> VerifyTables(const Context& context) {
  context.meter.Enter(Phase::kVerifying);
  const std::vector<TablePlan>& tables = context.plan.tables;
  std::vector<Message> messages(tables.size());
  Crew crew(context);
  SnapshotRequest request{.readers = std::min(JobsOf(context), tables.size()), .stop = crew.stop()};
  for (std::size_t i = 0; i < tables.size(); ++i) {
    request.tables.push_back(&tables[i].source);
    context.meter.Change([&](Progress& progress) { progress.tables[i].state = TableState::kWaiting; });
    crew.Add(
        [&, i](const Crew::Hands& hands) {
          Comparison comparison;
          ForTable(tables[i], [&] {
            comparison = Compare(context.source, *hands.reader, context.target, hands.writer, tables[i]);
          });
          if (!comparison.is_equal) messages[i] = InTable(tables[i], comparison.Describe());
          context.meter.Change([&](Progress& progress) {
            progress.tables[i].state = TableState::kDone;
            progress.tables[i].rows = progress.tables[i].expected_rows = comparison.source_rows;
          });
        },
        true);
  }
  crew.Run(context.source.TakeSnapshot(request), request.readers);
  std::vector<Mismatch> mismatches;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (!messages[i].empty()) mismatches.push_back({i, messages[i]});
  }
  return mismatches;
}

}  // namespace millrace::migrate
