#include "engine/chunks_ahead.h"

namespace millrace::duck {
namespace {

constexpr int kChunksBeforeThread = 8;
constexpr std::size_t kMostChunksAhead = 8;

}  // namespace

Chunk ChunksAhead::Next() {
  if (!may_use_thread_ || fetched_count_ < kChunksBeforeThread) {
    ++fetched_count_;
    return session_.Fetch(result_);
  }
  std::unique_lock lock(mutex_);
  if (!thread_.joinable() && !has_ended_)
    thread_ = std::jthread([this](const std::stop_token& stop) { FetchAll(stop); });
  has_changed_.wait(lock, [&] { return has_ended_ || !ready_.empty(); });
  if (ready_.empty() && failure_) std::rethrow_exception(failure_);
  if (ready_.empty()) return {};
  Chunk chunk = std::move(ready_.front());
  ready_.pop_front();
  if (ready_.size() == kMostChunksAhead / 2) has_changed_.notify_all();
  return chunk;
}

void ChunksAhead::FetchAll(const std::stop_token& stop) {
  std::exception_ptr failure;
  try {
    for (Chunk chunk = session_.Fetch(result_); chunk.get() != nullptr; chunk = session_.Fetch(result_)) {
      std::unique_lock lock(mutex_);
      ready_.push_back(std::move(chunk));
      has_changed_.notify_all();
      has_changed_.wait(lock, stop, [&] { return ready_.size() < kMostChunksAhead; });
      if (stop.stop_requested()) break;
    }
  } catch (...) {
    failure = std::current_exception();
  }
  const std::scoped_lock lock(mutex_);
  failure_ = failure;
  has_ended_ = true;
  has_changed_.notify_all();
}

void ChunksAhead::Stop() {
  if (!thread_.joinable()) return;
  thread_.request_stop();
  std::unique_lock lock(mutex_);
  const bool is_running = !has_ended_;
  lock.unlock();
  if (is_running) session_.Interrupt();
  thread_.join();
}

}  // namespace millrace::duck
