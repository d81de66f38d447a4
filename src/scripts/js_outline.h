#pragma once

#include <string_view>

namespace millrace::scripts {

// What JavaScript declares outside all brackets. It is read from the text, since QuickJS does not say.
struct JsOutline {
  static JsOutline Of(std::string_view code);

  bool has_process = false;    // The function of that name, however it is defined.
  bool has_variables = false;  // Any that a call could change.
};

}  // namespace millrace::scripts
