#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "connectors/mysql/row_reader.h"

// Reads a large table in ranges of its key, on several sessions that have the same snapshot of it.
namespace millrace::mysql {

struct TableRead {
  const ConnectionConfig& config;
  std::string table;  // In SQL.
  std::string key;    // The name of the one column of its primary key, which holds integers.
  std::int64_t row_estimate = 0;
  std::string items;  // What is selected.
  std::vector<ReadColumn> columns;
  std::stop_token stop;
  std::function<void(Session&)> require_same_columns;
};

// Returns null if ranges would not pay, or if the sessions cannot get one snapshot.
std::unique_ptr<Scan> ScanInRanges(const TableRead& read);

}  // namespace millrace::mysql
