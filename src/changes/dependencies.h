#pragma once

#include <map>
#include <string>
#include <utility>

#include "sdk/changes.h"

namespace millrace::changes {

// What decides a group's rows besides its nodes' settings and its inputs' rows. Each is named as a sentence would start
// with it, and has its value or a digest. They are stored, so the names never change.
using Dependencies = std::map<std::string, std::string>;

inline constexpr const char* kTimeZone = "The workspace's time zone";
inline constexpr const char* kDate = "The date";
inline constexpr const char* kTimeOfDay = "The time";
// A table with no primary key, whose keys the index counts.
inline constexpr const char* kKeyCheck = "The check for repeated keys";
// A table with a char(n) column, whose padding comparisons ignore.
inline constexpr const char* kPadding = "The comparison of char(n)";

// Thrown when a batch finds that something which its snapshot depended on has changed. The run opens its tables again,
// and takes a snapshot.
struct Outdated : TablesChanged {
  Outdated(std::string in_node, std::string changed) : node(std::move(in_node)), dependency(std::move(changed)) {}

  std::string node;
  std::string dependency;
};

}  // namespace millrace::changes
