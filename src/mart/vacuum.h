#pragma once

#include <cstdint>
#include <optional>

#include "mart/snapshot.h"

// Deletes what no version within the retention needs. The table must be locked, and `latest` its latest version.
namespace millrace::mart {

struct Freed : Location::Freed {
  bool spared_a_reader = false;
};

// By default with the table's retention, and sparing what it takes to drop the latest batch.
Freed Vacuum(const Snapshot& latest, std::optional<Micros> retention);

// After a commit: at most once an hour, unless that has removed files. Costs next to nothing when it is not due.
// A run that `commits_often` removes files all the time, so there a short retention decides, down to once a minute.
void VacuumIfDue(const Snapshot& latest, bool has_removed_files, bool commits_often);

// The oldest version that vacuum has spared, or -1.
std::int64_t VacuumHorizon(const Location& table_folder);

}  // namespace millrace::mart
