#pragma once

#include "connectors/mysql/catalog.h"
#include "sdk/intake.h"

namespace millrace::mysql {

// What a column takes values of `input` as. Even in strict mode the server rounds, pads and renumbers without a
// warning, so each of those has an objection.
Intake IntakeOf(const TableColumn& column, const Type& input);

}  // namespace millrace::mysql
