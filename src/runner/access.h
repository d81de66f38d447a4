#pragma once

#include <string>
#include <vector>

#include "flow/workspace.h"
#include "store/team_store.h"

namespace millrace {

// On whose behalf a command works.
struct Actor {
  enum class Kind : std::uint8_t { kOperator, kUser, kOwner };

  Kind kind = Kind::kOperator;  // At the command line, with every right.
  std::string user;
  std::vector<std::string> parameters;  // That the user gives, each as NAME=VALUE.
  bool has_draft = false;               // The flow's text comes from the user, and not from its file.
};

// The workspace with the connections that were made through the server, and with the actor's rights.
Workspace OpenWorkspace(const Path& folder, const Actor& actor = {});

// Who owns it, or else the workspace's `owner`. Empty for nobody.
std::string OwnerIn(const TeamStore& team, const Workspace& workspace, Owned kind, const std::string& name);

// With the grants that follow from the user's role, and from owning connections.
Person PersonOf(const TeamStore& team, const Workspace& workspace, const User& user);

// How to reach a connection that a user has given, whose password is `password`.
Workspace::ConnectionEntry EntryFor(const StoredConnection& connection, const std::string& password);

// Replaces the file of a flow in one step. False, with nothing changed, unless its text still has the digest `was`,
// or there is no file and `was` is empty. `before` is called once that is known, while no other can do the same.
bool ReplaceFlowFile(const Workspace& workspace, const Path& file, const std::string& was, const std::string& text,
                     const std::function<void()>& before);
// What that holds meanwhile.
File LockFlowFiles(const Workspace& workspace);

}  // namespace millrace
