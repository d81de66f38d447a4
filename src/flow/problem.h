#pragma once

#include <vector>

#include "base/error.h"
#include "base/problem.h"

namespace millrace {

// Ends a command with every problem found. It is kInvalid if any of them is.
class Problems : public Error {
 public:
  explicit Problems(std::vector<Problem> problems);
  const std::vector<Problem>& list() const { return problems_; }

 private:
  std::vector<Problem> problems_;
};

void ThrowIfAny(std::vector<Problem> problems);

}  // namespace millrace
