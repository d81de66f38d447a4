#pragma once

#include <map>
#include <string>
#include <utility>

#include "sdk/changes.h"

namespace millrace::changes {

// What decides a group's rows besides its nodes' settings and its inputs' rows, each with its value or a digest of
// that. A dependency is named by one of the constants below, or as `file:NAME`, `parameter:NAME` or `cache:NAME`. The
// names are stored, so they never change.
using Dependencies = std::map<std::string, std::string>;

inline constexpr const char* kTimeZone = "zone";
inline constexpr const char* kDate = "date";
inline constexpr const char* kTimeOfDay = "time";
// The group reads a table with no primary key, whose keys the index counts.
inline constexpr const char* kKeyCheck = "key_check";
// The group reads a table with a char(n) column, whose padding comparisons ignore.
inline constexpr const char* kPadding = "padding";

// These two are never stored. An input without a log of its own has other columns, and with the second has lost or
// retyped one of them.
inline constexpr const char* kColumns = "columns";
inline constexpr const char* kBrokenColumns = "broken_columns";
// The state that a node keeps no longer fits its columns. This is not stored.
inline constexpr const char* kKeptState = "state";
// The source has rewritten a widened column, whose values are not known to have stayed. This is not stored.
inline constexpr const char* kRewrittenValues = "values";

// Thrown when a batch finds that something which its snapshot depended on has changed. The run opens its tables again,
// and takes a snapshot.
struct Outdated : TablesChanged {
  Outdated(std::string in_node, std::string changed) : node(std::move(in_node)), dependency(std::move(changed)) {}

  std::string node;
  std::string dependency;
};

}  // namespace millrace::changes
