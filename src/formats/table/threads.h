#pragma once

#include <future>
#include <vector>

namespace millrace {

// Runs `work` on so many threads, and throws what one of them throws.
template <typename Work>
void OnThreads(std::size_t count, const Work& work) {
  std::vector<std::future<void>> others(count - 1);
  for (auto& other : others) other = std::async(std::launch::async, work);
  work();
  for (auto& other : others) other.get();
}

}  // namespace millrace
