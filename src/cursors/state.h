#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cursors/position.h"

namespace millrace::cursors {

// Whose cursor it is.
struct Owner {
  std::string flow;
  std::string input;
  std::string write;
  std::string source;   // Source::Identity.
  std::string logic;    // A digest of the settings from the inputs to the write, with no node's name in it.
  std::string filters;  // The same, of those that choose rows.
};

// Hashes of loaded rows that a run may meet again, with repeats. None of the rows lies past `ceiling`.
struct Remembered {
  Position ceiling;
  std::vector<std::uint64_t> hashes;
};

// A cursor that becomes the mark once these transactions have ended, and the source has been read again.
struct Pending {
  Position cursor;
  std::vector<std::string> transactions;
};

struct LoadedFile {
  std::string digest;
  std::uint64_t size = 0;
  std::int64_t modified = 0;
};

// Stands for the columns of a cursor that goes by a log.
inline constexpr const char* kLogColumn = "its log of changes";

// How far one input has been loaded by one write. docs/guarantees.md describes the format.
struct State {
  Owner owner;
  std::vector<std::string> columns;  // None for a cursor over files.
  Position cursor;                   // The greatest that has been read.
  Position mark;                     // Where the next read starts.
  bool excludes_mark = false;
  Schema basis;  // The columns that are hashed. For files, those that the last ones had.
  std::vector<Remembered> memory;
  std::vector<Pending> pending;
  std::map<std::string, LoadedFile> files;
  std::string log;            // Of change capture, in JSON; see changes/bookmark.h.
  std::string column_record;  // In JSON; see flow/column_record.h.

  // Throws for a later format.
  static State Parse(const std::string& json);
  // In ASCII.
  std::string Json() const;
};

// For a stored state that cannot be read.
[[noreturn]] void FailOnDamage(const std::string& cause);

}  // namespace millrace::cursors
