#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sdk/registry.h"

namespace millrace {

// A folder of flows, and what its millrace.yaml says.
struct Workspace {
  struct ConnectionEntry {
    std::string url;  // Both are as written: the environment is read only for a connection that is used.
    std::string password;
    bool output = false;
    Timeouts timeouts;
  };

  Path root;  // Absolute.
  TimeZone zone;
  Map<Value> parameters;
  std::map<std::string, ConnectionEntry> connections;
  std::string memory_limit;
  ScriptOptions scripts;
  std::size_t threads = 1;
  std::int64_t page_size = 0;
  bool pushes_down = true;

  // Throws Problems for mistakes in the file, which may be missing.
  static Workspace Load(const Path& folder);

  // The settings of millrace.yaml.
  static std::vector<Field> Fields();

  // Makes the folder for history and locks if it is missing.
  Path MakeStateFolder() const;
  Path StateFolder() const { return root / ".millrace"; }
};

// A command's connections, each opened once.
class Connections {
 public:
  Connections(const Workspace& workspace, const Registry& registry, const Environment& environment)
      : workspace_(workspace), registry_(registry), environment_(environment) {}

  Connection& ToRead(const std::string& name);
  // Throws unless the connection allows output.
  Connection& ToWrite(const std::string& name);

 private:
  std::unique_ptr<Connection> Open(const std::string& name) const;

  const Workspace& workspace_;
  const Registry& registry_;
  const Environment& environment_;
  std::map<std::string, std::unique_ptr<Connection>> open_;
};

}  // namespace millrace
