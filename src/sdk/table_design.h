#pragma once

#include <string>
#include <vector>

#include "sdk/evaluator.h"
#include "sdk/table_sink.h"

namespace millrace {

struct IndexDesign {
  std::string name;
  std::vector<std::pair<std::string, bool>> parts;  // Each column, and whether it descends.
};

struct TableDesign {
  Schema columns;
  std::vector<std::string> primary_key;
  std::vector<std::string> lookup;  // Columns that need an index beside that.
  std::string properties;
  std::vector<IndexDesign> indexes;  // That a script has declared.
};

// Whether the rows' key may have repeats, since united inputs may share values of theirs.
bool HasUnion(const Rel& rows);

// The table that a write creates for these rows. It may stage them, and add to `warnings`.
TableDesign DesignTable(const WriteRequest& request, const WriteColumns& columns, const Rel& rows, Evaluator& evaluator,
                        std::vector<std::string>& warnings);

}  // namespace millrace
