#pragma once

#include <memory>
#include <string>

#include "connectors/mongodb/client.h"
#include "sdk/read_options.h"
#include "sdk/source.h"

namespace millrace::mongodb {

std::unique_ptr<ScannedSource> ReadCollection(const Site& site, const std::string& collection, const Paging& paging);
// `query` is `{"aggregate": collection, "pipeline": [...]}`.
std::unique_ptr<ScannedSource> ReadPipeline(const Site& site, const std::string& query, const Paging& paging);

}  // namespace millrace::mongodb
