#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "engine/session.h"

namespace millrace::duck {

// Fetches a streamed result's chunks. For a long result it does so on a thread of its own, since DuckDB computes rows
// only while it is asked for them, and would rest while a sink works.
class ChunksAhead {
 public:
  // `session` and `result` must outlive this.
  ChunksAhead(Session& session, Result& result, bool may_use_thread)
      : session_(session), result_(result), may_use_thread_(may_use_thread) {}
  ChunksAhead(const ChunksAhead&) = delete;
  ChunksAhead& operator=(const ChunksAhead&) = delete;
  ~ChunksAhead() { Stop(); }

  // As Session::Fetch.
  Chunk Next();
  // Ends the fetching, and with it a statement that is still running.
  void Stop();

 private:
  void FetchAll(const std::stop_token& stop);

  Session& session_;
  Result& result_;
  bool may_use_thread_;
  int fetched_count_ = 0;
  std::mutex mutex_;
  std::condition_variable_any has_changed_;
  std::deque<Chunk> ready_;
  bool has_ended_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace millrace::duck
