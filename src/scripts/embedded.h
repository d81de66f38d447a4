#pragma once

#include <string_view>

namespace millrace::scripts {

// The text of a JavaScript or Python file of this folder.
std::string_view Embedded(std::string_view name);

}  // namespace millrace::scripts
