#pragma once

#include <vector>

#include "mart/draft.h"

namespace millrace::mart {

// Does away with the table's rows that lie in the window or are no longer retained. Returns how to lay the new ones
// out by period. `places` has the place in the table of each of the input's columns.
Cuts::Dates ClearWindow(Draft& draft, const Window& window, const std::vector<std::size_t>& places);

}  // namespace millrace::mart
