#pragma once

#include <algorithm>
#include <chrono>
#include <list>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "sqldb/messages.h"

namespace millrace::sqldb {

// Whether the other end has closed the socket.
bool IsClosedByPeer(int socket);

// Open connections to one database, which ended sessions leave for the next ones. `Link` owns a client library's
// handle. Safe from any thread.
template <typename Link>
class IdleConnections {
 public:
  IdleConnections() = default;
  IdleConnections(const IdleConnections&) = delete;
  IdleConnections& operator=(const IdleConnections&) = delete;
  ~IdleConnections() { Close(); }

  void Add(Link link, int socket) {
    const std::scoped_lock lock(mutex_);
    entries_.push_front({this, std::move(link), socket, Clock::now()});
  }

  // A connection that has been idle for long is not given out, since a firewall may have dropped it in silence.
  std::optional<Link> Take() {
    constexpr std::chrono::seconds kLongestIdle(5);
    const std::scoped_lock lock(mutex_);
    entries_.remove_if([&](const Entry& entry) {
      return Clock::now() - entry.since > kLongestIdle || (entry.owner == this && IsClosedByPeer(entry.socket));
    });
    const auto entry = std::ranges::find(entries_, this, &Entry::owner);
    if (entry == entries_.end()) return std::nullopt;
    Link link = std::move(entry->link);
    entries_.erase(entry);
    return link;
  }

  void Close() {
    const std::scoped_lock lock(mutex_);
    entries_.remove_if([&](const Entry& entry) { return entry.owner == this; });
  }

  // Returns what `connect` gives. If the server is full, this process first gives up the connections that it can spare.
  template <typename Connect>
  static auto MakingRoom(const Connect& connect) {
    constexpr int kMostAttempts = 10;
    for (int attempt = 0;; ++attempt) {
      try {
        return connect();
      } catch (const ServerFull&) {
        if (attempt == kMostAttempts || (!CloseAll() && attempt == 0)) throw;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(20));  // The server takes a moment to notice.
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Entry {
    const IdleConnections* owner;
    Link link;
    int socket;
    Clock::time_point since;
  };

  static bool CloseAll() {
    const std::scoped_lock lock(mutex_);
    return !std::exchange(entries_, {}).empty();
  }

  // One list serves the process, since several named connections may lead to one server.
  static inline std::mutex mutex_;          // NOLINT(readability-identifier-naming)
  static inline std::list<Entry> entries_;  // NOLINT(readability-identifier-naming)
};

}  // namespace millrace::sqldb
