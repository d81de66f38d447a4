#pragma once

#include <string>
#include <vector>

#include "sdk/setting.h"

namespace millrace {

inline constexpr Setting<std::vector<ColumnName>> kCursorColumns{
    .key = "columns", .help = "The cursor: numbers or dates, coarse to fine, compared as a tuple.", .least = 1};
inline constexpr Setting<std::string> kLookback{
    .key = "lookback",
    .help =
        "How far behind the cursor a row may still appear: a time such as `10m`, or a number if the first column is "
        "one. By default, a run goes by the source's open transactions, or waits 15 minutes for late rows."};
inline constexpr Setting<bool> kCursorFiles{
    .key = "files", .help = "For a `file` node, in place of `columns`: load each file once.", .fallback = false};
inline constexpr Setting<Record<kCursorColumns, kLookback, kCursorFiles>> kIncremental{
    .key = "incremental", .help = "Read only what the writes downstream have not loaded yet."};

}  // namespace millrace
