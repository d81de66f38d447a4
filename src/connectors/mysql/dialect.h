#pragma once

#include "sqldb/dialect.h"

namespace millrace::mysql {

const sqldb::Dialect& Dialect();

// As a quoted text, for a session in which a backslash escapes.
void AppendQuoted(std::string_view text, std::string& out);

// In UTF-8, which names and utf8mb3 columns cannot hold.
bool HasFourByteCharacter(std::string_view text);

}  // namespace millrace::mysql
