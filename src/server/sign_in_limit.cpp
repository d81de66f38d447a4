#include "server/sign_in_limit.h"

#include <algorithm>

#include "base/text.h"

namespace millrace::server {
namespace {

constexpr Micros kFailureWindow = kMicrosPerSecond * 15 * 60;
constexpr int kMostForNameAtAddress = 5;
constexpr int kMostForNameOrAddress = 50;

std::string FoldedName(const std::string& name) { return FoldCase(name.substr(0, 200)); }

}  // namespace

Micros SignInLimit::Attempt(const std::string& name, const std::string& address, Micros now,
                            const std::string& password_hash) {
  const std::scoped_lock lock(mutex_);
  const std::string folded = FoldedName(name);
  std::erase_if(failures_, [&](const Failure& failure) {
    return failure.time <= now - kFailureWindow || (failure.name == folded && failure.password_hash != password_hash);
  });
  const auto wait_past = [&](int most, const auto& counts) -> Micros {
    if (std::ranges::count_if(failures_, counts) < most) return 0;
    return std::ranges::find_if(failures_, counts)->time + kFailureWindow - now;
  };
  const auto has_name = [&](const Failure& failure) { return failure.name == folded; };
  const auto has_address = [&](const Failure& failure) { return failure.address == address; };
  const auto has_both = [&](const Failure& failure) {
    return has_name(failure) && has_address(failure) && !failure.is_excused;
  };
  const Micros wait = std::max({wait_past(kMostForNameAtAddress, has_both), wait_past(kMostForNameOrAddress, has_name),
                                wait_past(kMostForNameOrAddress, has_address)});
  if (wait == 0) failures_.push_back({folded, address, password_hash, now});
  return wait;
}

void SignInLimit::Succeeded(const std::string& name, const std::string& address) {
  const std::scoped_lock lock(mutex_);
  const std::string folded = FoldedName(name);
  auto attempt = failures_.end();
  for (auto failure = failures_.begin(); failure != failures_.end(); ++failure) {
    if (failure->name != folded || failure->address != address) continue;
    failure->is_excused = true;
    attempt = failure;
  }
  if (attempt != failures_.end()) failures_.erase(attempt);
}

}  // namespace millrace::server
