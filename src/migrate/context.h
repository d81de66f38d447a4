#pragma once

#include <functional>
#include <mutex>
#include <stop_token>

#include "migrate/journal.h"
#include "migrate/plan.h"
#include "migrate/report.h"
#include "migrate/steps.h"

namespace millrace::migrate {

// A migration's progress. Safe from any thread.
class ProgressMeter {
 public:
  void Change(const std::function<void(Progress&)>& change) {
    const std::scoped_lock lock(mutex_);
    change(progress_);
  }
  void Enter(Phase phase) {
    Change([&](Progress& progress) { progress.phase = phase; });
  }
  Progress Read() const {
    const std::scoped_lock lock(mutex_);
    return progress_;
  }

 private:
  mutable std::mutex mutex_;
  Progress progress_;
};

// What the parts of one attempt at a migration work with. Tables are named by their ordinals in the plan.
struct Context {
  Database& source;
  Target& target;
  TableWriter& writer;  // The session of the main thread.
  const Plan& plan;
  Journal& journal;
  StepRunner& steps;
  ProgressMeter& meter;
  std::size_t jobs;
  std::size_t cores;  // How many processes the target's machine can run at once, or SIZE_MAX if that is not known.
  std::stop_token stop;
};

}  // namespace millrace::migrate
