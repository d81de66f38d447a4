#include "scripts/pipeline.h"

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

namespace millrace::scripts {
namespace {

constexpr std::size_t kJobRows = 1024;
constexpr std::size_t kJobBytes = std::size_t{4} << 20;

struct Job {
  std::int64_t first_row = 0;
  Packer rows;
  Packer events;
  Packer origins;
  Page page;
  std::vector<Failure> failures;
  bool has_split_state = false;  // The script kept state in this job, while other interpreters had jobs too.
  std::promise<void> done;
};

// A list for each row, with its values in those columns, which are in order.
Packer TouchedValues(std::span<const Packed> rows, const std::vector<std::size_t>& columns) {
  Packer out;
  for (const Packed row : rows.first(columns.empty() ? 0 : rows.size())) {
    const std::size_t opened = out.Open(Tag::kList);
    Packed value = *row.Items();
    std::size_t ordinal = 0;
    for (const std::size_t column : columns) {
      for (; ordinal < column; ++ordinal) value = value.Next();
      out.Copy(value);
    }
    out.Close(opened);
  }
  return out;
}

// Threads that each own an interpreter. Leaving scope stops them.
class Workers {
 public:
  Workers(const Language& language, const Script& script, const std::set<std::string>& numbers, bool may_spread)
      : language_(language),
        script_(script),
        numbers_(numbers),
        may_spread_(may_spread),
        on_cancel_(script.environment.stop, [this] { stop_.request_stop(); }) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop_.request_stop(); }

  std::size_t count() const { return count_; }

  void Take(const std::shared_ptr<Job>& job) {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(job);
    if (threads_.size() < count_) threads_.emplace_back([this] { Work(); });
    has_work_.notify_one();
  }

 private:
  void Work() {
    std::unique_ptr<Interpreter> interpreter;
    bool has_failed = false;
    while (const auto job = Next()) {
      try {
        // Rows after a failure must have no effects. The failure comes first, so it is the one that is reported.
        if (has_failed) throw Error(ErrorKind::kCancelled, Message("common.cancelled", "Cancelled."));
        if (!interpreter) interpreter = language_.start(script_);
        const std::vector<Packed> rows = RowsOf(job->rows);
        const Packer touched = TouchedValues(rows, script_.touched);
        Answers answers = interpreter->Process(script_.touched.empty() ? rows : RowsOf(touched), RowsOf(job->events),
                                               stop_.get_token());
        job->has_split_state = answers.keeps_state && count_ > 1;
        if (job->first_row == 0 && may_spread_ && !answers.keeps_state) count_ = script_.environment.threads;
        job->page = Page::From(answers, rows, script_, {script_.environment.zone, language_.has_few_types}, numbers_,
                               RowsOf(job->origins));
        job->failures = std::move(answers.failures);
        has_failed = !job->failures.empty() && (!script_.goes_past_failures || job->failures.back().ends_run);
        job->done.set_value();
      } catch (...) {
        has_failed = true;
        job->done.set_exception(std::current_exception());
      }
    }
  }

  std::shared_ptr<Job> Next() {
    std::unique_lock lock(mutex_);
    if (!has_work_.wait(lock, stop_.get_token(), [&] { return !waiting_.empty(); })) return nullptr;
    std::shared_ptr<Job> job = waiting_.front();
    waiting_.pop_front();
    return job;
  }

  const Language& language_;
  const Script& script_;
  const std::set<std::string>& numbers_;
  bool may_spread_;
  std::atomic<std::size_t> count_ = 1;  // One thread, until the first batch has shown whether the script keeps state.
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> on_cancel_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<std::shared_ptr<Job>> waiting_;
  std::vector<std::jthread> threads_;
};

// Adds a row to the job. A deleted row gets no origin, since what a script makes of it goes nowhere.
void AddRow(const Script& script, const Batch& batch, std::size_t row, Job& job) {
  const std::size_t width = script.input.size();
  const std::size_t opened = job.rows.Open(Tag::kList);
  for (std::size_t i = 0; i < width; ++i) Pack(batch.columns[i], row, job.rows);
  job.rows.Close(opened);
  if (script.has_events) {
    const Vector& before = batch.columns[width + 1];
    const std::size_t event = job.events.Open(Tag::kList);
    Pack(batch.columns[width], row, job.events);
    before.IsNull(row) ? job.events.Put(Tag::kNull) : job.events.Copy(Packed(before.Text(row).data()));
    job.events.Close(event);
    if (batch.columns[width].Text(row) == "d") return job.origins.Put(Tag::kNull);
  }
  if (script.has_origins) Pack(batch.columns.back(), row, job.origins);
}

void Await(Job& job, const std::stop_token& stop) {
  std::future<void> done = job.done.get_future();
  do {
    ThrowIfStopped(stop);
  } while (done.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready);
  done.get();
}

void Finish(const Job& job, const Script& script, BadRows& bad_rows, Spool& spool) {
  const std::vector<Packed> rows = job.failures.empty() ? std::vector<Packed>() : RowsOf(job.rows);
  for (const Failure& failure : job.failures) {
    const Packed row = rows[failure.row];
    const Fault fault{
        .message = failure.Describe(job.first_row + static_cast<std::int64_t>(failure.row) + 1, script.input, row)};
    if (failure.ends_run) throw Error(ErrorKind::kFailed, fault.message);
    Batch batch = Batch::Allocate(script.input, 1);
    std::size_t column = 0;
    for (const Packed value : row.Items()) Unpack(value, batch.columns[column++], 0, script.environment.zone);
    bad_rows.Meet(script.input, batch, {&fault, 1});
  }
  spool.Append(job.page);
}

}  // namespace

void PackRow(const Batch& batch, std::size_t row, Packer& out) {
  const std::size_t opened = out.Open(Tag::kList);
  for (const Vector& column : batch.columns) Pack(column, row, out);
  out.Close(opened);
}

std::vector<Packed> RowsOf(const Packer& rows) {
  std::vector<Packed> each;
  for (const Packed row : Packed::Range<false>(rows.bytes())) each.push_back(row);
  return each;
}

std::int64_t RunScript(const Language& language, const Script& script, RowStream& rows,
                       const std::set<std::string>& numbers, BadRows& bad_rows, Spool& spool) {
  std::deque<std::shared_ptr<Job>> jobs;
  auto workers =
      std::make_unique<Workers>(language, script, numbers, !script.is_enhanced && !language.keeps_state(script));
  // No earlier job has left any state, so one new interpreter gives the rest as if it had seen every row.
  const auto redo_in_order = [&] {
    workers.reset();
    workers = std::make_unique<Workers>(language, script, numbers, false);
    for (const std::shared_ptr<Job>& job : jobs) {
      job->done = {};
      workers->Take(job);
    }
    Await(*jobs.front(), script.environment.stop);
  };
  const auto finish_all_but = [&](std::size_t count) {
    for (; jobs.size() > count; jobs.pop_front()) {
      Await(*jobs.front(), script.environment.stop);
      if (jobs.front()->has_split_state) redo_in_order();
      Finish(*jobs.front(), script, bad_rows, spool);
    }
  };
  std::int64_t row_count = 0;
  while (const Batch* batch = rows.Next()) {
    for (std::size_t row = 0; row < batch->row_count;) {
      Job& job = *jobs.emplace_back(std::make_shared<Job>());
      job.first_row = row_count;
      const std::size_t end = std::min(row + kJobRows, batch->row_count);
      for (; row < end && job.rows.size() < kJobBytes; ++row, ++row_count) AddRow(script, *batch, row, job);
      workers->Take(jobs.back());
      finish_all_but(4 * workers->count());
    }
  }
  finish_all_but(0);
  return row_count;
}

}  // namespace millrace::scripts
