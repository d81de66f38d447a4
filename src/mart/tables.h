#pragma once

#include <string>
#include <vector>

#include "mart/delta_log.h"
#include "sdk/connector.h"

namespace millrace::mart {

std::vector<std::string> TableNames(const Site& site);

// The folder of the table with that name in any letter case, or else the one that it would get. Throws for a name
// that cannot be a folder's.
Path TableFolder(const Site& site, const std::string& written);

// The files' rows as `schema` has them. A column that a file lacks is NULL.
Rel ReadFiles(Evaluator& evaluator, const Path& table_folder, const std::vector<DataFile>& files, const Schema& schema);

// The same rows in other types, where no value is expected to be bad.
Rel Retype(const Rel& rows, const Schema& schema);

std::unique_ptr<Source> TableSource(const Site& site, const std::string& table);
std::unique_ptr<Source> QuerySource(const Site& site, const std::string& query);

}  // namespace millrace::mart
