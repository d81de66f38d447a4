#pragma once

#include <sys/types.h>

#include <cstdint>
#include <stop_token>

// What Linux tells of memory. It is measured, and not limited with setrlimit: that counts address space, of which
// allocators and sanitizers reserve far more than they use, and counts each process alone.
namespace millrace {

// The machine's memory in bytes, or the limit of this process's control group if that is less.
std::int64_t MachineMemory();

// Watches a process, with all that it has started, and kills them if together they hold more than `most_bytes` that
// are not files. Returns whether it did. The process must not be reaped until this has returned.
bool KillAboveMemory(pid_t process, std::int64_t most_bytes, const std::stop_token& stop);

}  // namespace millrace
