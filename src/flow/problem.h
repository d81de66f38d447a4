#pragma once

#include <string>
#include <vector>

#include "base/document.h"
#include "base/error.h"

namespace millrace {

// A mistake or a failure, with all that is known of where it lies.
struct Problem {
  std::string message;
  std::string file;
  int line = 0;
  std::string node;
  std::string setting;
  ErrorKind kind = ErrorKind::kInvalid;

  // `node` is empty for a place outside the nodes.
  static Problem At(const std::string& file, const Place& place, const std::string& node, std::string message);

  // flows/orders.yaml:12: node 'big', setting 'where': No column 'amuont'. Did you mean 'amount'?
  std::string Describe() const;
};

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
