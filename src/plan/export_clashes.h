#pragma once

#include <map>
#include <string>
#include <vector>

#include "flow/flow.h"
#include "sdk/environment.h"
#include "sdk/format.h"

namespace millrace {

// The files that a flow's nodes name. The arguments must outlive it.
class NamedFiles {
 public:
  // `parameters` are the flow's.
  NamedFiles(const Flow& flow, const Parameters& parameters, const Environment& environment);

  // Why the node `output` must not write `file`: the flow reads that file, or an earlier node writes it. The message
  // is empty if it may. Several nodes may name a file that `has_parts` by one path.
  Message ClashOf(const FlowNode& output, const FileLocation& file, bool has_parts) const;

 private:
  const Flow& flow_;
  std::map<const FlowNode*, Path> paths_;
  std::multimap<std::string, const FlowNode*> by_key_;  // The nodes that name one file, under each of its keys.
  std::vector<const FlowNode*> globs_;
};

}  // namespace millrace
