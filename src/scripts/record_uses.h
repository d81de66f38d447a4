#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/type.h"

// What the text of a script, in either language, shows of how it uses its record.
namespace millrace::scripts {

// The names in each `record.name = ...` and `record['name'] = ...`.
std::vector<std::string> FieldsAssigned(std::string_view code);

// The ordinals of the only columns that the script can touch, if it names each field that it uses, and returns its
// record or nothing. The others can then go past the interpreter. Empty if there is any doubt.
std::vector<std::size_t> ColumnsTouched(std::string_view code, const Schema& input);

// Adds all columns of decimals to those, if the script may compute with one. Python takes its precision from them all.
std::vector<std::size_t> WithAllDecimals(std::string_view code, const Schema& input, std::vector<std::size_t> touched);

}  // namespace millrace::scripts
