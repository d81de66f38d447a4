#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>

#include "base/calendar.h"

namespace millrace::server {

// Within a quarter of an hour, allows 5 failures for a name from one address, and 50 for a name or for an address.
// Safe from any thread.
class SignInLimit {
 public:
  // Counts an attempt as failed from its start, so that many at once gain nothing. If it is not allowed, returns how
  // long to wait; otherwise 0.
  Micros Attempt(const std::string& name, const std::string& address, Micros now);
  void Succeeded(const std::string& name, const std::string& address);

 private:
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::deque<Micros>> failures_;  // Either part may be empty.
};

}  // namespace millrace::server
