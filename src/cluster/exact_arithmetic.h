#pragma once

#include <optional>
#include <string>

#include "cluster/term.h"

// Division and rounding as in base/arithmetic.h. Trino's doubles give the same only for numbers of about 15 digits.
namespace millrace::cluster {

struct BoundedTerm {
  Term value;
  std::string holds;  // The condition under which it is right; empty if the types make sure.
};

// Nothing unless these are two exact numbers.
std::optional<BoundedTerm> ExactQuotient(const Terms& operands);
// Nothing unless these are a double and a count of places that is written out.
std::optional<BoundedTerm> RoundedDouble(const Terms& arguments);
// Of exact numbers. Its condition is an aggregate too: if it holds of all the rows together, it does of every group.
BoundedTerm ExactMean(const Term& values);

}  // namespace millrace::cluster
