#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>

#include "base/file.h"

// How Millrace's processes make room for each other on one table. Every lock ends with its process.
namespace millrace::mart {

// Held for a commit or a vacuum. Other programs do not take it, so a commit must still win its version.
File LockTable(const Path& table_folder, const std::stop_token& stop);

// Tells vacuum that versions are being read: all of them at first. It writes nothing, and does nothing where the file
// system has no such locks.
class ReadLease {
 public:
  explicit ReadLease(const Path& table_folder);
  ReadLease(const ReadLease&) = delete;
  ReadLease& operator=(const ReadLease&) = delete;
  ~ReadLease();

  // From now on, only that version and the later ones.
  void StartAt(std::int64_t version) const;

 private:
  int descriptor_;
};

std::optional<std::int64_t> OldestLeasedVersion(const Path& table_folder);

}  // namespace millrace::mart
