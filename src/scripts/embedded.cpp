#include "scripts/embedded.h"

#include <map>

namespace millrace::scripts {

std::string_view Embedded(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kFiles{
#include "script_files.inc"
  };
  return kFiles.at(name);
}

}  // namespace millrace::scripts
