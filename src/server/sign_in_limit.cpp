#include "server/sign_in_limit.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace millrace::server {
namespace {

constexpr Micros kFailureWindow = kMicrosPerSecond * 15 * 60;

std::array<std::pair<std::string, std::string>, 3> FailureKeys(const std::string& name, const std::string& address) {
  const std::string folded = "@" + FoldCase(name.substr(0, 200));
  return {{{folded, address}, {folded, ""}, {"", address}}};
}

}  // namespace

Micros SignInLimit::Attempt(const std::string& name, const std::string& address, Micros now) {
  const std::scoped_lock lock(mutex_);
  for (auto& entry : failures_) std::erase_if(entry.second, [&](Micros time) { return time <= now - kFailureWindow; });
  std::erase_if(failures_, [](const auto& entry) { return entry.second.empty(); });
  const auto keys = FailureKeys(name, address);
  Micros wait = 0;
  for (const auto& key : keys) {
    const std::deque<Micros>& times = failures_[key];
    if (times.size() >= (key == keys[0] ? 5U : 50U)) wait = std::max(wait, times.front() + kFailureWindow - now);
  }
  if (wait > 0) return wait;
  for (const auto& key : keys) failures_[key].push_back(now);
  return 0;
}

void SignInLimit::Succeeded(const std::string& name, const std::string& address) {
  const std::scoped_lock lock(mutex_);
  const auto keys = FailureKeys(name, address);
  failures_.erase(keys[0]);
  for (const auto& key : keys) {
    if (!failures_[key].empty()) failures_[key].pop_back();
  }
}

}  // namespace millrace::server
