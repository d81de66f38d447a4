#include "scheduler/memory_use.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <initializer_list>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"

namespace millrace {
namespace {

// The process, and then its descendants.
std::vector<pid_t> FamilyOf(pid_t process) {
  std::vector<pid_t> family{process};
  for (std::size_t i = 0; i < family.size(); ++i) {
    std::error_code error;
    // A thread may end at any moment, which must not throw.
    for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", family[i]), error), end;
         !error && thread != end; thread.increment(error)) {
      std::ifstream children(thread->path() / "children");
      for (pid_t child = 0; children >> child;) family.push_back(child);
    }
  }
  return family;
}

// Adds up the lines with these labels, which count kB, in that file of each process.
std::int64_t BytesUnder(std::initializer_list<std::string_view> labels, const char* file,
                        const std::vector<pid_t>& processes) {
  std::int64_t kilobytes = 0;
  for (const pid_t process : processes) {
    std::ifstream lines(fmt::format("/proc/{}/{}", process, file));
    for (std::string line; std::getline(lines, line);) {
      for (const std::string_view label : labels) {
        if (line.starts_with(label)) kilobytes += std::strtoll(line.c_str() + label.size(), nullptr, 10);
      }
    }
  }
  return kilobytes * 1024;
}

// The least limit on the group and those above it.
std::int64_t LimitOfGroup(const Path& root, Path group, const char* file) {
  std::int64_t least = INT64_MAX;
  for (;; group = group.parent_path()) {
    if (std::int64_t limit = 0; std::ifstream(root / group / file) >> limit) least = std::min(least, limit);
    if (group.empty()) return least;
  }
}

}  // namespace

std::int64_t MachineMemory() {
  std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const Path group = Path(line.substr(line.find(":/") + 1)).relative_path();
    if (line.starts_with("0::")) bytes = std::min(bytes, LimitOfGroup("/sys/fs/cgroup", group, "memory.max"));
    if (line.find(":memory:") != std::string::npos)
      bytes = std::min(bytes, LimitOfGroup("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
  }
  return bytes;
}

bool KillAboveMemory(pid_t process, std::int64_t most_bytes, const std::stop_token& stop) {
#ifdef __SANITIZE_ADDRESS__
  most_bytes = (2 * most_bytes) + 500'000'000;  // For the sanitizer's red zones, shadow and quarantine.
#endif
  // About the fastest that a process can touch new pages. The less room is left, the sooner the next look must come.
  constexpr std::int64_t kBytesPerMicro = 10'000;
  for (std::int64_t used = 0; Sleep(std::clamp<Micros>((most_bytes - used) / kBytesPerMicro, 10'000, 500'000), stop);) {
    const std::vector<pid_t> family = FamilyOf(process);
    used = BytesUnder({"RssAnon:", "RssShmem:", "VmSwap:"}, "status", family);
    // That is quick to read, but after a fork it counts the shared pages twice.
    if (used > most_bytes && family.size() > 1) used = BytesUnder({"Pss:", "SwapPss:"}, "smaps_rollup", family);
    if (used <= most_bytes) continue;
    for (const pid_t member : family) kill(member, SIGKILL);
    return true;
  }
  return false;
}

}  // namespace millrace
