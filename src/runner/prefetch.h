#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runner/evaluation.h"
#include "sdk/many_tables.h"

namespace millrace {

// Reads the tables of a flow with many outputs side by side, before any output is computed. Each source keeps its rows
// until this object is destroyed, so an output that only passes them on needs no other stage.
class Prefetch {
 public:
  Prefetch() = default;
  Prefetch(const Prefetch&) = delete;
  Prefetch& operator=(const Prefetch&) = delete;
  ~Prefetch();

  // Throws the failure of the first input that has one.
  void Run(Evaluation& evaluation, const Plan& plan);
  // The count of the input's rows, if they have all been fetched.
  std::optional<std::int64_t> RowCount(const Plan::Input& input) const;

 private:
  std::vector<Prefetchable*> sources_;
  std::map<const Plan::Input*, std::int64_t> row_counts_;
};

}  // namespace millrace
