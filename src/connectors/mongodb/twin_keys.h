#pragma once

#include <string>
#include <vector>

#include "connectors/mongodb/client.h"

namespace millrace::mongodb {

// Keeps a batch of changes off the documents whose keys only the collection's collation takes for the batch's. It
// takes such keys out of the stage `erased`, and throws for one among the upserted rows of `stage`, unless that
// document is to be deleted. `erased` may be empty, and names a key's parts by their places.
void SpareTwinKeys(Client& client, const Collection& target, const std::vector<std::string>& keys,
                   const std::string& stage, const std::string& erased);

}  // namespace millrace::mongodb
