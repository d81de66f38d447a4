#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/sqlite.h"
#include "store/run_record.h"

namespace millrace {

// The run history of a workspace. Several processes may have it open.
class RunStore {
 public:
  // Creates or migrates the database in `state_folder`, which must exist.
  explicit RunStore(const Path& state_folder);

  // Held for the length of a run, and released however the process ends. Nothing if the flow is being run. Taking
  // it marks as failed any run of the flow that never recorded its end.
  std::optional<File> TryLockFlow(const std::string& flow);

  // Gives the run its id.
  void Start(RunRecord& run);
  void Finish(const RunRecord& run);

  bool Has(std::int64_t run) const;
  // Newest first. An empty `flow` means every flow.
  std::vector<RunRecord> Latest(const std::string& flow, std::int64_t count);

 private:
  void ReadDetails(RunRecord& run) const;

  Path folder_;
  sqlite::Database database_;
};

}  // namespace millrace
