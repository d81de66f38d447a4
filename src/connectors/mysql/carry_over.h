#pragma once

#include <string>
#include <vector>

#include "connectors/mysql/table.h"

namespace millrace::mysql {

// A table that is to replace another, with all that was added to that one as far as its columns remain. Triggers are
// apart, and grants go by the table's name.
struct Replacement {
  TableDefinition definition;
  std::vector<std::string> renames;  // Parts of an ALTER TABLE that give its constraints their lasting names.
  std::vector<std::string> gone_columns;
  std::vector<std::string> losses;
};

// The new table is named `fresh` at first.
Replacement ReplacementFor(Session& session, const TableName& old, const TableName& fresh, const TableDesign& design);

}  // namespace millrace::mysql
