#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace millrace {

// Another run of this program, at a lower priority. What it prints is kept in memory. Leaving scope kills it.
class Process {
 public:
  Process(const std::vector<std::string>& arguments, const std::string& input);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Its exit status once it has ended, or 128 and the signal. It does not wait.
  std::optional<int> Poll();
  // Asks it to roll back and end, or with `forces` kills it.
  void Stop(bool forces) const;

  std::string Output() const { return streams_[1].Read(); }
  // What it said of its failure, or else how it ended.
  std::string Complaint() const;

 private:
  struct Stream {
    Stream();
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream();
    std::string Read() const;
    int descriptor;
  };

  std::array<Stream, 3> streams_;
  pid_t id_ = -1;
  std::optional<int> status_;
};

// For such a process: it gets SIGTERM when the thread that started it ends. Throws if `parent` has gone already.
void EndWithParent(pid_t parent);

}  // namespace millrace
