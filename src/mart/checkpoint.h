#pragma once

#include <vector>

#include "mart/delta_log.h"
#include "sdk/evaluator.h"

// Checkpoints of the first spec: a version's whole state as Parquet.
namespace millrace::mart {

// Of a checkpoint in one part, as Millrace writes them.
Location CheckpointPath(const Location& table_folder, std::int64_t version);

// What `_last_checkpoint` says, which is only a hint.
struct LastCheckpoint {
  std::int64_t version = 0;
  std::int64_t action_count = 0;
};
// Nothing if that file is missing or damaged.
std::optional<LastCheckpoint> ReadLastCheckpoint(const Location& table_folder);

// All but the files.
LogEntry ReadCheckpointHead(Evaluator& evaluator, const std::vector<Path>& parts);
// With `wants_tombstones` false, only the added ones.
FileActions ReadCheckpointFiles(Evaluator& evaluator, const std::vector<Path>& parts, bool wants_tombstones);

// Of the version that `head` has.
void WriteCheckpoint(Evaluator& evaluator, const Location& table_folder, const LogEntry& head,
                     const FileActions& files);

}  // namespace millrace::mart
