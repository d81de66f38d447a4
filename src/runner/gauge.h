#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "store/follow_store.h"

namespace millrace {

// Measures a run that follows, and enters that in the history from a thread of its own, so that a stuck batch shows.
class Gauge {
 public:
  using Watcher = std::function<void(const FollowReport&)>;
  // The time of the oldest change that is waiting, 0 if none is, or nothing if that is not known. Safe from any thread.
  using Probe = std::function<std::optional<Micros>()>;

  // Has a gauge ask a probe for the lag, until it is destroyed. The run's own thread may be stuck in a target.
  class Probing {
   public:
    Probing(Gauge& gauge, Probe probe) : gauge_(gauge) { gauge_.SetProbe(std::move(probe)); }
    Probing(const Probing&) = delete;
    Probing& operator=(const Probing&) = delete;
    ~Probing() { gauge_.SetProbe(nullptr); }

   private:
    Gauge& gauge_;
  };

  // `watch` may be null.
  Gauge(Path state_folder, std::string flow, std::int64_t run, Watcher watch);

  void Enter(FollowPhase phase, const std::string& error = "");
  // For a run with no probe. It is behind from the first of these calls until it has caught up.
  void FallBehind();
  void CatchUp();
  // Those that were waiting have been applied.
  void Count(std::int64_t change_count, std::int64_t rejected);
  void SetRetained(std::optional<std::int64_t> bytes);

 private:
  void SetProbe(Probe probe);
  // Both need the mutex.
  void AskProbe();
  Micros Lag() const;
  void Record(const std::stop_token& stop);

  Path state_folder_;
  std::string flow_;
  Watcher watch_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  FollowReport report_;
  bool is_news_ = true;
  Probe probe_;
  std::optional<Micros> behind_since_;  // As a probe gives it.
  Micros worst_lag_ = 0;                // Both since the last sample.
  std::int64_t change_count_ = 0;
  std::jthread recorder_;
};

}  // namespace millrace
