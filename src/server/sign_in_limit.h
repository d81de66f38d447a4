#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "base/calendar.h"

namespace millrace::server {

// Within a quarter of an hour, allows 5 failures for a name from one address, and 50 for a name or for an address.
// Safe from any thread.
class SignInLimit {
 public:
  // Counts an attempt as failed from its start, so that many at once gain nothing. If it is not allowed, returns how
  // long to wait; otherwise 0. Failures against another `password_hash` no longer count, so a new password lifts a
  // lockout, whichever process has set it.
  Micros Attempt(const std::string& name, const std::string& address, Micros now,
                 const std::string& password_hash = "");
  void Succeeded(const std::string& name, const std::string& address);

 private:
  struct Failure {
    std::string name;  // In folded case.
    std::string address;
    std::string password_hash;
    Micros time = 0;
    bool is_excused = false;  // The user has signed in from that address since.
  };

  std::mutex mutex_;
  std::vector<Failure> failures_;  // Oldest first.
};

}  // namespace millrace::server
