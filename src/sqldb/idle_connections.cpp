#include "sqldb/idle_connections.h"

#include <poll.h>

namespace millrace::sqldb {

bool IsClosedByPeer(int socket) {
  pollfd watched{.fd = socket, .events = POLLRDHUP, .revents = 0};
  return poll(&watched, 1, 0) != 0;
}

}  // namespace millrace::sqldb
