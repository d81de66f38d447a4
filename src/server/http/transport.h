#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace millrace::http {

namespace asio = boost::asio;
using Socket = asio::ip::tcp::socket;
using Clock = std::chrono::steady_clock;
template <typename T>
using Task = asio::awaitable<T>;

// A client's socket, with TLS or without. Every wait ends when its deadline is found to have passed, by Expire. Only
// HasPeerLeft may be called off the listener's thread.
class Transport {
 public:
  // `tls` is null for plain HTTP.
  Transport(Socket socket, asio::ssl::context* tls);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport() = default;

  Task<bool> Handshake(Clock::time_point deadline);
  // Both give the count of bytes that they moved, which is 0 if the client has left or is too late.
  Task<std::size_t> Receive(std::span<char> room, Clock::time_point deadline);
  Task<std::size_t> Send(std::string_view bytes, Clock::time_point deadline);
  // Ends our side, and discards what the client still sends. Closing on unread bytes would reset the connection, and
  // the client might lose its answer.
  Task<void> Linger(Clock::time_point deadline);

  // Ends a wait that is overdue. After an overdue read, an answer can still be sent.
  void Expire(Clock::time_point now);
  // Ends the present wait, and fails every later one.
  void Abort();

  bool has_timed_out() const { return has_timed_out_; }
  bool is_aborted() const { return is_aborted_; }
  bool HasPeerLeft() const;
  std::string PeerAddress() const;

 private:
  Socket socket_;
  int descriptor_;  // It stays open as long as this object lives.
  std::optional<asio::ssl::stream<Socket&>> tls_;
  Clock::time_point deadline_ = Clock::time_point::max();
  bool only_reads_ = false;  // True if the present wait is a read.
  bool has_timed_out_ = false;
  bool is_aborted_ = false;
};

}  // namespace millrace::http
