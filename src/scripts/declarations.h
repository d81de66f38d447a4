#pragma once

#include <set>
#include <string>

#include "scripts/spool.h"

namespace millrace::scripts {

// The statements of a node's `declare`.
class Declarations {
 public:
  // Runs them, as JavaScript, whose calls and lists Python writes alike. Mistakes are kInvalid.
  Declarations(const std::string& statements, const Environment& environment);

  // The fields that are declared as numbers, whatever the script puts there.
  std::set<std::string> Numbers() const;
  // `fields` are what the script has given.
  // Returns a warning for each statement that looks mistaken, since it does nothing.
  std::vector<std::string> Apply(Schema& schema, const std::vector<FieldSurvey>& fields) const;

 private:
  Packer calls_;  // A list of lists: the function's name, then its arguments.
};

}  // namespace millrace::scripts
