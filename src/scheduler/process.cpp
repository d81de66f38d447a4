#include "scheduler/process.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <ranges>

#include "base/error.h"
#include "base/text.h"

namespace millrace {
namespace {

constexpr int kSignalled = 128;

[[noreturn]] void RefuseStart(int cause) {
  throw Error(ErrorKind::kUnavailable, "Cannot start a process: {}.", std::generic_category().message(cause));
}

}  // namespace

Process::Stream::Stream() : descriptor(memfd_create("stream", MFD_CLOEXEC)) {
  if (descriptor < 0) RefuseStart(errno);
}

Process::Stream::~Stream() { close(descriptor); }

std::string Process::Stream::Read() const {
  std::string bytes;
  std::array<char, 65536> buffer{};
  for (ssize_t count = 0; (count = pread(descriptor, buffer.data(), buffer.size(), std::ssize(bytes))) > 0;)
    bytes.append(buffer.data(), count);
  return bytes;
}

Process::Process(const std::vector<std::string>& arguments, const std::string& input) {
  if (pwrite(streams_[0].descriptor, input.data(), input.size(), 0) != std::ssize(input)) RefuseStart(errno);
  std::vector<std::string> words = arguments;
  words.insert(words.begin(), "millrace");
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < 3; ++i) posix_spawn_file_actions_adddup2(&actions, streams_.at(i).descriptor, i);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);  // So that Ctrl-C reaches only the server.
  // This is the same program even after an upgrade has replaced its file.
  const int cause = posix_spawn(&id_, "/proc/self/exe", &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0) RefuseStart(cause);
  constexpr int kNiceness = 10;  // The API answers while runs use every core.
  setpriority(PRIO_PGRP, id_, std::min(getpriority(PRIO_PROCESS, 0) + kNiceness, 19));
}

Process::~Process() {
  if (status_) return;
  Stop(true);
  waitpid(id_, nullptr, 0);
}

std::optional<int> Process::Poll() {
  int status = 0;
  if (!status_ && waitpid(id_, &status, WNOHANG) == id_)
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : kSignalled + WTERMSIG(status);
  return status_;
}

void Process::Stop(bool forces) const {
  if (!status_) kill(id_, forces ? SIGKILL : SIGTERM);
}

std::string Process::Complaint() const {
  constexpr std::string_view kLabel = "error: ";
  const std::string said = streams_[2].Read();
  std::vector<std::string> lines;
  for (const auto part : std::views::split(said, '\n')) {
    const std::string_view line(part.begin(), part.end());
    if (line.starts_with(kLabel)) lines.emplace_back(line.substr(kLabel.size()));
  }
  if (!lines.empty()) return Join(lines, "\n");
  const int status = status_.value_or(0);
  return status > kSignalled
             ? fmt::format("The process was ended by signal {}. It may have run out of memory.", status - kSignalled)
             : fmt::format("The process ended with status {}.", status);
}

void EndWithParent(pid_t parent) {
  prctl(PR_SET_NAME, "millrace");
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) throw Error(ErrorKind::kCancelled, "The server has stopped.");
}

}  // namespace millrace
