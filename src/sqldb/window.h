#pragma once

#include "sqldb/merge.h"

namespace millrace::sqldb {

// Deletes the table's rows that lie inside the window, or before what it retains.
void ClearWindow(const Merge& merge, const Window& window, Evaluator& evaluator);

}  // namespace millrace::sqldb
