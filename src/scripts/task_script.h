#pragma once

#include "sdk/node.h"

namespace millrace::scripts {

// Runs a write's `script`, if it has one. See NodeType::prepare.
std::optional<Preparation> RunTaskScript(const std::string& node, const Document& settings,
                                         const Environment& environment);

}  // namespace millrace::scripts
