#pragma once

#include <string>
#include <vector>

#include "sqldb/database.h"

namespace millrace::sqldb {

// The table that a write creates for these rows. It may stage them, and add to `warnings`.
TableDesign DesignTable(const WriteRequest& request, const WriteColumns& columns, const Rel& rows, Evaluator& evaluator,
                        std::vector<std::string>& warnings);

}  // namespace millrace::sqldb
