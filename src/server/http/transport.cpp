#include "server/http/transport.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <utility>
#include <vector>

// NOLINTBEGIN(clang-analyzer-core.NullDereference): the analyzer does not see a coroutine's frame being set up.
namespace millrace::http {

Transport::Transport(Socket socket, asio::ssl::context* tls)
    : socket_(std::move(socket)), descriptor_(socket_.native_handle()) {
  const int yes = 1;
  setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  // Otherwise the kernel holds megabytes for a client that does not read, and hides the progress of one that reads
  // slowly.
  const int most_unsent = 1 << 17;
  setsockopt(descriptor_, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &most_unsent, sizeof most_unsent);
  if (tls != nullptr) tls_.emplace(socket_, *tls);
}

Task<bool> Transport::Handshake(Clock::time_point deadline) {
  if (!tls_) co_return true;
  boost::system::error_code error;
  deadline_ = deadline;
  only_reads_ = false;
  co_await tls_->async_handshake(asio::ssl::stream_base::server, asio::redirect_error(asio::use_awaitable, error));
  deadline_ = Clock::time_point::max();
  co_return !error;
}

Task<std::size_t> Transport::Receive(std::span<char> room, Clock::time_point deadline) {
  if (has_timed_out_ || is_aborted_) co_return 0;
  boost::system::error_code error;
  const auto token = asio::redirect_error(asio::use_awaitable, error);
  const asio::mutable_buffer buffer(room.data(), room.size());
  deadline_ = deadline;
  only_reads_ = true;
  Task<std::size_t> read = tls_ ? tls_->async_read_some(buffer, token) : socket_.async_read_some(buffer, token);
  const std::size_t count = co_await std::move(read);
  deadline_ = Clock::time_point::max();
  co_return count;
}

Task<std::size_t> Transport::Send(std::string_view bytes, Clock::time_point deadline) {
  boost::system::error_code error;
  const auto token = asio::redirect_error(asio::use_awaitable, error);
  const asio::const_buffer buffer(bytes.data(), bytes.size());
  deadline_ = deadline;
  only_reads_ = false;
  Task<std::size_t> write = tls_ ? tls_->async_write_some(buffer, token) : socket_.async_write_some(buffer, token);
  const std::size_t count = co_await std::move(write);
  deadline_ = Clock::time_point::max();
  co_return error ? 0 : count;
}

Task<void> Transport::Linger(Clock::time_point deadline) {
  boost::system::error_code error;
  const auto token = asio::redirect_error(asio::use_awaitable, error);
  deadline_ = deadline;
  only_reads_ = false;
  if (tls_) co_await tls_->async_shutdown(token);
  shutdown(descriptor_, SHUT_WR);
  std::vector<char> discarded(std::size_t{1} << 14);
  for (error.clear(); !error && !is_aborted_;) co_await socket_.async_read_some(asio::buffer(discarded), token);
}

void Transport::Expire(Clock::time_point now) {
  if (now < deadline_) return;
  // A read of TLS may itself be waiting to write, so one that outlasts the end of reading is aborted too.
  if (!only_reads_ || has_timed_out_) return Abort();
  has_timed_out_ = true;
  shutdown(descriptor_, SHUT_RD);
}

void Transport::Abort() {
  is_aborted_ = true;
  shutdown(descriptor_, SHUT_RDWR);
}

bool Transport::HasPeerLeft() const {
  pollfd state{.fd = descriptor_, .events = POLLRDHUP, .revents = 0};
  return poll(&state, 1, 0) > 0;
}

std::string Transport::PeerAddress() const {
  boost::system::error_code error;
  return socket_.remote_endpoint(error).address().to_string();
}

}  // namespace millrace::http
// NOLINTEND(clang-analyzer-core.NullDereference)
