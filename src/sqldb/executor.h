#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/packed.h"

namespace millrace::sqldb {

struct CallArgument {
  std::string literal;  // NULL if it only comes out.
  std::string name;
  bool comes_out = false;
};

// What a SQL connector supplies for scripts' calls. After a failure it is not used again.
class CallSession {
 public:
  virtual ~CallSession() = default;
  // Runs one statement, commits, and packs each row as a struct.
  virtual void Run(const std::string& sql, Packer& rows) = 0;
  // Calls a procedure or a function, and packs what it gives in the same way.
  virtual void Call(const std::string& routine, const std::vector<CallArgument>& arguments, Packer& rows) = 0;
};

// Packs a field of a row. `text` is the database's spelling of a value of `type`, and stays text unless we can read it.
void PackField(std::string_view name, std::optional<std::string_view> text, const Type& type, Packer& out);
std::string JoinLiterals(const std::vector<CallArgument>& arguments);

}  // namespace millrace::sqldb
