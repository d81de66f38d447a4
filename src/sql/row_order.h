#pragma once

#include "sql/rel.h"

namespace millrace {

// Whether the rows still have the order of a sort.
bool IsSorted(const Rel& rows);

// The same rows, which the engine must then keep on one thread, and so in their order.
Rel InOrder(const Rel& rows);

}  // namespace millrace
