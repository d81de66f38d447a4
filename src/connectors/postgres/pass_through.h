#pragma once

#include <optional>
#include <vector>

#include "connectors/postgres/copy_in.h"
#include "sdk/delegation.h"

namespace millrace::postgres {

// Copies the delegated rows as the bytes that their source sends, and counts the input's rows. It changes nothing and
// gives nothing unless the source is PostgreSQL too, and each of the target's columns would take each value unchanged.
// NULL is bad in the rows' columns at `keys`.
std::optional<Load> PassThrough(const CopyTarget& target, const std::vector<std::size_t>& keys, Delegation& delegation);

}  // namespace millrace::postgres
