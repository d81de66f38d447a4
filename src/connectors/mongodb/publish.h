#pragma once

#include <string>

#include "connectors/mongodb/client.h"

namespace millrace::mongodb {

// Carries out the collection's intent, if it has one, and drops the stage. If MongoDB refuses its documents, the intent
// ends undone and this throws. After any other failure it stays for the next run. `own_load` is the caller's stage,
// if it has just proposed that.
void FinishIntent(Client& client, const std::string& collection, const std::string& own_load = "");

}  // namespace millrace::mongodb
