#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "connectors/mysql/catalog.h"
#include "sqldb/database.h"

namespace millrace::mysql {

// What the parts of an index that are texts may share.
inline constexpr std::int64_t kIndexCharacters = 750;

// `publish` and `losses` are for a table that is to replace another. The first may be null.
std::unique_ptr<sqldb::SqlTable> OpenTable(Session& session, const TableName& name, std::function<void(bool)> publish,
                                           std::vector<std::string> losses = {});

// The pieces of a CREATE TABLE that a rebuild may change.
struct TableDefinition {
  std::vector<std::string> types;  // What follows each column's name.
  std::vector<std::string> lookup;
  std::vector<std::string> parts;  // Further indexes and constraints.
  std::string options;
  std::string partitions;
};

std::string DesignSql(Session& session, const TableName& name, const TableDesign& design);
std::string DesignSql(Session& session, const TableName& name, const TableDesign& design,
                      const TableDefinition& definition);

}  // namespace millrace::mysql
