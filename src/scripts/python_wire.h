#pragma once

#include <span>
#include <string>

#include "scripts/script.h"

namespace millrace::scripts::python_wire {

// The JSON that we exchange with worker.py, which describes it.

void AppendValue(Packed value, std::string& out);
std::string Columns(const Schema& schema, std::span<const Packed> rows);
// Fills the names and records from the answer's `runs`.
void ReadRuns(Packed runs, const Schema& input, Answers& answers);

}  // namespace millrace::scripts::python_wire
